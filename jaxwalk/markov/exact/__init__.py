"""Exact solvers: hitting probabilities, first-passage times, expected visits and stationary distributions."""

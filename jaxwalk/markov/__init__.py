"""Finite Markov chains: their definition, sampling on a device, and exact solvers."""

"""Simulating a model's lists and accumulating their statistics."""

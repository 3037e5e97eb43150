"""The samplers, which return NumPy arrays, and `Walker`, which composes with JAX transformations."""

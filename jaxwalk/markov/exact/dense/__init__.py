"""The exact solvers of a `DenseChain`, in differentiable JAX code."""

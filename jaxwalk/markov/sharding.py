"""Under `shard_map`, JAX tracks the mesh axes over which each value varies. Loops and kernels must declare them."""

import jax
from jax import lax


def get_varying_axes(tree: object) -> frozenset[str]:
    return frozenset().union(*(jax.typeof(leaf).manual_axis_type.varying for leaf in jax.tree.leaves(tree)))


def mark_varying[Tree](tree: Tree, axes: frozenset[str]) -> Tree:
    if not axes:
        return tree
    return jax.tree.map(lambda leaf: lax.pcast(leaf, tuple(axes - get_varying_axes(leaf)), to="varying"), tree)

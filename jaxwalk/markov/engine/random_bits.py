"""Random bits as a pure function of (seed, walk index, step).

The generator is SplitMix64 (Steele, Lea & Flood, 2014), whose n-th output does not depend on earlier outputs.
The seed's stream gives each walk a key, and the key's stream gives each step 64 bits. All values are uint64.
"""

import numpy as np
from jax import Array

from jaxwalk.arrays import AnyArray

GAMMA = np.uint64(0x9E3779B97F4A7C15)
START_BITS = 53
# Below this probability, a rounding error of 2**-32 could exceed a relative error of 0.1%.
MIN_32_BIT_PROBABILITY = 2.5e-7
# For a rare rho, the step's 64 bits are multiplied by this before the comparison with the jump threshold. The low 32
# bits of the jumping values then form a golden-ratio sequence, so the edge draw remains equidistributed.
RARE_JUMP_MULTIPLIER = np.uint64(pow(int(GAMMA) >> 32, -1, 2**64) % 2**63)


def compute_splitmix64(state: Array, position: Array) -> Array:
    """Return output number `position`, counted from 1, of the generator seeded with `state`."""
    return mix64(state + _multiply_uint64(position, GAMMA))


def increment_counter(counter: Array) -> Array:
    """Return `counter + GAMMA`. It is computed in int64, like `_multiply_uint64`."""
    return (counter.astype(np.int64) + GAMMA.view(np.int64)).astype(np.uint64)


def mix64(bits: Array) -> Array:
    bits = _multiply_uint64(bits ^ (bits >> 30), np.uint64(0xBF58476D1CE4E5B9))
    bits = _multiply_uint64(bits ^ (bits >> 27), np.uint64(0x94D049BB133111EB))
    return bits ^ (bits >> 31)


def compute_walk_keys(seed: Array, walk_indices: Array) -> Array:
    # Mixing the seed first decorrelates the streams of consecutive seeds.
    return compute_splitmix64(mix64(increment_counter(seed)), walk_indices + np.uint64(1))


def compute_start_draws(keys: Array) -> Array:
    """Return `START_BITS` bits for each walk, from position 0 of its stream, which no step uses."""
    return mix64(keys) >> (64 - START_BITS)


def compute_threshold(probability: AnyArray) -> AnyArray:
    """Return `probability * 2**63` as uint64, for comparison with 63 random bits. `probability` is float64.

    Unless the probability is rare, it is rounded to 32 bits, so that the low half of the 64 bits has no effect.
    """
    xp, probability = probability.__array_namespace__(), probability.clip(0, 1)
    rounded = xp.where(probability < MIN_32_BIT_PROBABILITY, probability, (probability * 2**32).round() / 2**32)
    return (rounded * 2.0**63).round().astype(np.uint64)


def is_rare(probability: AnyArray) -> AnyArray:
    return (probability > 0) & (probability < MIN_32_BIT_PROBABILITY)


def _multiply_uint64(bits: Array, factor: np.uint64) -> Array:
    """Multiply modulo 2**64 in int64, because Mosaic cannot lower a uint64 literal of 2**63 or more."""
    return (bits.astype(np.int64) * factor.view(np.int64)).astype(np.uint64)

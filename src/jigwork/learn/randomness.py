"""Keys for `jax.random` that draw by a short hash.

On a CPU, JAX's own generator is a loop of a dozen kernels for every call, each of which must be compiled
before training starts. With these keys a draw is part of one kernel.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.random import define_prng_impl
from jaxtyping import Array, UInt32

Words = UInt32[Array, "..."]
GOLDEN = np.uint32(0x9E3779B9)
_DRAW, _SPLIT, _FOLD = np.uint32(0x243F6A88), np.uint32(0x13198A2E), np.uint32(0xA4093822)
"""Arbitrary constants that keep the three uses of a key apart."""


def scramble(word: Words) -> Words:
    """MurmurHash3's finaliser: one to one, and each bit of the input flips about half of the output."""
    word = (word ^ (word >> 16)) * np.uint32(0x85EBCA6B)
    word = (word ^ (word >> 13)) * np.uint32(0xC2B2AE35)
    return word ^ (word >> 16)


def _hash(key: Words, counter: Words, use: Words | np.uint32) -> Words:
    return scramble(scramble(key[0] + counter * GOLDEN) ^ (key[1] + use))


def _counters(shape: tuple[int, ...]) -> Words:
    return jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)


def _random_bits(key: Words, bit_width: int, shape: tuple[int, ...]) -> Array:
    if bit_width > 32:
        raise NotImplementedError("these keys draw 32 bits at most")
    return _hash(key, _counters(shape), _DRAW).astype(f"uint{bit_width}")


_HASHED = define_prng_impl(
    key_shape=(2,),
    seed=lambda seed: jnp.stack([jnp.uint32(0), seed.astype(jnp.uint32)]),
    split=lambda key, shape: _hash(key, _counters((*shape, 2)), _SPLIT),
    random_bits=_random_bits,
    fold_in=lambda key, data: _hash(key, jnp.uint32(data), _FOLD + _counters((2,)) * GOLDEN),
    name="jigwork",
    tag="jig",
)


def hashed_key(words: UInt32[Array, "2"]) -> Array:
    """The key that two words stand for."""
    return jax.random.wrap_key_data(words, impl=_HASHED)

"""Layers. Weights are stored [in, out] and applied on the right, which spares XLA a transpose for a batch."""

import math
from collections.abc import Sequence
from itertools import pairwise

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


class Dense(eqx.Module):
    weight: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"]

    def __init__(self, inputs: int, outputs: int, key: Array, gain: float = 1.0) -> None:
        limit = gain * math.sqrt(3 / inputs)
        self.weight = jax.random.uniform(key, (inputs, outputs), minval=-limit, maxval=limit)
        self.bias = jnp.zeros(outputs)

    def __call__(self, x: Float[Array, "... inputs"]) -> Float[Array, "... outputs"]:
        return x @ self.weight + self.bias


class Mlp(eqx.Module):
    """Dense layers with ReLU between them. The last starts small, so that outputs start near zero."""

    layers: tuple[Dense, ...]

    def __init__(self, sizes: Sequence[int], key: Array) -> None:
        gains = [1.0] * (len(sizes) - 2) + [0.1]
        keys = jax.random.split(key, len(gains))
        self.layers = tuple(
            Dense(*pair, k, gain) for pair, k, gain in zip(pairwise(sizes), keys, gains, strict=True)
        )

    def __call__(self, x: Float[Array, "... inputs"]) -> Float[Array, "... outputs"]:
        for layer in self.layers[:-1]:
            x = jax.nn.relu(layer(x))
        return self.layers[-1](x)


class PatchConv(eqx.Module):
    """A convolution whose stride is its kernel's size, as a matrix product: XLA's CPU one is slower."""

    dense: Dense
    size: int = eqx.field(static=True)

    def __init__(self, inputs: int, outputs: int, size: int, key: Array) -> None:
        self.dense = Dense(size * size * inputs, outputs, key, gain=math.sqrt(2))
        self.size = size

    def __call__(self, image: Float[Array, "height width inputs"]) -> Float[Array, "rows columns outputs"]:
        rows, columns = image.shape[0] // self.size, image.shape[1] // self.size
        patches = image.reshape(rows, self.size, columns, -1).transpose(0, 2, 1, 3)
        return self.dense(patches.reshape(rows * columns, -1)).reshape(rows, columns, -1)

"""Layers. Weights are stored [in, out] and applied on the right, which spares XLA a transpose for a batch."""

import math
from collections.abc import Sequence
from itertools import pairwise

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Shaped

from jigwork.core.contracts import Inputs, Sizes

EYE_CELLS, EYE_WIDTH = 8, 128
"""An image is reduced to at most so many cells along a side, and then to a vector of this length."""
EYE_PACE = 0.25
"""An eye's weights are stored this much larger than they are used, so Adam moves them this much slower.
A rate that suits a layer of 64 inputs is too fast for one of thousands."""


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

    def __call__(
        self, image: Float[Array, "... height width inputs"]
    ) -> Float[Array, "... rows columns out"]:
        cells = patches(image, self.size)
        return self.dense(cells.reshape(-1, cells.shape[-1])).reshape(*cells.shape[:-1], -1)


def patches(
    image: Shaped[Array, "... height width channels"], size: int
) -> Shaped[Array, "... rows columns _"]:
    """The image as square cells, each with its pixels along the last axis. Zeros fill those at the edges."""
    *batch, height, width, channels = image.shape
    if height % size or width % size:
        image = jnp.pad(image, [(0, 0)] * len(batch) + [(0, -height % size), (0, -width % size), (0, 0)])
    rows, columns = -(-height // size), -(-width // size)
    cells = image.reshape(-1, size, columns, size * channels).transpose(0, 2, 1, 3)
    return cells.reshape(*batch, rows, columns, -1)


class Eye(eqx.Module):
    """From an image's patches to a vector: patches of those until few are left, then a dense layer."""

    convolutions: tuple[PatchConv, ...]
    dense: Dense

    def __init__(self, shape: tuple[int, int, int], key: Array) -> None:
        *sides, channels = shape
        convolutions: list[PatchConv] = []
        while not convolutions or (max(sides) > EYE_CELLS and min(sides) > 1):
            size, outputs = (2, 64) if convolutions else (1, 32)
            convolutions.append(
                PatchConv(channels, outputs, size, jax.random.fold_in(key, len(convolutions)))
            )
            sides, channels = [-(-side // size) for side in sides], outputs
        dense = Dense(math.prod(sides) * channels, EYE_WIDTH, jax.random.fold_in(key, len(convolutions)))
        self.convolutions, self.dense = jax.tree.map(lambda x: x / EYE_PACE, (tuple(convolutions), dense))

    def __call__(self, image: Shaped[Array, "... height width channels"]) -> Float[Array, "... width"]:
        x = image.astype(jnp.float32) / 255 if image.dtype == jnp.uint8 else image
        convolutions, dense = jax.tree.map(lambda x: x * EYE_PACE, (self.convolutions, self.dense))
        for convolution in convolutions:
            x = jax.nn.relu(convolution(x))
        x = dense(x.reshape(*x.shape[:-3], -1))
        # Without this, one large step of Adam on so many inputs saturates all that follows.
        x -= jnp.mean(x, axis=-1, keepdims=True)
        return jnp.tanh(x * jax.lax.rsqrt(jnp.mean(x**2, axis=-1, keepdims=True) + 1e-5))


class Senses(eqx.Module):
    """Joins a learner's inputs into one vector. Only a `privileged` one reads the truth."""

    eyes: tuple[Eye, ...]
    privileged: bool = eqx.field(static=True)
    width: int = eqx.field(static=True)

    def __init__(self, sizes: Sizes, key: Array, privileged: bool = False) -> None:
        self.eyes = tuple(Eye(shape, jax.random.fold_in(key, i)) for i, shape in enumerate(sizes.images))
        self.privileged = privileged
        self.width = sizes.features + privileged * sizes.truth + EYE_WIDTH * len(self.eyes)

    def __call__(self, inputs: Inputs) -> Float[Array, "... width"]:
        seen = (eye(image) for eye, image in zip(self.eyes, inputs.images, strict=True))
        parts = jax.tree.leaves([inputs.features, inputs.truth if self.privileged else None, *seen])
        return parts[0] if len(parts) == 1 else jnp.concatenate(parts, axis=-1)


class Network(eqx.Module):
    """An `Mlp` on a learner's inputs."""

    senses: Senses
    mlp: Mlp

    def __init__(self, sizes: Sizes, layers: Sequence[int], outputs: int, key: Array) -> None:
        self.senses = Senses(sizes, jax.random.fold_in(key, 0) if sizes.images else key)
        self.mlp = Mlp((self.senses.width, *layers, outputs), key)

    def __call__(self, inputs: Inputs) -> Float[Array, "... outputs"]:
        return self.mlp(self.senses(inputs))

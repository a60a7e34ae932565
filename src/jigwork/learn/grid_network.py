"""A fully convolutional residual network: outputs for each cell of a grid, by the same weights for all."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jigwork.core.contracts import Inputs
from jigwork.learn.networks import Dense

Grid = Float[Array, "batch rows columns channels"]
BYTE_SCALE = 128


class Conv(eqx.Module):
    """It keeps the grid's size, with zeros beyond the edges."""

    dense: Dense
    size: int = eqx.field(static=True)

    def __init__(self, inputs: int, outputs: int, size: int, key: Array, gain: float = 1.0) -> None:
        self.dense, self.size = Dense(size * size * inputs, outputs, key, gain), size

    def __call__(self, x: Grid) -> Grid:
        if self.size == 1:
            return self.dense(x.reshape(-1, x.shape[-1])).reshape(*x.shape[:-1], -1)
        # On a CPU this is three times as fast as products of shifted copies, or of gathered patches.
        kernel, axes = (
            self.dense.weight.reshape(self.size, self.size, x.shape[-1], -1),
            ("NHWC", "HWIO", "NHWC"),
        )
        return (
            jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=axes) + self.dense.bias
        )


class Block(eqx.Module):
    """Two convolutions beside a shortcut. The first also reads the means of the cell's row, of its column
    and of the whole, so one block reaches as far as a stack that is half as deep as the grid is wide."""

    first: Conv
    means: tuple[Dense, ...]
    second: Conv

    def __init__(self, channels: int, size: int, key: Array, gain: float) -> None:
        keys = jax.random.split(key, 5)
        self.first = Conv(channels, channels, size, keys[0], math.sqrt(2))
        self.means = tuple(Dense(channels, channels, k, 0.5) for k in keys[2:])
        self.second = Conv(channels, channels, size, keys[1], gain)

    def __call__(self, x: Grid) -> Grid:
        of_row, of_column, of_all = self.means
        rows, columns = jnp.mean(x, axis=2), jnp.mean(x, axis=1)
        down = of_row(rows) + of_all(jnp.mean(rows, axis=1, keepdims=True))
        return x + self.second(jax.nn.relu(self.first(x) + down[:, :, None] + of_column(columns)[:, None]))


class GridNetwork(eqx.Module):
    """From one image of bytes to `outputs` for each cell. They start near zero."""

    stem: Conv
    blocks: tuple[Block, ...]
    head: Conv

    def __init__(self, planes: int, channels: int, blocks: int, size: int, outputs: int, key: Array) -> None:
        keys = jax.random.split(key, blocks + 2)
        self.stem = Conv(planes, channels, size, keys[0], math.sqrt(2))
        # With this gain a deep stack needs no normalisation (Zhang et al., 2019).
        self.blocks = tuple(Block(channels, size, k, 1 / blocks) for k in keys[2:])
        self.head = Conv(channels, outputs, 1, keys[1], 0.02)

    def __call__(self, inputs: Inputs) -> Float[Array, "... rows columns outputs"]:
        (image,) = inputs.images
        x = jax.nn.relu(self.stem(image.reshape(-1, *image.shape[-3:]).astype(jnp.float32) / BYTE_SCALE))
        for block in self.blocks:
            x = block(x)
        return self.head(x).reshape(*image.shape[:-1], -1)

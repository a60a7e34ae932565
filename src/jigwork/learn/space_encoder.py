"""The encoder for a task that only describes its spaces, and the controllers that any such task has."""

from collections.abc import Mapping
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jigwork.core.contracts import Inputs, Sizes, Tree
from jigwork.core.errors import InputError
from jigwork.core.spaces import ADVICE, OBSERVATION, Space, Spaces
from jigwork.learn.chooser import draw
from jigwork.learn.networks import patches
from jigwork.learn.randomness import hashed_key

LARGE_IMAGE = 64


class SpaceEncoder(eqx.Module):
    """See `core.contracts.Encoder`. It has no weights and remembers nothing."""

    fields: tuple[tuple[str, Space], ...] = eqx.field(static=True)
    action: Space = eqx.field(static=True)
    mask: str | None = eqx.field(static=True)

    def __init__(self, spaces: Spaces) -> None:
        self.fields, self.action, self.mask = tuple(spaces.inputs.items()), spaces.action, spaces.mask

    @property
    def sizes(self) -> Sizes:
        numbers, choices, images = self._kinds()
        flags = sum(sum(space.counts) for space in choices.values())
        return Sizes(
            features=sum(space.size for space in numbers.values()) + flags,
            truth=0,
            action=self.action.size,
            choices=max(self.action.counts) if self.action.is_choice else 0,
            images=tuple(_image_shape(space) for space in images.values()),
            flags=flags,
        )

    def example(self) -> dict[str, np.ndarray]:
        """An observation of the right shapes."""
        return {name: np.zeros(space.shape, space.dtype) for name, space in self.fields}

    def start(self) -> Tree:
        return ()

    def remember(self, memory: Tree, observation: Tree) -> dict[str, Array]:
        """`observation` is the environment's own, or a dict with that as `observation` and its mask."""
        seen = {}
        for name, space in self.fields:
            found = _find(observation, name)
            found = _find({OBSERVATION: observation}, name) if found is None else found
            if found is None or isinstance(found, Mapping):
                raise InputError(f"the policy needs '{name}' with shape {space.shape}, and it is missing")
            if name == self.mask:
                found = jnp.concatenate([jnp.ravel(part) for part in jax.tree.leaves(found)])
            seen[name] = jnp.asarray(found).astype(space.dtype)
            if seen[name].shape != space.shape:
                raise InputError(
                    f"the policy needs '{name}' with shape {space.shape}, not {seen[name].shape}"
                )
        return seen

    def features(self, memory: dict[str, Array]) -> Inputs:
        numbers, choices, images = self._kinds()
        parts = [memory[name].ravel().astype(jnp.float32) for name in numbers]
        parts += [_one_hot(memory[name], space) for name, space in choices.items()]
        return Inputs(
            features=jnp.concatenate(parts) if parts else None,
            images=tuple(_image(memory[name], space) for name, space in images.items()),
            mask=self._allowed(memory),
        )

    def command(self, memory: Tree, features: Tree, action: Array) -> tuple[Tree, Array]:
        low, high = _bounds(self.action)
        if self.action.is_choice:
            return (), (low + action).reshape(self.action.shape)
        scaled = (high / 2 + low / 2) + (high / 2 - low / 2) * action
        return (), jnp.minimum(jnp.maximum(scaled, low), high).reshape(self.action.shape)

    def label(self, command: Array) -> Array:
        (low, high), command = _bounds(self.action), jnp.ravel(command)
        if self.action.is_choice:
            return command.astype(jnp.int32) - low
        return jnp.clip((command - (high / 2 + low / 2)) / np.maximum(high / 2 - low / 2, 1e-30), -1, 1)

    def _kinds(self) -> tuple[dict[str, Space], dict[str, Space], dict[str, Space]]:
        """The fields that are plain numbers, choices and images."""
        kinds: tuple[dict[str, Space], dict[str, Space], dict[str, Space]] = {}, {}, {}
        for name, space in self.fields:
            if name != self.mask:
                kinds[1 if space.is_choice else 0 if space.image_axis is None else 2][name] = space
        return kinds

    def _allowed(self, memory: dict[str, Array]) -> Array | None:
        """Choices with fewer values than the most are padded with forbidden ones."""
        if not self.action.is_choice:
            return None
        counts = np.array(self.action.counts)
        exists = np.arange(counts.max()) < counts[:, None]
        if self.mask is None:
            return None if exists.all() else jnp.asarray(exists)
        if exists.all():
            return memory[self.mask].reshape(exists.shape)
        return memory[self.mask][np.cumsum(exists).reshape(exists.shape) - 1] & exists


class GridEncoder(SpaceEncoder):
    """For an observation of bytes as [rows, columns, planes], and one choice of [rows, columns, moves]."""

    def __init__(self, spaces: Spaces) -> None:
        super().__init__(spaces)

    @property
    def sizes(self) -> Sizes:
        rows, columns, planes = dict(self.fields)[OBSERVATION].shape
        return Sizes(0, 0, 1, self.action.counts[0], images=((rows, columns, planes),), is_grid=True)

    def features(self, memory: dict[str, Array]) -> Inputs:
        return Inputs(None, images=(memory[OBSERVATION],), mask=self._allowed(memory))


class RandomPlay(eqx.Module):
    """A controller that draws each action uniformly from those that are allowed."""

    encoder: SpaceEncoder

    def start(self) -> Array:
        return jnp.zeros(2, jnp.uint32)

    def begin(self, key: Array) -> Array:
        """The memory for the episode that `key` decides, so that no two are played alike."""
        return jax.random.bits(key, (2,))

    def __call__(self, memory: Array, observation: Tree) -> tuple[Array, Array]:
        encoder, (key, later) = self.encoder, jax.random.split(hashed_key(memory))
        sizes, mask = encoder.sizes, encoder.features(encoder.remember((), observation)).mask
        if sizes.choices:
            action = draw(jnp.zeros((sizes.action, sizes.choices)), mask, key)
        else:
            action = jax.random.uniform(key, (sizes.action,), minval=-1)
        return self.begin(later), encoder.command((), (), action)[1]


class Advised(eqx.Module):
    """A controller that does what a `HostEnv`'s heuristic says."""

    def start(self) -> Tree:
        return ()

    def __call__(self, memory: Tree, observation: dict[str, Array]) -> tuple[Tree, Array]:
        return (), observation[ADVICE]


def _find(tree: Any, path: str) -> Any:
    """What lies at a dotted path, or None. Keys may have dots of their own."""
    if not path:
        return tree
    if isinstance(tree, tuple | list):
        tree = dict(enumerate(tree)) | (tree._asdict() if hasattr(tree, "_asdict") else {})
    for key, part in tree.items() if isinstance(tree, Mapping) else ():
        if f"{path}.".startswith(f"{key}.") and (found := _find(part, path[len(f"{key}.") :])) is not None:
            return found
    return None


def _bounds(space: Space) -> tuple[np.ndarray, np.ndarray]:
    low, high = (np.broadcast_to(np.array(x, space.dtype), space.size) for x in (space.low, space.high))
    return low, high


def _one_hot(values: Array, space: Space) -> Array:
    owners = np.repeat(np.arange(space.size), space.counts)
    meanings = _bounds(space)[0][owners] + np.concatenate([np.arange(n) for n in space.counts])
    chosen = values.reshape(1) if space.size == 1 else values.ravel()[owners]
    return (chosen == meanings.astype(np.int32)).astype(jnp.float32)


def _layout(space: Space) -> tuple[int, int, int]:
    """An image's height and width, and the side of its patches."""
    height, width = space.shape[space.image_axis :][:2]
    return height, width, 8 if min(height, width) >= LARGE_IMAGE else 4


def _image_shape(space: Space) -> tuple[int, int, int]:
    height, width, side = _layout(space)
    return -(-height // side), -(-width // side), space.size // (height * width) * side**2


def _image(pixels: Array, space: Space) -> Array:
    """It is cut into patches here, once, and not at every update. Bytes stay bytes, to spare replay."""
    axis, low, high = space.image_axis or 0, min(space.low), max(space.high)
    height, width, side = _layout(space)
    image = patches(jnp.moveaxis(pixels, (axis, axis + 1), (0, 1)).reshape(height, width, -1), side)
    if space.dtype == "uint8":
        return image * np.uint8(255 // high) if 0 < high < 128 else image
    return (image - low) / (high - low) if high > low else image

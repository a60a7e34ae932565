"""Gymnasium's spaces as ours. This runs in the environment's process."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces as gym

from jigwork.core.errors import EnvError
from jigwork.core.spaces import MASK, OBSERVATION, Space, Spaces

MOST_VALUES = 1 << 20
"""Of all the choices in a space together; each value is an input or an output of a network."""
DEEPEST = 32

Path = tuple[str | int, ...]


def leaves(space: gym.Space, path: Path = ()) -> Iterator[tuple[Path, gym.Space]]:
    """The arrays in a space, each with the keys that lead to it."""
    if isinstance(space, gym.Dict | gym.Tuple) and len(path) < DEEPEST:
        for key, part in space.items() if isinstance(space, gym.Dict) else enumerate(space):
            yield from leaves(part, (*path, key))
    else:
        yield path, space


def field_name(path: Path) -> str:
    return ".".join(map(str, (OBSERVATION, *path)))


def describe(name: str, observation: gym.Space, action: gym.Space, is_masked: bool, rewards: int) -> Spaces:
    """`is_masked` says that the mask comes beside the observation, not in it."""
    fields = {field_name(path): _observed(name, field_name(path), part) for path, part in leaves(observation)}
    acted, inner = _acted(name, action), field_name((MASK,))
    # For several choices, Gymnasium's mask is a tuple.
    flags = [key for key in fields if acted.is_choice and f"{key}.".startswith(f"{inner}.")]
    mask = inner if flags else MASK if is_masked and acted.is_choice else None
    fields = {key: space for key, space in fields.items() if key not in flags and space.size}
    if not fields:
        raise EnvError(f"{name} has an empty observation_space, so there is nothing to act on")
    return Spaces(fields, acted, mask, rewards)


def _observed(name: str, field: str, space: gym.Space) -> Space:
    if isinstance(space, gym.Box):
        bounds = (float(min(space.low.flat, default=0)),), (float(max(space.high.flat, default=0)),)
        return Space(space.shape, *bounds, "uint8" if space.dtype == np.uint8 else "float32")
    if isinstance(space, gym.MultiBinary):
        return Space(space.shape, (0,), (1,))
    if isinstance(space, gym.Discrete | gym.MultiDiscrete):
        return _choices(name, field, space)
    raise EnvError(
        f"{name}: its {field} is a {type(space).__name__}, and jigwork reads Box, Discrete, "
        "MultiDiscrete and MultiBinary, alone or in Dict and Tuple; use an ObservationWrapper"
    )


def _acted(name: str, space: gym.Space) -> Space:
    if isinstance(space, gym.Box) and np.issubdtype(space.dtype, np.floating):
        if not (np.abs([space.low, space.high]) < 1e30).all():
            raise EnvError(f"{name}: its action_space has no bounds; give the Box a finite low and high")
        return Space(space.shape, _listed(space.low), _listed(space.high))
    if isinstance(space, gym.Box | gym.Discrete | gym.MultiDiscrete | gym.MultiBinary):
        return _choices(name, "action", space)
    raise EnvError(
        f"{name}: its action_space is a {type(space).__name__}, and jigwork acts in Box, Discrete, "
        "MultiDiscrete and MultiBinary; convert it with an ActionWrapper"
    )


def _choices(name: str, field: str, space: Any) -> Space:
    low: Any
    high: Any
    if isinstance(space, gym.Box):
        low, high = space.low, space.high
    elif isinstance(space, gym.MultiBinary):
        low, high = 0, 1
    else:
        low, high = (
            space.start,
            space.start + (space.n if isinstance(space, gym.Discrete) else space.nvec) - 1,
        )
    found = Space(space.shape, _listed(low), _listed(high), "int32")
    if sum(found.counts) > MOST_VALUES or max(map(abs, found.low + found.high)) >= 2**31:
        raise EnvError(
            f"{name}: its {field} has over {MOST_VALUES:,} values to tell apart; make it a Box of floats"
        )
    return found


def _listed(bound: Any) -> tuple[float, ...]:
    values = tuple(np.ravel(bound).astype(float).tolist())
    return values[:1] if len(set(values)) == 1 else values

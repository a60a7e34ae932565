"""Our spaces as Gymnasium's, in the forms that common libraries take."""

import numpy as np
from gymnasium import spaces as gym

from jigwork.core.spaces import OBSERVATION, Space, Spaces

LARGEST = float(np.finfo(np.float32).max)
"""Stands for no bound, since Gymnasium's checker warns of an infinite one."""


def gym_space(space: Space) -> gym.Space:
    """A lone number becomes a vector of one, which Stable-Baselines3 needs."""
    shape = space.shape or (1,)
    low, high = (np.resize(np.clip(bound, -LARGEST, LARGEST), shape) for bound in (space.low, space.high))
    if not space.is_choice:
        kind = np.uint8 if space.dtype == "uint8" else np.float32
        return gym.Box(low.astype(kind), high.astype(kind), dtype=kind)
    if space.shape:
        return gym.MultiDiscrete(np.reshape(space.counts, shape), start=low.astype(int))
    return gym.Discrete(space.counts[0], start=int(low[0]))


def observation_space(spaces: Spaces) -> gym.Space:
    """A flat `Dict`, unless the observation is one array."""
    parts = {key(name): gym_space(space) for name, space in spaces.observation.items()}
    return parts[OBSERVATION] if list(parts) == [OBSERVATION] else gym.Dict(parts)


def key(field: str) -> str:
    """A field's key in the `Dict`. Keys become names of PyTorch modules, which may have no dots."""
    return field.removeprefix(f"{OBSERVATION}.").replace(".", "_")

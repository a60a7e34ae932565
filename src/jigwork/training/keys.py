"""Separate random streams, so that no policy is judged on an episode that it trained on or was chosen by."""

from typing import Literal

import jax
import numpy as np
from jaxtyping import Array

from jigwork.learn.randomness import hashed_key

Stream = Literal["training", "validation", "evaluation", "tuning"]
_STREAMS = {"training": 1, "validation": 2, "evaluation": 3, "tuning": 4}


def stream_key(stream: Stream, seed: int) -> Array:
    """The root key of a stream."""
    return hashed_key(jax.device_put(np.array([_STREAMS[stream], seed], np.uint32)))

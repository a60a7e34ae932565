"""Separate random streams, so that no policy is judged on an episode that it trained on or was chosen by."""

from typing import Literal

import jax
import numpy as np
from jaxtyping import Array

from jigwork.learn.randomness import hashed_key

Stream = Literal["training", "validation", "evaluation", "tuning"]
_STREAMS = {"training": 1, "validation": 2, "evaluation": 3, "tuning": 4}
_STRIDE = 82_951_421
"""Odd, so that no seed repeats; and large, since a `VectorEnv` also uses the seeds after its own."""


def host_seeds(stream: Stream, *words: int, count: int) -> list[int]:
    """Seeds for Gymnasium. Seed n is the same for every count, and each stream has a range of its own."""
    drawn = np.random.SeedSequence([_STREAMS[stream], *words]).generate_state(1)[0]
    return [(_STREAMS[stream] << 28) + (int(drawn) + n * _STRIDE) % (1 << 27) for n in range(count)]


def stream_key(stream: Stream, seed: int) -> Array:
    """The root key of a stream."""
    return hashed_key(jax.device_put(np.array([_STREAMS[stream], seed], np.uint32)))

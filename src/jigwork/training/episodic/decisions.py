"""From the rows of a harvest, which come in any number, to a learner's inputs in fixed shapes."""

from collections.abc import Callable

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float
from scipy.special import softmax

from jigwork.core.contracts import Encoder, Inputs, Tree
from jigwork.core.episodic import Harvest
from jigwork.core.errors import EnvError
from jigwork.learn.chooser import FORBIDDEN
from jigwork.learn.normaliser import Moments, measured, normalise
from jigwork.learn.policy import Policy, as_inputs

CHUNK = 512
SOFTENINGS = 0.5 ** np.arange(0, 12, 0.25)


def shown(encoder: Encoder, normaliser: Moments | None, rows: Float[Array, "rows numbers"]) -> Inputs:
    """What a learner sees of some observations."""
    inputs = jax.vmap(lambda row: as_inputs(encoder.features(encoder.remember(encoder.start(), row))))(rows)
    return normalise(normaliser, inputs)


def padded(rows: np.ndarray, count: int) -> np.ndarray:
    """`rows` with copies of the last, which an encoder is sure to accept, up to `count`."""
    return rows[np.minimum(np.arange(count), len(rows) - 1)]


def checked(harvest: Harvest, numbers: int, choices: int) -> Harvest:
    """`harvest` in the types that it should have. Raises `EnvError` for one that would spoil the weights."""
    action, worth = np.asarray(harvest.action, np.int32), np.asarray(harvest.worth, np.float32)
    observation = np.asarray(harvest.observation, np.float32) if action.size else np.zeros((0, numbers), "f4")
    shapes, wanted = (observation.shape, action.shape, worth.shape), (action.size,)
    if shapes != ((action.size, numbers), wanted, wanted):
        raise EnvError(
            f"a harvest's observation, action and worth have the shapes {shapes}, and must have "
            f"(N, {numbers}), (N,) and (N,)"
        )
    if not (np.isfinite(observation).all() and np.isfinite(worth).all()):
        raise EnvError("a harvest has a NaN or an infinity in its observation or its worth")
    if np.any((action < 0) | (action >= choices)):
        raise EnvError(f"a harvest has an action outside 0 to {choices - 1}")
    return harvest._replace(observation=observation, action=action, worth=worth)


def some_of(harvest: Harvest, rows: np.ndarray, most: int, seed: int) -> Harvest:
    """The `rows` of a harvest, or a sample of them if they are more than `most`."""
    if len(rows) > most:
        rows = np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
    return Harvest(harvest.observation[rows], harvest.action[rows], harvest.worth[rows], *harvest[3:])


def scores(policy: Policy, observations: np.ndarray) -> np.ndarray:
    """`Policy.scores` of each."""
    parts = _in_chunks(lambda rows, _: _scores(policy, rows), observations)
    blank = np.zeros((0, policy.encoder.sizes.choices), np.float32)
    return np.concatenate([blank, *parts])[: len(observations)]


def measure(encoder: Encoder, observations: np.ndarray) -> Moments:
    """The moments of the observations' features."""
    moments = Moments.empty(encoder.sizes.features - encoder.sizes.flags)
    for part in _in_chunks(lambda rows, real: _moments(encoder, rows, real), observations):
        moments = moments.merge(part)
    return moments.settled()


def softened(policy: Policy, observations: np.ndarray, doubt: float) -> Policy:
    """`policy` with the same decisions, and logits so small that the others have a probability of `doubt`."""
    logits = scores(policy, observations)
    logits = logits[np.sum(logits > FORBIDDEN, axis=1) > 1]
    if not len(logits):
        return policy
    doubts = [1 - softmax(factor * logits, axis=1).max(axis=1).mean() for factor in SOFTENINGS]
    factor = float(SOFTENINGS[min(int(np.sum(np.array(doubts) < doubt)), len(SOFTENINGS) - 1)])
    return eqx.tree_at(
        lambda p: p.actor.network.mlp.layers[-1],
        policy,
        replace_fn=lambda layer: jax.tree.map(lambda x: x * factor, layer),
    )


def _in_chunks(function: Callable[[np.ndarray, np.ndarray], Tree], rows: np.ndarray) -> list[Tree]:
    """The function's value for each chunk of rows and the flags of those that are not padding."""
    return [
        jax.device_get(function(padded(part, CHUNK), np.arange(CHUNK) < len(part)))
        for part in (rows[start : start + CHUNK] for start in range(0, len(rows), CHUNK))
    ]


@eqx.filter_jit
def _scores(policy: Policy, rows: np.ndarray) -> Array:
    return jax.vmap(policy.scores)(rows)


@eqx.filter_jit
def _moments(encoder: Encoder, rows: Tree, real: Tree) -> Moments:
    inputs, sizes = shown(encoder, None, rows), encoder.sizes
    return measured(Moments.empty(sizes.features - sizes.flags), inputs.features, 1.0 * real, inputs.mask)

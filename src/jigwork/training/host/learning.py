"""The learner's side of training on a host environment: blocks of steps in, policies out."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import numpy as np

from jigwork.core.contracts import Tree
from jigwork.core.errors import InputError
from jigwork.core.spaces import Spaces
from jigwork.learn.checkpoints import named_leaves
from jigwork.learn.policy import Policy
from jigwork.learn.replay import Step
from jigwork.learn.space_encoder import Advised
from jigwork.training.agent import Agent, Experience, Learned, TrainState, zeros
from jigwork.training.compiling import UNOPTIMISED, brisk
from jigwork.training.host.sheet import shown_fields, tick_type
from jigwork.training.tally import Tally, summarise


class Learning:
    """It holds replay and the learner's state on the device."""

    def __init__(self, agent: Agent, spaces: Spaces, truth: int) -> None:
        self._agent, training = agent, agent.training
        self.rows = training.envs * (training.round + 1)
        """In a block: a round of each environment, and the observation after it."""
        first = partial(agent.first, np.zeros(truth) if truth else ())
        self._first = jax.jit(first, compiler_options=brisk() | UNOPTIMISED)
        learned = self._first.eval_shape()
        if jax.tree.leaves(learned.supervision.encoder):
            raise InputError("an encoder with weights learns from the truth of a compiled environment only")
        self._experience = Experience(jax.eval_shape(partial(self._blank_block, spaces, truth), learned))
        self.shapes = TrainState(None, None, agent.store_shapes(self._experience, 1), *learned)
        self._tallies: list[Tally] = []

    def first(self) -> TrainState:
        return TrainState(None, None, zeros(self.shapes.stores), *self._first())

    def start(self, state: TrainState | None) -> Policy:
        """Compilation goes on in the background."""
        shapes, thread = self.shapes, ThreadPoolExecutor(1)
        learn = jax.jit(partial(self._agent.learn, ticks=1), donate_argnums=0, compiler_options=brisk())
        lowered = learn.lower(shapes.stores, shapes.learned, self._experience, np.int32(0))
        self._learn = thread.submit(lowered.compile)
        thread.shutdown(wait=False)
        state = state or self.first()
        self._stores, self._learned = jax.device_put((state.stores, state.learned))
        return self._agent.policy(self._learned)

    def prefetch(self, block: np.ndarray) -> Experience:
        """Start a block of a `Stream` on its way to the device. Any thread may, while another learns."""
        like = self._experience.steps
        columns = [np.ascontiguousarray(block[name])[:, None] for name in named_leaves(like)]
        return Experience(jax.tree.unflatten(jax.tree.structure(like), jax.device_put(columns)))

    def learn(self, experience: Experience, step: int) -> Policy:
        iteration = np.int32(step // self._agent.training.envs)
        self._stores, self._learned, tallies = self._learn.result()(
            self._stores, self._learned, experience, iteration
        )
        self._tallies += jax.block_until_ready(tallies)
        return self._agent.policy(self._learned)

    def summarise(self, more: list[Tally]) -> dict[str, float]:
        """The means since the last call. Raises `NotFiniteError` if the state is spoilt."""
        tallies, self._tallies = self._tallies, []
        return summarise(more + tallies, self._learned, self._agent.training.envs)

    def state(self) -> TrainState:
        return TrainState(None, None, self._stores, *self._learned)

    def _blank_block(self, spaces: Spaces, truth: int, learned: Learned) -> Step:
        agent, kind = self._agent, tick_type(spaces, advised=False)
        tick: Tree = {
            name: jax.numpy.zeros((self.rows, *kind[name].shape), kind[name].base)
            for name in kind.names or ()
        }
        policy = agent.policy(learned)
        shown = {
            name: jax.numpy.zeros((self.rows, *space.shape), space.dtype)
            for name, space in shown_fields(spaces, isinstance(agent.teacher, Advised), truth).items()
        }
        step = agent.act_on_host(
            policy, agent.first_mind(policy, self.rows), shown, agent.key, tick["moved"][0]
        )[1]
        step = step._replace(reward=tick["reward"], terminated=tick["terminated"], final=tick["ended"])
        return jax.tree.map(lambda x: x[:, None], step)

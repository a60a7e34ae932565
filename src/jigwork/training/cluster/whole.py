"""A compiled environment's whole program in one worker, and its stand-in in the driver."""

import numpy as np

from jigwork.learn.policy import Policy
from jigwork.training.agent import Agent, TrainState
from jigwork.training.cluster.blueprint import Blueprint, pack, unpack
from jigwork.training.cluster.post import LearnerPost
from jigwork.training.loop import Hurry, Stretch
from jigwork.training.program import make_program
from jigwork.training.scoring import Scoring


class PlacedProgram:
    def __init__(self, blueprint: Blueprint) -> None:
        self._program = make_program(blueprint.config, blueprint.task())

    def start(self, arrays: list[np.ndarray] | None, step: int, has_acted: bool) -> None:
        like = self._program.shapes if has_acted else self._program.shapes._replace(unlearned=None)
        self._program.start(None if arrays is None else unpack(like, arrays), step, None)

    def advance(self) -> tuple[Stretch, list[np.ndarray]]:
        return self._program.advance(bool), pack(self._program.policy())

    def state(self) -> list[np.ndarray]:
        return pack(self._program.state())


class RemoteProgram:
    """See `training.program.Program`. It stands for the `PlacedProgram` at `post`."""

    def __init__(self, agent: Agent, shapes: TrainState, post: LearnerPost) -> None:
        self.shapes, self._like, self._post = shapes, agent.policy(shapes.learned), post

    def start(self, state: TrainState | None, step: int, scoring: Scoring | None) -> None:
        self._post.call("start", state and pack(state), step, bool(state and state.unlearned))

    def advance(self, hurry: Hurry) -> Stretch:
        stretch, self._weights = self._post.call("advance")
        return stretch

    def policy(self) -> Policy:
        return unpack(self._like, self._weights)

    def state(self) -> TrainState:
        return unpack(self.shapes, self._post.call("state"), on_host=True)

    def close(self) -> None:
        return

"""A run on a cluster: its plan, its workers, and what is done when its learner is lost."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from jigwork.core.config import RunConfig
from jigwork.core.contracts import HostEnv, Task
from jigwork.core.episodic import EpisodicEnv
from jigwork.core.runs import Run
from jigwork.learn.checkpoints import load_notes
from jigwork.learn.space_encoder import Advised
from jigwork.pool.cluster import connect
from jigwork.pool.worker import Hire
from jigwork.training.agent import Agent
from jigwork.training.cluster.acting import Acting
from jigwork.training.cluster.blueprint import Blueprint, on_device, portable
from jigwork.training.cluster.crew import MOST_LOSSES, NO_LIMIT, Crew, Reports
from jigwork.training.cluster.figures import Figures
from jigwork.training.cluster.learning import PlacedLearning, RemoteLearning
from jigwork.training.cluster.plan import make_plan, pool_workers
from jigwork.training.cluster.post import LEARNER, LearnerLostError, LearnerPost
from jigwork.training.cluster.program import ClusterProgram, Parts
from jigwork.training.cluster.serving import Serving
from jigwork.training.cluster.source import CrewSource
from jigwork.training.cluster.troupe import CrewTroupe, PlacedTroupe
from jigwork.training.cluster.whole import PlacedProgram, RemoteProgram
from jigwork.training.course import Course
from jigwork.training.episodic.site import EpisodicSite
from jigwork.training.generations import Generations
from jigwork.training.host.program import HostProgram
from jigwork.training.program import make_program
from jigwork.training.pupil import Pupil
from jigwork.training.scoring import Scoring, open_scoring

_log = logging.getLogger(__name__)


class Nodes(Protocol):
    """See `pool.cluster.Cluster`."""

    local: bool

    def hire(self, cpus: float = 1.0, gpus: float = 0.0, near: bool = False) -> Hire: ...
    def share(self, value: Any) -> Any: ...
    def free(self) -> tuple[float, float]: ...


@contextmanager
def open_cluster(address: str, config: RunConfig, task: Task) -> Iterator["ClusterSite | EpisodicSite"]:
    with connect(address) as cluster:
        # JAX would take most of a GPU of this node, which a worker may need. Workers do not inherit this.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        if isinstance(env := task.env(training=True), EpisodicEnv):
            pool = config.pool
            if not cluster.local:
                pool = replace(pool, workers=pool_workers(pool, cluster.free()[0]))
            yield EpisodicSite(config, task, env, pool, cluster.hire(pool.cpus), "Ray")
        else:
            with closing(ClusterSite(cluster, config, task)) as site:
                yield site


class ClusterSite:
    """See `training.site.Site`."""

    def __init__(self, nodes: Nodes, config: RunConfig, task: Task) -> None:
        self._nodes, self._config, self._task = nodes, config, task
        self._env = task.env(training=True)
        self._plan, self._figures = make_plan(config, self._env, *nodes.free()), Figures()
        self._reward_hire = nodes.hire(config.pool.cpus)
        # Reward workers share the cores of a local cluster with the rest, as they do without Ray.
        self._pool = config.pool if nodes.local else replace(config.pool, workers=self._plan.reward_workers)
        self._course = Course(config, task, self._program)

    @property
    def name(self) -> str:
        plan, parts = self._plan, []
        rewards = self._pool.worker_count() if plan.reward_workers else 0
        for count, kind in ((plan.actors, "actor"), (plan.servers, "server"), (rewards, "reward worker")):
            parts += [f"{count} {kind}{'s' * (count > 1)}"] if count else []
        if not (plan.actors and self._config.learner_config.build().consumes == "returns"):
            parts.append(f"a {'GPU' if plan.learner_gpus else 'CPU'} learner")
        return f"Ray ({', '.join(parts)})"

    def scoring(self, run: Run) -> AbstractContextManager[Scoring | None]:
        return open_scoring(self._task.env(), self._pool, run.cache, self._reward_hire)

    def pupil(self, run: Run, scoring: Scoring | None) -> Pupil:
        return self._course.pupil(run, scoring)

    def attempt(self, run: Run, learn: Callable[[], None]) -> None:
        """`learn` goes on from the last checkpoint, so it is simply called again for a new learner."""
        losses, reached, last = 0, 0, run.checkpoint("last")
        while True:
            try:
                return learn()
            except LearnerLostError:
                step = load_notes(last)["step"] if last.exists() else 0
                losses, reached = 1 if step > reached else losses + 1, step
                if losses == MOST_LOSSES:
                    raise
                self._figures.levels["lost"] += 1
                _log.warning(f"The learner was lost; a new one goes on from step {step:,}")

    def close(self) -> None:
        self._course.close()

    def _program(self, config: RunConfig) -> ClusterProgram:
        """`config` is the run's, or that of a stage of it."""
        assemble = partial(self._assemble, Agent(config, self._task), Blueprint(config, self._task))
        return ClusterProgram(assemble, self._figures)

    def _assemble(self, agent: Agent, blueprint: Blueprint) -> Parts:
        env = self._env
        if not isinstance(env, HostEnv):
            with closing(make_program(agent.config, self._task)) as model:
                post = self._learner_post(partial(PlacedProgram, blueprint))
                return Parts(RemoteProgram(agent, model.shapes, post), [post.open], [post.close])
        sent, reports = portable(env, self._config.cluster.actor_cpus), Reports()
        if agent.learner.consumes == "returns":
            actors = self._actors(lambda *_: partial(PlacedTroupe, blueprint, sent), reports)
            troupe = CrewTroupe(actors, reports, self._nodes.share, self._figures)
            return Parts(Generations(agent, env, troupe), [actors.open], [])
        assert env.spaces
        post = self._learner_post(partial(PlacedLearning, blueprint, env.spaces, env.truth))
        learning = RemoteLearning(agent, env.spaces, env.truth, post)
        actors = self._actors(partial(self._acting, agent, blueprint, sent), reports)
        servers = self._servers(blueprint, reports)
        source = CrewSource(
            agent.config, actors, servers, reports, learning.version, self._nodes.share, self._figures
        )
        program = HostProgram(agent, env, learning, source)
        return Parts(program, [post.open, actors.open], [learning.hang_up, post.close])

    def _learner_post(self, build: Callable[[], object]) -> LearnerPost:
        gpus = self._plan.learner_gpus
        hire = self._nodes.hire(self._config.cluster.learner_cpus, gpus, near=True)
        return LearnerPost(partial(hire, LEARNER, on_device(LEARNER, gpus, build), NO_LIMIT))

    def _acting(
        self, agent: Agent, blueprint: Blueprint, env: HostEnv, post: int, number: int
    ) -> Callable[[], object]:
        training, advised = agent.training, isinstance(agent.teacher, Advised)
        count = len(np.array_split(range(training.envs), self._plan.actors)[post])
        own = None if self._plan.servers else blueprint
        return partial(Acting, env, count, advised, training.round, own, number)

    def _actors(self, build: Callable[[int, int], Callable[[], object]], reports: Reports) -> Crew:
        name, hire = "an actor", self._nodes.hire(self._config.cluster.actor_cpus)
        return Crew(name, hire, lambda *place: on_device(name, 0, build(*place)), self._plan.actors, reports)

    def _servers(self, blueprint: Blueprint, reports: Reports) -> Crew:
        name, gpus = "an inference server", self._plan.server_gpus if self._plan.servers else 0

        def build(post: int, number: int) -> Callable[[], object]:
            return on_device(name, gpus, partial(Serving, blueprint, number))

        return Crew(name, self._nodes.hire(1, gpus), build, self._plan.servers, reports)

"""How many workers of each kind a run gets, and what each reserves."""

from typing import NamedTuple

from jigwork.core.config import RunConfig
from jigwork.core.contracts import Env, HostEnv
from jigwork.core.errors import InputError
from jigwork.core.pool_config import PoolConfig
from jigwork.training.host.simulators import LANES_A_PROCESS

CPUS_AN_ACTOR = 32
"""With a slow reward, one CPU in so many goes to actors, which are seldom what is waited for."""


class Plan(NamedTuple):
    actors: int = 0
    servers: int = 0
    server_gpus: float = 0
    reward_workers: int = 0
    learner_gpus: float = 0


def make_plan(config: RunConfig, env: Env, cpus: float, gpus: float) -> Plan:
    """For a cluster with so much free."""
    wanted = config.cluster
    learner_gpus = float(gpus >= 1) if wanted.learner_gpus is None else wanted.learner_gpus
    if not isinstance(env, HostEnv):
        return Plan(learner_gpus=learner_gpus)
    is_evolving = config.learner_config.build().consumes == "returns"
    # Members of a generation share no weights, and its update is too small to need a worker.
    servers, learner_cpus = (0, 0.0) if is_evolving else (wanted.servers, wanted.learner_cpus)
    lanes = config.learner_config.population if is_evolving else config.training.envs
    if wanted.actors and wanted.actors > lanes:
        mend = f"{config.learner}.population" if is_evolving else "training.envs"
        raise InputError(f"cluster.actors: {wanted.actors} cannot share {lanes} environments; raise {mend}")
    cpus -= learner_cpus + servers
    room = cpus / (wanted.actor_cpus or 1) / (CPUS_AN_ACTOR if env.slow_reward else 1)
    # An environment with lanes shares them among a node's cores by itself.
    room = 1 if env.lanes else room
    actors = wanted.actors or max(1, servers, min(int(room), lanes // LANES_A_PROCESS))
    actors = min(actors, lanes)
    if servers > actors:
        raise InputError(f"cluster.servers: {servers} are too many for {actors} actors; give fewer")
    server_gpus = wanted.server_gpus
    if server_gpus is None:
        server_gpus = float(gpus - learner_gpus >= max(servers, 1))
    workers = pool_workers(config.pool, cpus - actors * wanted.actor_cpus)
    return Plan(actors, servers, server_gpus, workers if env.slow_reward else 0, learner_gpus)


def pool_workers(pool: PoolConfig, cpus: float) -> int:
    """As many as are asked for, or else as fit in `cpus`."""
    return max(1, int(cpus / (pool.cpus or 1))) if pool.workers is None else pool.workers

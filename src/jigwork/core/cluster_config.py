"""The settings of training on a Ray cluster."""

from typing import Annotated

from pydantic import AfterValidator

from jigwork.core.settings import Count, NonNegative, Whole, settings


def _reservable(amount: float) -> float:
    if amount > 1 and amount % 1:
        raise ValueError(f"must be 0 to 1, or a whole number (it is {amount:g})")
    return amount


Share = Annotated[NonNegative, AfterValidator(_reservable)]


@settings
class ClusterConfig:
    """Who does the work with --ray. Without it, these are ignored."""

    actors: Count | None = None
    """That training.envs are shared among; by default as many as the free CPUs allow, with four envs each."""
    actor_cpus: Share = 1.0
    """That each actor reserves. It steps its environments in as many processes."""
    learner_cpus: Share = 1.0
    """That the learner reserves."""
    learner_gpus: Share | None = None
    """By default one, if the cluster has one free."""
    servers: Whole = 0
    """That choose the actions of many actors in one batch. With 0, each actor chooses its own."""
    server_gpus: Share | None = None
    """For each server; by default one, if the learner leaves enough."""
    staleness: Count = 4
    """Versions by which an actor's weights may trail the learner's when it hands in a round."""

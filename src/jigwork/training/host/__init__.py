"""Gymnasium environments: stepped in processes of their own, and learned from here."""

from jigwork.core.contracts import HostEnv


def open_lanes(env: HostEnv, count: int) -> object:
    """What an environment's process holds. It stands here so that naming it imports no library."""
    from jigwork.training.host.lanes import make_lanes

    return make_lanes(env, count)

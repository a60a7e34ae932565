"""The processes that hold a host environment, as one batch. Nothing here imports JAX or Gymnasium."""

import weakref
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from jigwork.core.contracts import HostEnv
from jigwork.core.pool_config import PoolConfig
from jigwork.core.spaces import Spaces
from jigwork.pool.worker import Worker
from jigwork.training.host import open_lanes
from jigwork.training.host.sheet import METRICS, shown_fields, tick_type

LANES_A_PROCESS = 4
"""With fewer, talking to another process costs more than it saves, unless the environment is slow."""


class Tick(NamedTuple):
    records: np.ndarray
    """See `sheet.tick_type`."""
    observation: dict[str, np.ndarray]
    jobs: dict[int, list[Any]]

    def metrics(self, lane: int) -> dict[str, Any]:
        """Those of the lane's episode. If it has not ended, they are NaN."""
        if METRICS not in (self.records.dtype.names or ()):
            return {}
        own, factor = self.records[METRICS][lane], 1.0 if self.records["ended"][lane] else np.nan
        return {name: own[name] * factor for name in own.dtype.names}


def ask_spaces(env: HostEnv, rewards: int = 0) -> HostEnv:
    """`env` with its spaces. The process that gave them is kept for its first `Simulators`.

    `rewards` is their number, unless the environment has a `reward_space`.
    """
    worker = _hire(env, 1)
    try:
        asked = replace(env, spaces=worker.call("describe", rewards or 1), spare=[worker])
    except BaseException:
        worker.close()
        raise
    weakref.finalize(asked, _dismiss, asked.spare)
    return asked


class Simulators:
    """`count` environments, or as many as a `VectorEnv` has whose maker takes no count."""

    def __init__(self, env: HostEnv, count: int, advised: bool = False) -> None:
        assert env.spaces
        self.spaces: Spaces = env.spaces
        self._type = tick_type(self.spaces, advised, env)
        self._shown = list(shown_fields(self.spaces, advised, env.truth))
        processes = env.processes or min(PoolConfig().worker_count() - 1, count // LANES_A_PROCESS)
        processes = 1 if env.lanes else processes
        shares = [len(part) for part in np.array_split(range(count), max(1, min(processes, count)))]
        self._workers = [env.spare.pop() if env.spare and not env.lanes else _hire(env, shares[0])]
        try:
            first, self.max_steps, is_divisible = self._workers[0].call(
                "open", self.spaces, shares[0], advised
            )
            shares = [first, *(shares[1:] if is_divisible else [])]
            self._workers += [_hire(env, share) for share in shares[1:]]
            for worker, share in zip(self._workers[1:], shares[1:], strict=True):
                worker.send("open", self.spaces, share, advised)
            for worker in self._workers[1:]:
                worker.receive()
        except BaseException:
            self.close()
            raise
        ends = np.cumsum(shares).tolist()
        self._parts = [slice(end - share, end) for end, share in zip(ends, shares, strict=True)]
        self.lanes: int = ends[-1]

    def reset(self, seeds: list[int], playing: np.ndarray | None = None) -> Tick:
        """Given `playing`, only the first episode of those lanes is wanted."""
        for worker, part in zip(self._workers, self._parts, strict=True):
            worker.send("reset", seeds[part], None if playing is None else playing[part])
        return self._receive()

    def step(self, actions: np.ndarray, resets: bool = True) -> Tick:
        """Unless it `resets`, a lane need not go on after its episode."""
        actions = np.asarray(actions, self.spaces.action.dtype)
        for worker, part in zip(self._workers, self._parts, strict=True):
            worker.send("step", actions[part].tobytes(), resets)
        return self._receive()

    def close(self) -> None:
        _dismiss(self._workers)

    def _receive(self) -> Tick:
        replies = [worker.receive() for worker in self._workers]
        records = np.frombuffer(b"".join(content for content, _ in replies), self._type)
        each = zip(self._parts, replies, strict=True)
        jobs = {part.start + lane: contents for part, (_, own) in each for lane, contents in own.items()}
        return Tick(records, {name: records[name] for name in self._shown}, jobs)


def _hire(env: HostEnv, count: int) -> Worker:
    return Worker(env.name, partial(open_lanes, env.portable(), count), env.timeout)


def _dismiss(workers: list[Worker]) -> None:
    while workers:
        workers.pop().close()

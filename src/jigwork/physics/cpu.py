"""The driver for CPU threads. Each takes whole worlds, or all share one if it is large and alone."""

import ctypes
import os
import time
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any
from weakref import WeakKeyDictionary

import numba
import numba.extending
import numpy as np
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function

from jigwork.physics.engine.layout import Geometry, Robots, State
from jigwork.physics.engine.patches import BOARD
from jigwork.physics.engine.step import advance
from jigwork.physics.engine.team import Team, kernel, versioned

intrinsic: Any = numba.extending.intrinsic
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "_nrt": False,
    "forceinline": True,
}
TEAM_BODIES = 48
"""A world with fewer is stepped sooner by one thread than by several that wait for each other."""
_NAP = ctypes.CFUNCTYPE(None)(lambda: time.sleep(0))
_ARRIVED, _NAP_ADDRESS, _NEXT_WORLD = 0, 8, 16
"""Places in the gate, a cache line apart."""
_SPINS = 20_000


@intrinsic
def _add(_: Any, array: Any, index: Any, amount: Any) -> Any:
    """Atomically; returns what was there."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [values[1]]), values[2], "seq_cst")

    return numba.int64(array, numba.int64, numba.int64), generate


@intrinsic
def _call(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.call(builder.inttoptr(values[0], ir.FunctionType(ir.VoidType(), []).as_pointer()), [])

    return numba.void(numba.int64), generate


@intrinsic
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), ir.IntType(8).as_pointer())
        hints = [ir.IntType(32)(hint) for hint in (0, 3, 1)]  # to read, to keep, of data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(hint.type for hint in hints)])
        builder.call(get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *hints])

    return numba.void(array, numba.int64), generate


@kernel
def _meet(gate: Any, lanes: int) -> None:
    if lanes > 1:
        all_here, spins = (_add(gate, _ARRIVED, 1) // lanes + 1) * lanes, 0
        while _add(gate, _ARRIVED, 0) < all_here:
            spins += 1
            if spins > _SPINS:  # the lane that is awaited may need this core
                _call(gate[_NAP_ADDRESS])


@kernel
def _alone() -> None:
    """A crew is one thread."""


@kernel
def _lower(board: Any, index: int, key: int) -> None:
    board[index] = key


@numba.njit(cache=True, nogil=True, **_OPTIONS)
@versioned
def _run(
    state: State,
    robots: Robots | None,
    geometry: Geometry,
    steps: int,
    lane: int,
    lanes: int,
    board: Any,
    gate: Any,
) -> None:
    team = Team(lane, lanes, 1, board, gate, _meet, _alone, _lower, _prefetch)
    world = -1
    while True:
        world = world + 1 if lanes > 1 else _add(gate, _NEXT_WORLD, 1)
        if world >= len(state.worlds):
            return
        advance(state, robots, geometry, world, steps, team)


def _when(ready: Future[bool], work: Callable[[int], None], thread: int) -> None:
    ready.result()
    work(thread)


class CpuDriver:
    """Its arrays are NumPy's."""

    def __init__(self, threads: int | None, worlds: int, bodies: int) -> None:
        threads = threads or vars(numba.config)["NUMBA_NUM_THREADS"]
        self._lanes = threads if worlds < threads and bodies >= TEAM_BODIES else 1
        self._threads = max(self._lanes, min(threads, worlds))
        self._boards = [np.zeros(BOARD, np.int64) for _ in range(self._threads)]

    def to_device(self, array: np.ndarray) -> np.ndarray:
        return array

    def read(self, array: np.ndarray) -> np.ndarray:
        return array

    def write(self, array: np.ndarray, values: np.ndarray) -> None:
        if array is not values:
            array[...] = values

    def run(self, state: State, robots: Robots | None, geometry: Geometry, steps: int) -> None:
        gate = np.zeros(_NEXT_WORLD + 1, np.int64)
        gate[_NAP_ADDRESS] = ctypes.cast(_NAP, ctypes.c_void_p).value or 0

        def work(thread: int) -> None:
            _run(
                state, robots, geometry, steps, thread % self._lanes, self._lanes, self._boards[thread], gate
            )

        if self._threads == 1:
            work(0)
            return
        # After Ctrl-C, either no thread has begun or all are waited for: a lane without its team would spin.
        all_here: Future[bool] = Future()
        jobs, shares = [], self._lanes == 1
        try:
            for thread in range(shares, self._threads):
                jobs.append(self._pool().submit(_when, all_here, work, thread))
            all_here.set_result(True)
            if shares:
                work(0)
            futures.wait(jobs)
        finally:
            all_here.cancel()
            futures.wait(jobs)
        for job in jobs:
            job.result()

    def _pool(self) -> ThreadPoolExecutor:
        """Starting threads takes as long as a step. A copy of this driver or a forked child has none."""
        pools = _POOLS.setdefault(self, {})
        if os.getpid() not in pools:
            pools[os.getpid()] = ThreadPoolExecutor(self._threads, "jigwork-physics")
        return pools[os.getpid()]


_POOLS: WeakKeyDictionary[CpuDriver, dict[int, ThreadPoolExecutor]] = WeakKeyDictionary()

"""The driver for CUDA: a block for each world, and a warp for each pair."""

import warnings
from typing import Any

import numba
import numba.cuda
import numpy as np

from jigwork.core.errors import InputError
from jigwork.physics.engine.layout import Geometry, Robots, State
from jigwork.physics.engine.patches import BOARD
from jigwork.physics.engine.step import advance
from jigwork.physics.engine.team import Team, kernel, versioned
from jigwork.physics.engine.vectors import whole

cuda: Any = numba.cuda
SIMULATED = bool(vars(numba.config)["ENABLE_CUDASIM"])
WIDTH = 2 if SIMULATED else 32
"""In Numba's simulator each lane is a Python thread."""
MOST_CREWS = 1 if SIMULATED else 8


@kernel
def _meet(gate: int, lanes: int) -> None:
    cuda.syncthreads()


@kernel
def _meet_crew() -> None:
    if not SIMULATED:
        cuda.syncwarp(0xFFFFFFFF)
    elif WIDTH > 1:  # it has no warps, so it takes one crew of several lanes, or several of one
        cuda.syncthreads()


@kernel
def _lower(board: Any, index: int, key: int) -> None:
    cuda.atomic.min(board, index, key)


@kernel
def _fetch(array: Any, index: int) -> None:
    """Other warps run while one waits."""


@kernel
def _block(state: State, robots: Robots | None, geometry: Geometry, steps: int) -> None:
    lane, lanes, boards = whole(cuda.threadIdx.x), whole(cuda.blockDim.x), cuda.shared.array(0, numba.int64)
    board = boards[lane // WIDTH * BOARD : (lane // WIDTH + 1) * BOARD]
    team = Team(lane, lanes, WIDTH, board, 0, _meet, _meet_crew, _lower, _fetch)
    advance(state, robots, geometry, whole(cuda.blockIdx.x), steps, team)


@cuda.jit(cache=True)
@versioned
def _run_robots(state: State, robots: Robots, geometry: Geometry, steps: int) -> None:
    _block(state, robots, geometry, steps)


@cuda.jit(cache=True)
@versioned
def _run(state: State, geometry: Geometry, steps: int) -> None:
    """A launch cannot pass None."""
    _block(state, None, geometry, steps)


class CudaDriver:
    """Its arrays have `__cuda_array_interface__`."""

    def __init__(self, worlds: int, bodies: int) -> None:
        if not cuda.is_available():
            raise InputError(
                "device: no CUDA GPU can be used. With an NVIDIA driver installed, "
                'run in a clone of jigwork: pip install ".[cuda]"'
            )
        crews = min(max(bodies // 2, 1), MOST_CREWS)
        self._launch = worlds, WIDTH * crews, 0, crews * BOARD * np.dtype(np.int64).itemsize

    def to_device(self, array: np.ndarray) -> Any:
        return cuda.to_device(array)

    def read(self, array: Any) -> np.ndarray:
        return array.copy_to_host()

    def write(self, array: Any, values: np.ndarray) -> None:
        array.copy_to_device(values)

    def run(self, state: State, robots: Robots | None, geometry: Geometry, steps: int) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message=".*Grid size")
            if robots is None:
                _run[self._launch](state, geometry, steps)
            else:
                _run_robots[self._launch](state, robots, geometry, steps)

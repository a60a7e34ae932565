"""How nearly training keeps 32 reward workers busy, on this machine and on Ray."""

import json
import sys
import tempfile
import time
import uuid
from typing import Any

import gymnasium
import numpy as np

from benchmarks import network
from benchmarks.harness import Row, measure

WORKERS, REWARD_SECONDS = 32, 1.0
WARM_STEPS, TIMED_STEPS = 256, 1280


class Asking(gymnasium.Env):
    """Each step asks for a slow reward that no other does."""

    observation_space = gymnasium.spaces.Box(-1, 1, (4,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, ...]:
        super().reset(seed=seed)
        self._left = 20
        return self._observe(), {}

    def step(self, action: int) -> tuple[Any, ...]:
        self._left -= 1
        return self._observe(), 0.0, not self._left, False, {"reward_jobs": [(uuid.uuid4().hex, int(action))]}

    def _observe(self) -> np.ndarray:
        return self.np_random.uniform(-1, 1, 4).astype(np.float32)


def sleep(content: tuple[str, int]) -> float:
    time.sleep(REWARD_SECONDS)
    return content[1]


def _train(ray: str | None) -> dict[str, float]:
    """Rewards a second, and the seconds before the first update."""
    import jigwork

    def watch(row: dict[str, Any], _: object) -> bool:
        marks.append((time.monotonic(), row["step"], row["pool/evaluated"]))
        return row["step"] >= WARM_STEPS + TIMED_STEPS

    marks: list[tuple[float, int, int]] = []
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        jigwork.train(
            "gym:benchmarks.pool:Asking",
            {"slow_reward": {"measure": "benchmarks.pool:sleep"}},
            training={"envs": 8, "round": 8},
            pool={"workers": WORKERS},
            ray=ray,
            out=folder,
            watcher=watch,
            quiet=True,
        )
    seconds, learned, evaluated = np.subtract(marks[-1], next(m for m in marks if m[1] >= WARM_STEPS))
    # The lower, so that neither a store of scored steps nor unused results can flatter it.
    return {"rate": min(learned, evaluated) / seconds, "start": marks[0][0] - began}


def overlap() -> Row:
    if missing := network.what_is_missing():
        raise SystemExit(f"pool.overlap starts Ray in a network of its own, and {missing}")
    sides = {"locally": measure("pool"), "on Ray": measure("pool", "local", isolated=True)}
    ours, ideal = min(side["rate"] for side in sides.values()), WORKERS / REWARD_SECONDS
    note = "; ".join(
        f"{name} {side['rate']:.1f}, first update after {side['start']:.0f} s" for name, side in sides.items()
    )
    return Row(ours, ideal, "the ideal", "rewards learned from a second", ours / ideal, note)


BENCHMARKS = {"pool.overlap": overlap}

if __name__ == "__main__":
    address = sys.argv[1] if sys.argv[1:] else None
    if address and not network.is_isolated():
        raise SystemExit("this starts Ray; run: python -m benchmarks pool.overlap")
    print(json.dumps(_train(address)))

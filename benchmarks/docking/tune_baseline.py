"""Tunes a baseline by the cross-entropy method: `python -m benchmarks.docking.tune_baseline NAME`.

The score is success, less 1% for each second to dock, on episodes that `eval` never draws. `nav2_legs` is
tuned on the hard scenario. No gain lets `nav2` undo a biased detector, so it is tuned on the standard one.
"""

import argparse

import equinox as eqx
import jax.numpy as jnp
import numpy as np

from jigwork.tasks.docking import DockingConfig, Rig
from jigwork.tasks.docking.baseline import TUNED, Gains, baselines
from jigwork.training.episodes import run_episodes
from jigwork.training.keys import stream_key

POPULATION, ELITE, EPISODES = 16, 4, 192


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=TUNED)
    parser.add_argument("--rig", type=Rig.load, default=DockingConfig().rig)
    parser.add_argument("--generations", type=int, default=12)
    options = parser.parse_args()
    config = DockingConfig(rig=options.rig, scenario="standard" if options.name == "nav2" else "hard")
    env, controller = baselines(config)[options.name]

    def judge(logs: np.ndarray, seed: int) -> tuple[float, float]:
        tried = eqx.tree_at(lambda c: c.gains, controller, Gains(*map(jnp.float32, np.exp(logs))))
        episodes = run_episodes(env, tried, stream_key("tuning", seed), EPISODES)
        return episodes["success"].mean(), np.nanmean(np.append(episodes["seconds"], 60))

    random, mean = np.random.default_rng(0), np.log(TUNED[options.name])
    spread = np.full(len(mean), 0.35)
    for generation in range(options.generations):
        tried = np.vstack([mean, random.normal(mean, spread, (POPULATION - 1, len(mean)))])
        success, seconds = np.array([judge(logs, generation) for logs in tried]).T
        print(f"{success[0]:.3f} in {seconds[0]:.2f} s:", Gains(*np.exp(mean).round(3).tolist()), flush=True)
        elite = tried[np.argsort(seconds / 100 - success)[:ELITE]]
        mean, spread = elite.mean(axis=0), 0.7 * spread + 0.3 * elite.std(axis=0)
    print(Gains(*np.exp(mean).round(3).tolist()))


if __name__ == "__main__":
    main()

"""`jigwork.train` with its defaults, until it wins the race."""

import sys
import tempfile

import numpy as np

from benchmarks.docking.goal import EPISODES, TARGET
from benchmarks.race import Race
from jigwork import train
from jigwork.learn.policy import Policy
from jigwork.tasks.docking import DockingConfig
from jigwork.tasks.docking.env import DockingEnv
from jigwork.training.episodes import run_episodes
from jigwork.training.history import Row
from jigwork.training.keys import stream_key


def main(seed: str) -> None:
    hard, race = DockingEnv(DockingConfig(scenario="hard")), Race(TARGET)

    def judge(row: Row, policy: Policy) -> bool:
        with race.paused():
            episodes = run_episodes(hard, policy, stream_key("evaluation", 0), EPISODES)
            race.record(row["step"], float(np.mean(episodes["success"])))
        race.log()
        return race.is_won

    with tempfile.TemporaryDirectory() as folder:
        train("docking", seed=int(seed), out=folder, watcher=judge, quiet=True)
    race.print()


if __name__ == "__main__":
    main(*sys.argv[1:])

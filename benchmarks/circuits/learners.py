"""The DQN's front beside annealing's, for an adder on sky130.

A step is one evaluation for the DQN and for annealing over its actions, and both have their best graphs
sized at the same rate. Every front is measured against the same classics: the best that any of the runs made.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import jigwork
from benchmarks.circuits.samples import libraries
from jigwork.core.runs import Run
from jigwork.learn.designs import load_designs
from jigwork.tasks.circuits import CircuitsConfig, graphs
from jigwork.tasks.circuits.designs import Design, pareto, restore
from jigwork.tasks.circuits.env import STEPS_A_COLUMN
from jigwork.tasks.circuits.evaluators import make_evaluator
from jigwork.tasks.circuits.judging import credited, savings
from jigwork.tasks.circuits.problem import Problem
from jigwork.training.history import read_history

ENDLESS = 10**9


def compare(width: int, folder: Path, steps: int | None) -> dict[str, float]:
    """The mean share of area that each front saves, and the DQN's evaluations and seconds."""
    config = CircuitsConfig(width=width, liberty=libraries()["sky130"])
    problem, fronts, classics = Problem.of(config), {}, list[Design]()
    evaluator, train = make_evaluator(config, problem), partial(jigwork.train, "circuits", config, quiet=True)
    # So that no run is charged for compiling the synthesis.
    evaluator.design(graphs.ripple(width), 0.5, "")

    def timed(name: str, work: Callable[[], Run]) -> tuple[Run, float]:
        start = time.monotonic()
        run = work()
        seconds, saved = time.monotonic() - start, load_designs(run)[0]
        fronts[name] = restore(saved, "front", problem.library)
        classics.extend(restore(saved, "classics", problem.library))
        return run, seconds

    dqn, seconds = timed("dqn", partial(train, learner="dqn", steps=steps, out=folder / "dqn"))
    # The graphs that validation meets join the front too, so its steps count.
    validations = sum("validation/return" in row for row in read_history(dqn))
    evaluations = (
        dqn.config.budget + validations * dqn.config.training.validation_episodes * STEPS_A_COLUMN * width
    )
    anneal = partial(train, learner="anneal", steps=ENDLESS)
    walking = partial(anneal, learner_config={"moves": "actions"})
    walk, spent = timed("equal_evaluations", partial(walking, steps=evaluations, out=folder / "walk"))
    if spent < seconds:
        timed(
            "equal_time",
            partial(jigwork.resume, walk, steps=ENDLESS, minutes=(seconds - spent) / 60, quiet=True),
        )
    else:
        timed("equal_time", partial(walking, minutes=seconds / 60, out=folder / "shorter"))
    timed("default", partial(anneal, minutes=seconds / 60, out=folder / "default"))
    rival = pareto(evaluator.judge(credited(classics, [d for front in fronts.values() for d in front])))
    saved = {name: savings(pareto(evaluator.judge(front)), rival).mean for name, front in fronts.items()}
    return saved | {"evaluations": evaluations, "seconds": seconds}


if __name__ == "__main__":
    width, *steps = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(compare(width, Path(folder), *(steps or [None]))))

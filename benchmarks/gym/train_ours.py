"""`jigwork.train` with its defaults, until it wins the race: `train_ours GOAL SEED`."""

import sys
import tempfile
from functools import partial

import equinox as eqx
import jax
from jaxtyping import Array, Shaped

from benchmarks.gym.goals import GOALS
from benchmarks.gym.judge import Judge
from jigwork import train
from jigwork.learn.policy import Policy
from jigwork.training.history import Row


@eqx.filter_jit
def act(policy: Policy, observations: Shaped[Array, "batch ..."]) -> Shaped[Array, "batch ..."]:
    return jax.vmap(lambda observation: policy(policy.start(), observation)[1])(observations)


def main(goal: str, seed: str) -> None:
    judge = Judge(GOALS[goal])

    def watcher(row: Row, policy: Policy) -> bool:
        return judge.is_due and judge(row["step"], partial(act, policy))

    with tempfile.TemporaryDirectory() as folder:
        train(f"gym:{GOALS[goal].env_id}", seed=int(seed), out=folder, watcher=watcher, quiet=True)
    judge.race.print()


if __name__ == "__main__":
    main(*sys.argv[1:])

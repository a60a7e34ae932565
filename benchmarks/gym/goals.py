"""What is raced for on each environment."""

from typing import NamedTuple


class Goal(NamedTuple):
    """`target` is a mean return; a time is the median over `seeds`."""

    env_id: str
    target: float
    seeds: tuple[int, ...] = (0, 1, 2)


GOALS = {
    "cartpole": Goal("CartPole-v1", 475),
    "pendulum": Goal("Pendulum-v1", -200),
    "lunarlander": Goal("LunarLander-v3", 200),
    "halfcheetah": Goal("HalfCheetah-v5", 4000, seeds=(0,)),
}

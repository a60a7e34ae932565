"""Docking with a Birth, a Death and a Reward of your own: `python examples/custom_parts.py [STEPS]`."""

import sys

import jax.numpy as jnp
from jax import Array

import jigwork
from jigwork.tasks.docking import DockingConfig, parts
from jigwork.tasks.docking.config import Parts


def slippery_birth(key: Array, config: DockingConfig) -> parts.Scene:
    """The usual scenes, on a floor that loses twice as much speed."""
    scene = parts.birth(key, config)
    return scene._replace(flaws=scene.flaws._replace(slip=2 * scene.flaws.slip))


def aisle_death(move: parts.Move, config: DockingConfig) -> Array:
    """The aisle is 3 m wide."""
    return parts.death(move, config) | (jnp.abs(move.after[1]) > 1.5)


def gentle_reward(move: parts.Move, verdict: parts.Verdict, config: DockingConfig) -> Array:
    """Discourage more than 0.25 m/s in the last metre."""
    speeding = jnp.maximum(move.twist[0] - 0.25, 0) * (move.after[0] > -1)
    return parts.reward(move, verdict, config) - 5 * speeding


if __name__ == "__main__":
    config = DockingConfig(parts=Parts(birth=slippery_birth, death=aisle_death, reward=gentle_reward))
    run = jigwork.train("docking", config, steps=int(sys.argv[1]) if sys.argv[1:] else None)
    print(jigwork.evaluate(run, episodes=200).summary()["policy"])

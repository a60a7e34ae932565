"""A task with a dotted name, a host environment that jigwork sizes, and a teacher that is too slow."""

from functools import cached_property, partial

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from reaching_env import SPEED, Reaching

from jigwork.core.contracts import RETURN, Contender, HostEnv, Metric, Section, Sizes, Task
from jigwork.core.settings import Count, Positive, settings
from jigwork.core.spaces import Space, Spaces
from jigwork.learn.space_task import Rule
from jigwork.report.sections import video

NAME, OFFSET = "point.reach", "observation.offset"
ENTRY = {NAME: "reaching_task:ReachingTask"}
SPACES = Spaces({OFFSET: Space((2,))}, Space((2,), (-1.0,), (1.0,)))
METRICS = {"success": (), "seconds": (), "once": (), "start": (2,)}


@settings
class ReachingConfig:
    lanes: Count = 24
    pace: Positive = 0.3


class ReachingEncoder(eqx.Module):
    sizes = Sizes(features=3, truth=0, action=2)

    def start(self):
        return {"steps": jnp.int32(0), "offset": jnp.zeros(2)}

    def remember(self, memory, observation):
        assert list(observation) == [OFFSET], "a policy is shown its own fields alone"
        return {"steps": memory["steps"] + 1, "offset": observation[OFFSET]}

    def features(self, memory):
        return memory["offset"], memory["steps"]

    def command(self, memory, features, action):
        return memory, jnp.clip(action, -1, 1)

    def label(self, command):
        return command


class ReachingTask(Task):
    config_type = ReachingConfig
    learner, episodes = "recipe", 48
    metrics = (Metric("success", "it arrived", is_rate=True), Metric("seconds", "until it did"), RETURN)

    def env(self, training=False):
        if not training:
            return self._judged
        return HostEnv(NAME, partial(Reaching, truth=True), spaces=SPACES, lanes=1, metrics=METRICS, truth=2)

    @cached_property
    def _judged(self):
        return HostEnv(NAME, Reaching, spaces=SPACES, lanes=self.config.lanes, metrics=METRICS)

    def encoder(self, key):
        return ReachingEncoder()

    def example_observation(self):
        return {OFFSET: np.zeros(2, np.float32)}

    def baselines(self):
        return {"slow": Contender(self.env(), self._steering(OFFSET))}

    def teacher(self):
        return self._steering("truth")

    def _steering(self, key):
        return Rule(lambda seen: jnp.clip(seen[key] / SPEED, -self.config.pace, self.config.pace))

    def defaults(self, learner):
        training = {
            "steps": 12_000,
            "envs": 32,
            "round": 8,
            "validate_every": 10**6,
            "validation_episodes": 48,
        }
        recipe = {
            "stages": ["clone", "ppo"],
            "layers": [16],
            "clone": {
                "share": 1,
                "reuse": 16.0,
                "batch_size": 64,
                "learning_rate": 0.01,
                "replay_size": 4096,
            },
            "ppo": {"share": 3, "rollout": 256, "batch_size": 64, "learning_rate": 3e-3, "discount": 0.9}
            | {"deviation": 0.2, "critic_share": 0.2, "critic_layers": [16]},
        }
        return {"training": training} | ({"recipe": recipe} if learner == "recipe" else {})

    def sections(self, trials):
        return [Section("Film", "Of nothing.", video(b"film"))]

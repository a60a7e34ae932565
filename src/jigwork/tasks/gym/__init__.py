"""Any Gymnasium environment as a task: `gym:ID`, or `gym:module:factory`."""

from jigwork.tasks.gym.config import GymConfig, SlowRewardConfig

__all__ = ["GymConfig", "SlowRewardConfig"]

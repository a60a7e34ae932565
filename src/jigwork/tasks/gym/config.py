"""The settings of a Gymnasium task."""

import json
from dataclasses import field
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from jigwork.core.registry import function_name
from jigwork.core.settings import Count, File, Positive, Real, settings

Function = Annotated[str | None, BeforeValidator(function_name)]


def _storable(options: dict[str, Any]) -> dict[str, Any]:
    def check(value: Any) -> None:
        if not isinstance(value, str | int | float | list | dict):
            raise ValueError(
                f"must be text, numbers, lists and tables, to be kept with the run; not {value!r:.60}"
            )
        for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            check(part)

    plain = json.loads(json.dumps(options, default=check))
    check(plain)
    return plain


Options = Annotated[dict[str, Any], AfterValidator(_storable)]


@settings
class SlowRewardConfig:
    """A reward that the pool works out, from the list of contents in a step's info["reward_jobs"]."""

    measure: Function = None
    """module:function, from one content to a number or several."""
    derive: Function = None
    """module:function, from the list of a step's results to its slow reward; by default their sum."""
    version: str = ""
    """Change it when something that `measure` calls has changed. An edit of its own file is noticed."""


@settings
class GymConfig:
    """A Gymnasium environment."""

    options: Options = field(default_factory=dict)
    """Keyword arguments for the environment."""
    heuristic: Function = None
    """module:function, from an observation (and its mask, if any) to an action: a baseline, and a teacher."""
    demonstrations: File | None = None
    """Recorded steps to clone: an .npz file with the arrays observation and action."""
    reward_weights: tuple[Real, ...] = ()
    """One for each of several rewards; by default all are 1."""
    slow_reward: SlowRewardConfig = field(default_factory=SlowRewardConfig)
    max_steps: Count = 30_000
    """Where an episode is cut off, unless the environment is registered with a limit."""
    timeout: Positive = 60.0
    """Seconds that one step of all the environments in a process may take."""
    processes: Count | None = None
    """That the environments are shared among. By default all the cores but one, for four or more each."""

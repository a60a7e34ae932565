"""Whom behaviour cloning copies."""

from jigwork.core.config import RunConfig
from jigwork.core.contracts import Controller, Task
from jigwork.core.errors import InputError
from jigwork.core.runs import Run
from jigwork.learn.policy import load_policy


def find_teacher(config: RunConfig, task: Task) -> Controller:
    """The policy of the run that the learner's `teacher` names, or else the task's own teacher."""
    if config.learner_config.teacher is None:
        return task.teacher()
    run = Run.open(config.learner_config.teacher)
    if run.config.family != config.family or run.task().signature() != task.signature():
        raise InputError(
            f"{config.learner}.teacher: {run.name} is a run of {run.config.task}, whose observations or "
            f"actions are not those of {config.task}"
        )
    task.check_policy(run.config.task_config)
    return load_policy(run)

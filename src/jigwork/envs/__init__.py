"""Tasks as Gymnasium environments: importing this registers `docking` as
`jigwork/Docking-v0`, and every other installed task likewise.

Only their names are read. A task is imported when it is made, so a broken one breaks no other, and until
then no JAX is loaded.
"""

import re

import gymnasium

from jigwork.core import registry


def env_id(task: str) -> str:
    """Gymnasium's name for a task: `jigwork/HeatPump-v0` for `heat_pump` or `heat.pump`."""
    return f"jigwork/{''.join(word.capitalize() for word in re.split(r'[^a-zA-Z0-9]+', task))}-v0"


def _register() -> None:
    for task in registry.names("task"):
        # The environments of `gym` are Gymnasium's already.
        if task != "gym" and re.search("[a-zA-Z0-9]", task) and env_id(task) not in gymnasium.registry:
            gymnasium.register(
                env_id(task),
                entry_point="jigwork.envs.making:make_single",
                vector_entry_point="jigwork.envs.making:make_vector",
                kwargs={"task": task},
            )


_register()

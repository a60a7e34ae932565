"""The error for a world that cannot go on."""

from collections.abc import Sequence

import numpy as np

from jigwork.core.errors import JigworkError
from jigwork.physics.bodies import Body
from jigwork.physics.engine.layout import CROWDED, DIVERGED, RUNAWAY, SUNK
from jigwork.physics.engine.rigid import FASTEST

_CAUSES = {
    CROWDED: "too many contacts: more pairs of bodies are near than there is room for. Raise pairs_per_body",
    DIVERGED: f"{{a}} has diverged: its pose, velocity or load is not finite, or it exceeds {FASTEST:g} m/s",
    RUNAWAY: "{a} has diverged: one of its arrays is not finite, or its goal's quaternion is zero",
    SUNK: (
        "{a} has sunk so far into {b} that it could pass through. If they did not start that way and nothing "
        "kinematic forces them together, take a shorter step or more sweeps"
    ),
}


class WorldError(JigworkError):
    """The `worlds` named have stopped until they are reset. All others have taken their steps."""

    def __init__(self, message: str, worlds: tuple[int, ...] = ()) -> None:
        super().__init__(message)
        self.worlds = worlds


def raise_faults(records: np.ndarray, bodies: Sequence[Body]) -> None:
    """`records` are those of `layout.WORLD`."""
    stopped = np.flatnonzero(records["fault"] * (1 - records["paused"])).tolist()
    if not stopped:
        return
    world = records[stopped[0]]
    a, b = (
        f"robot {index - world.first_arm}"
        if world.fault == RUNAWAY
        else f"body {index - world.first_body} ({bodies[index].name or bodies[index].shape.name})"
        for index in world.culprits
    )
    cause = _CAUSES[world.fault].format(a=a, b=b)
    others = ", ".join(map(str, stopped[1:9])) + (", ..." if len(stopped) > 9 else "")
    message = f"world {stopped[0]}, at {world.ticks * world.substep:.4g} s: {cause}"
    raise WorldError(message + (f". Other worlds that stopped: {others}" if others else ""), tuple(stopped))

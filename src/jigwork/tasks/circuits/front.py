"""The points of a front that are worth having."""

from collections.abc import Sequence

from jigwork.tasks.circuits.designs import Design

STEP = 0.005
"""A slower design is kept if it saves this share of the area."""


def thinned(front: Sequence[Design], rivals: Sequence[Sequence[Design]] = ()) -> list[Design]:
    """Its two ends, a design at each `STEP` of area, and any that is needed to match a rival's design."""
    theirs, kept = [design for rival in rivals for design in rival], list(front[:1])
    for design, slower in zip(front[1:], [*front[2:], None], strict=False):
        area = kept[-1].area
        if (
            slower is None
            or design.area < area * (1 - STEP)
            or any(design.delay <= other.delay < slower.delay and other.area < area for other in theirs)
        ):
            kept.append(design)
    return kept

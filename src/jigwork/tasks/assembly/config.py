"""The settings of the assembly tasks."""

from typing import Annotated, Literal

from pydantic import Field

from jigwork.core.runs import BUILTIN
from jigwork.core.settings import File, NonNegative, Positive, settings

_SOME = Field(min_length=1)
Fit = Literal["loose", "tight"]
PoseError = Annotated[NonNegative, Field(le=0.01)]
RunName = Annotated[Annotated[str, Field(pattern=f"^{BUILTIN}")] | File, Field(union_mode="left_to_right")]
NutSize = Literal[4, 5, 6, 8, 10, 12, 14, 16, 20]


@settings
class AssemblyConfig:
    """What the three scenes share."""

    fits: Annotated[tuple[Fit, ...], _SOME] = ("loose", "tight")
    """The ends of the standards' tolerances that each episode draws from."""
    pose_error: PoseError = 0.001
    """The most that the fixture's observed position is off along each axis, in metres. Its observed yaw is
    off by up to a degree for each millimetre. The error holds for an episode."""
    force_noise: NonNegative = 0.05
    """The wrist sensor's standard deviation, in newtons. That of its torques is 0.02 m times this."""
    controller: Literal["impedance", "operational_space", "joint_ik", "joint_id"] = "impedance"
    """What follows the actions."""
    seconds: Annotated[Positive, Field(le=600)] | None = None
    """An episode's limit; by default the task's own."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where the physics runs."""
    recorded: File | None = None
    """For `eval`: a CSV file of forces and torques, to lay over the report's histograms."""


@settings
class NutConfig(AssemblyConfig):
    """A nut on the table, and a bolt that stands on its head."""

    sizes: Annotated[tuple[NutSize, ...], _SOME] = (16,)
    """That each episode draws from: 16 is M16."""
    pose_error: PoseError = 0.0
    """The most that the bolt's observed position is off along each axis, in metres, for a whole episode."""


@settings
class NutboltConfig(NutConfig):
    """Picking, placing and screwing, one after another."""

    skills: tuple[RunName, RunName, RunName] | None = None
    """The runs of pick, place and screw that it is cloned from; by default the builtin ones."""


@settings
class InsertConfig(AssemblyConfig):
    """A peg in the hand, and a block with its hole."""

    sizes: Annotated[tuple[Literal[4, 8, 12, 16], ...], _SOME] = (4, 8, 12, 16)
    """That each episode draws from, in millimetres."""
    shapes: Annotated[tuple[Literal["round", "rectangular"], ...], _SOME] = ("round", "rectangular")
    """That each episode draws from."""


@settings
class GearsConfig(AssemblyConfig):
    """A gear in the hand, and the two others on their shafts, each turned at random and free to turn."""

    gears: Annotated[tuple[Literal["small", "medium", "large"], ...], _SOME] = ("small", "medium", "large")
    """Which is in the hand; each episode draws one."""

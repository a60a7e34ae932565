"""The stages of an assembly, and the tasks as runs of them. Nothing heavy is imported."""

from typing import NamedTuple

PICK, PLACE, SCREW, INSERT, MESH = range(5)
RATE = 15
"""Actions a second."""
MOST_SHIFT, MOST_TILT, MOST_YAW, MOST_GRIP = 0.04, 0.15, 0.7, 50.0
ACTION_LIMITS = (MOST_SHIFT,) * 3 + (MOST_TILT, MOST_TILT, MOST_YAW, MOST_GRIP)
"""An action is the goal's offset from the tool, as a shift and a rotation vector, and each finger's force."""
OBSERVED = {
    "tool_pose": 7,
    "tool_velocity": 6,
    "gripper": 2,
    "wrist": 6,
    "part_pose": 7,
    "seat_pose": 7,
    "sizes": 5,
}
"""The fields of an observation, and their lengths."""
TRUTHS = 4
"""What is to be added to the observed seat: a shift in millimetres, and a yaw in degrees."""


class Skill(NamedTuple):
    name: str
    first: int
    last: int
    seconds: float
    success: str

    @property
    def spins(self) -> bool:
        """Whether the wrist's limit is removed."""
        return self.last == SCREW


_SCREWED = "the nut ends on the bolt, within one pitch of seated"
_SEATED = "the part comes within 0.5 mm of its seat"
SKILLS = {
    skill.name: skill
    for skill in (
        Skill("pick", PICK, PICK, 8.0, "the nut is held three of its heights above the table"),
        Skill("place", PLACE, PLACE, 8.0, "the nut is held at the bolt's tip, its keypoints within 0.8 mm"),
        Skill("screw", SCREW, SCREW, 80.0, _SCREWED),
        Skill("nutbolt", PICK, SCREW, 96.0, _SCREWED),
        Skill("insert", INSERT, INSERT, 10.0, _SEATED),
        Skill("gears", MESH, MESH, 15.0, _SEATED),
    )
}

"""The three scenes, as kits of parts on a table in front of a Panda. The table's top is z = 0."""

import math
from functools import cache
from typing import NamedTuple

from jigwork.parts import Part, Pose, gear, limits, part
from jigwork.parts.solids import MM, box, to_mesh
from jigwork.physics import Arm, Body, Shape
from jigwork.physics.controllers import Controller, Impedance, JointId, JointIk, OperationalSpace, Servo
from jigwork.physics.panda import panda
from jigwork.tasks.assembly.bearings import Sizes
from jigwork.tasks.assembly.config import AssemblyConfig, GearsConfig, InsertConfig, NutConfig

PART, FIXTURE, TABLE, OTHERS = range(4)
"""Rows of a world."""
FINGER = 7
HOME = (0.0, -0.2, 0.0, -2.2, 0.0, 2.0, math.pi / 4, 0.04)
TABLE_HEIGHT = 0.2
"""Above the robot's base. Lower down, the forearm stands upright and the wrist is all but singular."""
CONTROLLERS: dict[str, Controller] = {
    "impedance": Impedance(
        stiffness=(2000.0,) * 3 + (100.0, 100.0, 8.0), damping=(250.0,) * 3 + (13.0, 13.0, 2.0)
    ),
    "operational_space": OperationalSpace(stiffness=(250.0,) * 5 + (64.0,), damping=(32.0,) * 5 + (16.0,)),
    "joint_ik": JointIk(
        stiffness=(600.0,) * 4 + (200.0, 200.0, 8.0), damping=(75.0,) * 4 + (25.0, 25.0, 2.0)
    ),
    "joint_id": JointId(stiffness=(250.0,) * 6 + (64.0,), damping=(32.0,) * 6 + (16.0,)),
}
"""Each moves the tool at about 0.2 m/s, or 2.5 rad/s, for the largest action. Yaw is soft, lest each new
goal jolt a hand that spins."""
_FINGERTIP = 8.7 * MM
"""How far it reaches beyond the tool's frame."""
_FACTORY_FRICTION = 0.3
"""Of nuts, bolts and the table."""
_GEARS = ("small", "medium", "large")


class Kit(NamedTuple):
    """The part to be moved, its fixture, and the parts that are already seated on that."""

    part: Part
    fixture: Part
    seat: Pose
    sizes: Sizes
    others: tuple[Part, ...] = ()

    def bodies(self) -> list[Body]:
        fixed = self.fixture.body(kinematic=True), table()
        return [self.part.body(), *fixed, *(other.body() for other in self.others)]


@cache
def table() -> Body:
    mesh = to_mesh(box(600, 1000, -TABLE_HEIGHT / MM, 0).translate((500, 0, 0)))
    shape = Shape(mesh.vertices, mesh.faces, cell=8 * MM, name="table")
    return Body(shape, kinematic=True, friction=_FACTORY_FRICTION)


def robot(config: AssemblyConfig, spins: bool) -> Arm:
    """The fingers are driven by force, and damped so that the largest closes each at 0.1 m/s."""
    hand = panda().with_joint("panda_joint7", lower=-math.inf, upper=math.inf) if spins else panda()
    return Arm(
        hand,
        position=(0.0, 0.0, -TABLE_HEIGHT),
        joints=HOME,
        tool="panda_hand_tcp",
        controller=CONTROLLERS[config.controller],
        servo=Servo(stiffness=0.0, damping=1000.0),
    )


def _kit(moved: Part, sizes: Sizes, others: tuple[Part, ...] = (), like: Part | None = None) -> Kit:
    like = like or moved
    assert like.mate and like.seated
    return Kit(moved, part(like.mate), like.seated, sizes, others)


@cache
def nut_kit(size: int, fit: str) -> Kit:
    nut = part(f"nut_m{size}_{fit}")
    height, length = nut.dimensions["height"], part(f"bolt_m{size}_{fit}").dimensions["shank_length"]
    grip = _FINGERTIP + min(1.5 * MM, height / 5)
    kit = _kit(
        nut, Sizes(grip, nut.dimensions["width_across_flats"], height, length, nut.dimensions["pitch"])
    )
    part_, fixture = (each.made_of(friction=_FACTORY_FRICTION) for each in kit[:2])
    return kit._replace(part=part_, fixture=fixture)


def _peg_kit(shape: str, size: int, fit: str) -> Kit:
    peg, hole = (part(f"{shape}_{kind}_{size}mm_{fit}") for kind in ("peg", "hole"))
    width, length = peg.dimensions["diameter" if shape == "round" else "depth"], peg.dimensions["length"]
    return _kit(peg, Sizes(length - 15 * MM, width, length, hole.dimensions["hole_depth"], 0.0))


@cache
def _gear_kit(name: str, fit: str) -> Kit:
    """The fingers hold the hub. A stock gear's bore is at the loose end of ISO 286 D10."""
    stock, base = part(f"gear_{name}"), part("gear_base").dimensions
    figures = stock.dimensions
    moved = (
        stock if fit == "loose" else gear(round(figures["teeth"]), bore_diameter=limits(10 * MM, "D10")[0])
    )
    grip, travel = figures["face_width"] + _FINGERTIP + 1.5 * MM, base["height"] - base["plate_height"]
    sizes = Sizes(grip, moved.dimensions["hub_diameter"], figures["height"], travel, 0.0)
    return _kit(moved, sizes, tuple(part(f"gear_{other}") for other in _GEARS if other != name), stock)


def kits(config: AssemblyConfig) -> list[Kit]:
    """All that an episode may draw."""
    if isinstance(config, NutConfig):
        return [nut_kit(size, fit) for size in config.sizes for fit in config.fits]
    if isinstance(config, InsertConfig):
        return [
            _peg_kit(kind, size, fit)
            for kind in config.shapes
            for size in config.sizes
            for fit in config.fits
        ]
    assert isinstance(config, GearsConfig)
    return [_gear_kit(name, fit) for name in config.gears for fit in config.fits]

"""How an episode begins. The ranges of picking and placing are Factory's, but for `_REACH`."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from jigwork.parts import Part, Pose
from jigwork.parts.solids import MM
from jigwork.physics import Body
from jigwork.tasks.assembly.bearings import PLACED
from jigwork.tasks.assembly.scenes import Kit
from jigwork.tasks.assembly.skills import PICK, PLACE, SCREW, Skill

_FIXTURE, _NUT, _HAND_BY_NUT, _HAND_BY_BOLT = np.array(
    [(0.5, 0, 0), (0.5, 0.3, 0), (0.5, 0.2, 0.2), (0.5, 0, 0.2)]
)
"""The middles of their ranges."""
_REACH = 0.68
"""With the hand pointing down, a Panda gets little further from its axis."""
DOWN = Rotation.from_quat((1, 0, 0, 0))
_UP = np.eye(3)[2]
_OPEN = 0.08
_FUMBLED = 0.3
"""Of training's picks, those that begin with the fingers about to close on a nut at any angle."""
_PIECE, _PIECE_ON_THREAD = 5.0, 1.5
"""The seconds of a training episode, where the whole would take a minute."""


class Frame(NamedTuple):
    origin: np.ndarray
    turn: Rotation

    @staticmethod
    def at(pose: np.ndarray) -> "Frame":
        """Of one pose, or of rows of them."""
        return Frame(pose[..., :3], Rotation.from_quat(np.roll(pose[..., 3:], -1, axis=-1)))

    @staticmethod
    def of(placed: Pose | Body) -> "Frame":
        return Frame.at(np.array(placed.position + placed.orientation))

    def then(self, shift: np.ndarray | tuple[float, ...], turn: Rotation | None = None) -> "Frame":
        """A frame that is given in this one."""
        return Frame(self.origin + self.turn.apply(shift), self.turn if turn is None else self.turn * turn)

    @property
    def pose(self) -> np.ndarray:
        return np.concatenate([self.origin, np.roll(self.turn.as_quat(), 1, axis=-1)], axis=-1)


class Start(NamedTuple):
    """The part's pose is `held` in the tool's frame, or else in the world's."""

    fixture: Frame
    seat: Frame
    others: list[Frame]
    tool: Frame
    part: Frame
    held: bool
    opening: float
    stage: int
    seconds: float


def yawed(angle: float) -> Rotation:
    return Rotation.from_rotvec((0, 0, angle))


def _spread(random: np.random.Generator, *halves: float) -> np.ndarray:
    return random.uniform(-1, 1, len(halves)) * halves


def _tilted(random: np.random.Generator, tilt: float, yaw: float) -> Rotation:
    return Rotation.from_euler("xyz", _spread(random, tilt, tilt, yaw))


def _anywhere(random: np.random.Generator, middle: np.ndarray) -> Frame:
    origin = middle + _spread(random, 0.2, 0.2, 0.1)
    origin[:2] *= min(1.0, _REACH / math.hypot(*origin[:2]))
    return Frame(origin, _tilted(random, 0.3, 1.0) * DOWN)


def _on_bolt(random: np.random.Generator, kit: Kit, seat: Frame, height: float | None) -> Frame:
    """A nut `height` above its seat; or if None at the tip, wherever placing may have left it."""
    if height is not None:
        return seat.then((0, 0, height), yawed(2 * math.pi * height / kit.sizes.pitch))
    off = _spread(random, PLACED / 2, PLACED / 2, PLACED / 2) + _UP * (kit.sizes.travel + PLACED / 2)
    return Frame(seat.then(off).origin, _tilted(random, 0.004, math.pi))


def _turned_gears(random: np.random.Generator, gears: tuple[Part, ...]) -> list[Frame]:
    """Each on its shaft at any angle, but two that are neighbours stay in mesh."""
    seats, angles = (
        [Frame.of(gear.seated) for gear in gears if gear.seated],
        _spread(random, *[math.pi] * len(gears)),
    )
    if gears:
        first, second = (gear.dimensions["pitch_diameter"] for gear in gears)
        if math.isclose(math.dist(*(seat.origin for seat in seats)), (first + second) / 2):
            angles[1] = -angles[0] * first / second
    return [seat.then((0, 0, 0), yawed(angle)) for seat, angle in zip(seats, angles, strict=True)]


def draw(random: np.random.Generator, skill: Skill, kit: Kit, seconds: float, training: bool) -> Start:
    """In `training`, an episode of screwing is short, and may begin anywhere on the way."""
    sizes, stage, height = kit.sizes, skill.first, None
    if training and skill.spins:
        stage = int(random.integers(skill.first, skill.last + 1))
        seconds = _PIECE
        if stage == SCREW and random.random() < 0.6:
            # The seat is as much to be learned as all of the thread above it.
            most = sizes.pitch if random.random() < 0.4 else sizes.travel - 2 * sizes.pitch
            height, seconds = random.uniform(0.1 * sizes.pitch, most), _PIECE_ON_THREAD
    is_nut = stage <= SCREW
    fixture = Frame(_FIXTURE + _spread(random, 0.1, 0.1, 0), _tilted(random, 0, math.pi if is_nut else 0.5))
    seat = fixture.then(*Frame.of(kit.seat))
    others = [fixture.then(*frame) for frame in _turned_gears(random, kit.others)]
    if stage == PICK:
        nut = Frame(_NUT + _spread(random, 0.1, 0.1, 0), _tilted(random, 0, math.pi))
        tool = _anywhere(random, _HAND_BY_NUT)
        opening = _OPEN
        if training and random.random() < _FUMBLED:
            off = _spread(random, 3 * MM, 0, 2 * MM) + _UP * (sizes.grip + 2 * MM)
            turn = yawed(random.uniform(-math.pi / 6, math.pi / 6))
            tool = Frame(nut.origin, turn).then(off, DOWN)
            opening = sizes.width * random.uniform(1.17, 1.5)  # just clear of its corners, or wider
        return Start(fixture, seat, others, tool, nut, False, opening, stage, seconds)
    # Along the pads and up them; the fingers centre it across.
    low, high = (-10, 10) if skill.last == PLACE else (-0.5, 3)
    grip = sizes.grip + random.uniform(low, high) * MM * min(1.0, sizes.height / 0.015)
    in_hand = Frame(np.array([random.uniform(-1, 1) * MM, 0, grip]), DOWN)
    if stage == PLACE:
        in_hand = Frame(in_hand.origin, Rotation.from_rotvec((0, random.uniform(-0.06, 0.06), 0)) * DOWN)
        tool = _anywhere(random, _HAND_BY_BOLT)
    else:
        if stage == SCREW:
            part = _on_bolt(random, kit, seat, height)
        else:
            off = _spread(random, 0.01, 0.01, 0.005) + _UP * (sizes.travel + 0.01)
            part = seat.then(off, _tilted(random, 0.05, 0.2))
        tool = part.then(in_hand.origin * (-1, 0, 1), DOWN)
    return Start(fixture, seat, others, tool, in_hand, True, sizes.width, stage, seconds)

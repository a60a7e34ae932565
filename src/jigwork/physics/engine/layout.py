"""The flat arrays that hold every world, the same on each device."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

Record: TypeAlias = Any
"""One element of an array of the types below."""

CONTACTS = 32
"""The most that a pair is reduced to."""
COLOURS = 63
"""Pairs of one colour share no moving body. The last colour takes the rest, and one lane solves it."""
BRICK = 4
"""Cells along a brick of a field."""
CLUSTER = 16
"""Probes that share a bounding sphere."""
PROBE_BITS = 24
MOST_PROBES = 1 << PROBE_BITS

CROWDED, DIVERGED, SUNK, RUNAWAY = 1, 2, 3, 4
"""Why a world has stopped."""
BY_TARGETS, IN_JOINTS, IN_TASK = 0, 1, 2
"""Where a robot's controller works."""
MASS, INVERSE, DAMPING, TASK, MATRICES = 0, 1, 2, 3, 4
"""A robot's matrices. `TASK` is six by six."""


def _record(**fields: Any) -> np.dtype:
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


_REAL, _WHOLE = "f8", "i8"
_VECTOR, _TWIST, _POSE, _MATRIX = (_REAL, 3), (_REAL, 6), (_REAL, 7), (_REAL, 9)

SHAPE = _record(
    centroid=_VECTOR,
    radius=_REAL,  # about the centroid
    low=_VECTOR,
    high=_VECTOR,
    inertia=_MATRIX,  # of a unit mass
    inverse_inertia=_MATRIX,
    skin=_REAL,  # half a sheet's thickness
    cell=_REAL,
    depth=_REAL,  # half the thickness of its thin parts
    spacing=_REAL,  # of probes along an edge
    first_cluster=_WHOLE,
    clusters=_WHOLE,
    sharp_clusters=_WHOLE,  # the first, which hold its corners and creases
    first_triangle=_WHOLE,
    origin=_VECTOR,  # of the field
    finest=_REAL,  # its cell at fins and inside corners
    extent=_VECTOR,  # in those
    first_entry=_WHOLE,
    first_brick=_WHOLE,
    table_level=_WHOLE,  # an entry of the table's top spans 2 ** this many cells
    table_strides=(_WHOLE, 2),
)
CLUSTER_SPHERE = _record(centre=("f4", 3), radius="f4")
PROBE = _record(
    point=("f4", 3),
    normal=("f4", 3),
    tangent=("f4", 3),  # of its crease, or zero
    room="f4",  # to where its face or crease ends
    triangle="i4",
)
TRIANGLE = _record(corners=("f4", 9), neighbours=("i4", 3))

WORLD = _record(
    first_body=_WHOLE,
    bodies=_WHOLE,
    first_arm=_WHOLE,
    arms=_WHOLE,
    first_slot=_WHOLE,
    slots=_WHOLE,
    pairs=_WHOLE,  # slots in use
    axis=_WHOLE,  # along which the bodies are sorted
    colours=_WHOLE,
    colour_ends=(_WHOLE, COLOURS),
    ticks=_WHOLE,  # substeps so far
    stirred=_WHOLE,  # the last sweep that changed a velocity by much
    outrun=_WHOLE,  # the last tick at which a body left its allowance
    fault=_WHOLE,
    paused=_WHOLE,
    culprits=(_WHOLE, 2),
    gravity=_VECTOR,
    substep=_REAL,
    substeps=_WHOLE,
    sweeps=_WHOLE,
    rolling=_REAL,
)
BODY = _record(
    form=_WHOLE,  # its shape
    rank=_WHOLE,  # of two bodies, the lower gives the triangles and the higher the field
    group=_WHOLE,
    arm=_WHOLE,  # the robot that it is part of, or -1
    joint=_WHOLE,  # that moves it, or -1
    owner=_WHOLE,  # itself, or its robot's first link, which keeps `colours` and `stirred` for all
    mass=_REAL,
    inverse_mass=_REAL,  # zero if it is kinematic
    gravity_scale=_REAL,
    friction=_REAL,
    amplitude=_TWIST,
    angular_frequency=_REAL,
    rotation=_MATRIX,
    centre=_VECTOR,
    inverse_inertia=_MATRIX,  # in the world's axes
    twist=_TWIST,
    start=_TWIST,  # the twist for which contacts were sought
    acceleration=_TWIST,
    moved=_TWIST,  # since then
    held=_TWIST,  # the impulse of its contacts in one substep
    allowance=_REAL,  # how far it may stray from `start`'s path without meeting anything unseen
    jolt=_REAL,  # how far recent knocks would have made it stray
    low=_VECTOR,
    high=_VECTOR,
    first_pair=_WHOLE,
    colours=_WHOLE,
    stirred=_WHOLE,
    touching=_WHOLE,
    sound=_WHOLE,
)
PAIR = _record(
    a=_WHOLE,  # gives the triangles
    b=_WHOLE,  # gives the field
    next_pair=_WHOLE,  # with the same `a`
    contacts=_WHOLE,
    colour=_WHOLE,
    scans=_WHOLE,
    snug=_WHOLE,  # the shapes fit each other, as threads do, so that one probe is much like the next
    resting=_WHOLE,  # it is the reverse of a snug pair, and looks for nothing new
    rotation=_MATRIX,  # of a in b's frame, at the last scan
    centre=_VECTOR,
    covered=_REAL,  # the gap out to which that scan looked
    friction=_REAL,
    rolling=_REAL,  # the most torque against rolling and spinning, over the load
    torque=_VECTOR,
    slop=_REAL,  # overlap that is left alone, being within the field's error
    lever=_REAL,
    limit=_REAL,  # overlap that stops the world
    overlap=_REAL,
    wrench=_TWIST,  # on a about its centre, as the impulse of one substep
    missed=_TWIST,  # what `wrench` times the substeps overstates
)
CONTACT = _record(
    anchor=_VECTOR,  # in a's frame
    normal=_VECTOR,  # in b's frame, out of b
    plane=_REAL,  # the gap is normal . anchor - plane
    gap=_REAL,
    force=_VECTOR,  # on a, in b's frame
    probe=_WHOLE,
    triangle=_WHOLE,
    worth=_REAL,  # of keeping it
    level=_REAL,  # the slope below which it stays where it is
)
ROW = _record(jacobian=_TWIST, response=_TWIST, impulse=_REAL, mass=_REAL, gap=_REAL)

ARM = _record(
    first_joint=_WHOLE,
    joints=_WHOLE,
    drives=_WHOLE,
    first_body=_WHOLE,  # of those that move
    bodies=_WHOLE,
    tool_joint=_WHOLE,
    tool=_POSE,  # in that joint's frame
    space=_WHOLE,
    bears_weight=_WHOLE,
    decouples=_WHOLE,  # its controller cancels what the velocities do
    stiffness=_TWIST,
    damping=_TWIST,
    pull=_TWIST,  # stiffness over inertia
    brake=_TWIST,  # damping over inertia
    force_axes=_TWIST,
    force_gain=_REAL,
    force_rate=_REAL,
    integral=_TWIST,
    wrist_point=_VECTOR,
    elapsed=_REAL,  # since its Jacobians were worked out
)
JOINT = _record(
    parent=_WHOLE,  # or -1
    drive=_WHOLE,  # its position is that drive's times `ratio`, plus `offset`
    ratio=_REAL,
    offset=_REAL,
    slides=_WHOLE,
    mount=_POSE,  # in its parent's frame, or the world's
    axis=_VECTOR,
    mass=_REAL,  # of the links that are fixed to it
    centre=_VECTOR,
    inertia=_MATRIX,
    pose=_POSE,
    way=_TWIST,  # what a unit velocity of its drive adds to `twist`
    twist=_TWIST,
    curve=_TWIST,  # the rate at which `twist` changes while no joint's velocity does
    veer=_VECTOR,  # what makes `curve` the acceleration of its pivot, and so of a part held there
    total_mass=_REAL,  # of all that it carries
    moment=_VECTOR,
    total_inertia=_MATRIX,
    burden=_TWIST,
    coupled=_WHOLE,
)
DRIVE = _record(
    lower=_REAL,
    upper=_REAL,
    effort=_REAL,
    speed=_REAL,
    drag=_REAL,  # the joint's own damping
    friction=_REAL,
    armature=_REAL,
    stiffness=_REAL,  # of its servo
    damping=_REAL,
    steered=_WHOLE,  # it moves the tool
    scaled=_WHOLE,  # its servo's gains are over inertia
    jacobian=_TWIST,  # the tool's velocity for a unit of its own
    effect=_TWIST,
    weight=_REAL,
    bias=_REAL,
    torque=_REAL,
    net=_REAL,
    held=_REAL,  # the velocity that contacts, stops and friction give it in one substep
    stop=_REAL,  # impulses
    rub=_REAL,
)
LINK = _record(
    mount=_POSE,  # in its joint's frame
    centroid=_VECTOR,  # the same
    centre=_VECTOR,
    is_felt=_WHOLE,  # by the wrist
)


class Fields(NamedTuple):
    """Each field is an octree of bricks, whose top levels are flattened into a grid."""

    table: Any
    """An entry is `brick * 16 + level`, or minus the place of its eight children."""
    distances: Any
    normals: Any


class Surfaces(NamedTuple):
    clusters: Any
    probes: Any
    triangles: Any


class State(NamedTuple):
    """All that a step changes. The first four have a row for each body, and belong to the user."""

    pose: Any
    velocity: Any
    load: Any
    touch: Any
    worlds: Any
    bodies: Any
    order: Any
    """Each world's bodies along its axis."""
    slots: Any
    """Each world's places in `pairs`, those in use first."""
    schedule: Any
    """Those with contacts, by colour."""
    pairs: Any
    contacts: Any
    rows: Any
    """Three for each contact, along its normal and across it, and then three for rolling."""


class Robots(NamedTuple):
    """The first ten have a row for each robot, and belong to the user."""

    joint_position: Any
    joint_velocity: Any
    joint_target: Any
    joint_torque: Any
    joint_effort: Any
    goal: Any
    goal_force: Any
    tool_pose: Any
    tool_velocity: Any
    wrist: Any
    arms: Any
    drives: Any
    """Each robot's joints that mimic no other."""
    matrices: Any
    joints: Any
    answers: Any
    """For each joint and each drive, the velocity that it gains from a unit impulse on the joint's links."""
    mobility: Any
    """For each joint, the twist that it gains itself."""
    links: Any
    """A row for each body."""


class Geometry(NamedTuple):
    shapes: Any
    fields: Fields
    surfaces: Surfaces

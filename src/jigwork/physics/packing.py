"""Worlds of bodies, laid out in the engine's flat arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jigwork.core.errors import InputError
from jigwork.physics.bodies import Body, PhysicsConfig
from jigwork.physics.engine import layout
from jigwork.physics.engine.broad import is_mutual
from jigwork.physics.engine.layout import BRICK, CONTACTS, Fields, Geometry, State, Surfaces
from jigwork.physics.shape import Shape

Worlds = Sequence[Sequence[Body]]

MOST_SLOTS = 1_000_000
"""Of 15 kB each, which on a CPU are taken from memory only as they are used."""
MAKE_UP = (
    "form",
    "rank",
    "group",
    "mass",
    "inverse_mass",
    "gravity_scale",
    "friction",
    "amplitude",
    "angular_frequency",
)
"""The fields of a body's record that say what it is, and not where in the arrays."""
_SMALL = 0.01
"""The radius under which a part gets the shorter step."""
_NO_FIELD = Fields(
    np.zeros(1, np.int32),
    np.zeros((1, (BRICK + 1) ** 3), np.float32),
    np.zeros((1, 3, (BRICK + 1) ** 3), np.int16),
)
_NO_SURFACE = Surfaces(
    np.zeros(1, layout.CLUSTER_SPHERE), np.zeros(layout.CLUSTER, layout.PROBE), np.zeros(1, layout.TRIANGLE)
)


def step_for(worlds: Worlds) -> float:
    radii = [body.shape.radius for world in worlds for body in world if not body.kinematic]
    return 1 / 480 if min(radii, default=1.0) < _SMALL else 1 / 240


def _ranked(world: Sequence[Body]) -> list[int]:
    """Smallest first: of two bodies, the smaller gives the triangles and the larger the field."""
    return sorted(range(len(world)), key=lambda index: world[index].shape.radius)


def _roles(worlds: Worlds, forms: dict[Shape, int], records: np.ndarray) -> tuple[set[int], set[int]]:
    """The shapes that need probes, and those that need fields: baking one that nothing reads is slow."""
    probed, fielded = set[int](), set[int]()
    kinds = {
        tuple((forms[world[index].shape], world[index].kinematic) for index in _ranked(world))
        for world in worlds
    }
    for ranked in kinds:
        smaller: dict[tuple[int, bool], None] = {}
        for form, kinematic in ranked:
            others = np.array([other for other, fixed in smaller if not (fixed and kinematic)], np.int64)
            mutual = others[is_mutual(records[others].view(np.recarray), records[form])]
            probed.update(others.tolist(), [form] * len(mutual[:1]))
            fielded.update(mutual.tolist(), [form] * len(others[:1]))
            smaller[form, kinematic] = None
    return probed, fielded


def _fill(records: np.ndarray, form: int, figures: dict[str, Any]) -> None:
    for name in figures.keys() & set(layout.SHAPE.names or ()):
        records[name][form] = figures[name]


def _joined(parts: list[Any]) -> Any:
    empty = parts[0]
    columns = zip(empty, zip(*parts, strict=True), strict=True)
    return type(empty)(*(np.concatenate(column).view(first.dtype) for first, column in columns))


def pack_geometry(worlds: Worlds, forms: dict[Shape, int]) -> Geometry:
    records = np.zeros(len(forms), layout.SHAPE)
    for shape, form in forms.items():
        _fill(records, form, shape.figures)
    probed, fielded = _roles(worlds, forms, records)
    fields, surfaces = [_NO_FIELD], [_NO_SURFACE]
    entries = bricks = clusters = triangles = 1
    for shape, form in forms.items():
        if form in fielded:
            _fill(records, form, shape.field | {"first_entry": entries, "first_brick": bricks})
            fields.append(Fields(*(shape.field[name] for name in Fields._fields)))
            entries, bricks = entries + len(fields[-1].table), bricks + len(fields[-1].distances)
        if form in probed:
            surfaces.append(Surfaces(*(shape.probes[name] for name in Surfaces._fields)))
            count = len(surfaces[-1].clusters)
            places = {"first_cluster": clusters, "clusters": count, "first_triangle": triangles}
            _fill(records, form, shape.probes | places)
            clusters, triangles = clusters + count, triangles + len(surfaces[-1].triangles)
    if clusters * layout.CLUSTER >= layout.MOST_PROBES:
        raise InputError(f"worlds: {len(forms):,} different shapes are too many; let bodies share theirs")
    return Geometry(records, _joined(fields), _joined(surfaces))


def _pack_worlds(worlds: Worlds, config: PhysicsConfig, step: float) -> np.ndarray:
    records = np.zeros(len(worlds), layout.WORLD)
    count = np.array([len(world) for world in worlds])
    moving = np.array([sum(not body.kinematic for body in world) for world in worlds])
    possible = moving * (moving - 1) // 2 + moving * (count - moving)
    slots = 2 * np.minimum(possible, config.pairs_per_body * moving)  # each may have a reverse
    if slots.sum() > MOST_SLOTS:
        raise InputError(
            f"worlds: {slots.sum() // 2:,} pairs of bodies could be near, and the limit is "
            f"{MOST_SLOTS // 2:,}; have fewer bodies, or lower pairs_per_body"
        )
    records["bodies"], records["first_body"] = count, np.cumsum(count) - count
    records["slots"], records["first_slot"] = slots, np.cumsum(slots) - slots
    records["stirred"], records["substep"] = -1, step / config.substeps
    for name in ("gravity", "substeps", "sweeps", "rolling"):
        records[name] = getattr(config, name)
    return records


def _pack_bodies(worlds: Worlds, bodies: list[Body], forms: dict[Shape, int]) -> np.ndarray:
    records = np.zeros(len(bodies), layout.BODY)
    records["form"] = [forms[body.shape] for body in bodies]
    records["rank"] = np.concatenate([np.argsort(_ranked(world)) for world in worlds])
    records["mass"] = [body.mass or body.density * body.shape.volume for body in bodies]
    records["inverse_mass"] = [not body.kinematic for body in bodies] / records["mass"]
    records["stirred"], records["arm"], records["joint"], records["owner"] = -1, -1, -1, range(len(bodies))
    for name in ("group", "gravity_scale", "friction"):
        records[name] = [getattr(body, name) for body in bodies]
    for record, body in zip(records, bodies, strict=True):
        if body.vibration:
            record["amplitude"] = body.vibration.linear + body.vibration.angular
            record["angular_frequency"] = 2 * np.pi * body.vibration.frequency
    return records


def pack_state(worlds: Worlds, forms: dict[Shape, int], config: PhysicsConfig, step: float) -> State:
    bodies, records = [body for world in worlds for body in world], _pack_worlds(worlds, config, step)
    slots = max(int(records["slots"].sum()), 1)
    return State(
        pose=np.array([body.position + body.orientation for body in bodies], np.float64).reshape(-1, 7),
        velocity=np.array([body.velocity + body.angular_velocity for body in bodies], np.float64).reshape(
            -1, 6
        ),
        load=np.zeros((len(bodies), 6)),
        touch=np.zeros((len(bodies), 6)),
        worlds=records,
        bodies=_pack_bodies(worlds, bodies, forms),
        order=np.arange(len(bodies)),
        slots=np.arange(slots),
        schedule=np.zeros(slots, np.int64),
        pairs=np.zeros(slots, layout.PAIR),
        contacts=np.zeros((slots, CONTACTS), layout.CONTACT),
        rows=np.zeros((slots, 3 * CONTACTS + 3), layout.ROW),
    )

"""The same nuts, bowls and arm in MuJoCo."""

import itertools
from dataclasses import replace

import mujoco
import numpy as np

from benchmarks.physics.screws import SLIPPERY, STEEL, Screw
from jigwork.parts.demos import pile
from jigwork.physics import Body, Shape
from jigwork.physics.panda import URDF
from jigwork.tasks.assembly.cells import Cells

STEP = 0.002


def _add_mesh(spec: mujoco.MjSpec, name: str, shape: Shape, depth: int) -> None:
    mesh = spec.add_mesh(name=name, uservert=shape.vertices.ravel(), userface=shape.faces.ravel())
    mesh.octree_maxdepth, mesh.needsdf = depth, True


def _add_body(spec: mujoco.MjSpec, body: Body) -> mujoco.MjsBody:
    """With our mass and inertia."""
    added = spec.worldbody.add_body(pos=body.position, quat=body.orientation)
    added.add_freejoint()
    added.mass, added.ipos, added.explicitinertial = (
        body.density * body.shape.volume,
        body.shape.centroid,
        True,
    )
    added.fullinertia = added.mass * body.shape.inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
    return added


def nut_model(pair: Screw, step: float = STEP, depth: int = 8, **options: object) -> mujoco.MjModel:
    spec = mujoco.MjSpec()
    spec.option.timestep = step
    for name, value in options.items():
        setattr(spec.option, name, value)
    contact = {"type": mujoco.mjtGeom.mjGEOM_SDF, "friction": (SLIPPERY, 0, 0), "solref": (2 * step, 1)}
    _add_mesh(spec, "bolt", pair.bolt, depth)
    _add_mesh(spec, "nut", pair.nut, depth)
    spec.worldbody.add_geom(meshname="bolt", **contact)
    _add_body(spec, pair.world(SLIPPERY)[1]).add_geom(meshname="nut", density=STEEL, **contact)
    return spec.compile()


def _convex_bowl(around: int, up: int) -> list[np.ndarray]:
    """The corners of convex pieces: a foot, and a wall of `around` by `up`."""
    outline = pile.bowl_outline()
    rings = np.rint(np.linspace(0, outline.shape[1] - 1, up + 1)).astype(int)

    def swept(points: np.ndarray, angles: np.ndarray) -> np.ndarray:
        return np.array([(r * np.cos(a), r * np.sin(a), z) for r, z in points for a in angles])

    turn = np.linspace(0, 2 * np.pi, around + 1)
    return [swept(outline[:, 0], turn[:-1])] + [
        swept(outline[:, [low, high]].reshape(-1, 2), turn[side : side + 2])
        for low, high in itertools.pairwise(rings)
        for side in range(around)
    ]


def pile_model(
    bodies: list[Body], pieces: tuple[int, int] | None, step: float = STEP, **options: object
) -> mujoco.MjModel:
    """Each bowl is the mesh with its distance field, or else convex `pieces`."""
    spec = mujoco.MjSpec()
    spec.option.timestep, spec.memory = step, 1 << 32
    for name, value in options.items():
        setattr(spec.option, name, value)
    contact = {"friction": (pile.FRICTION, 0, 0), "solref": (2 * step, 1)}
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), **contact)
    if pieces:
        kind = mujoco.mjtGeom.mjGEOM_MESH
        for index, corners in enumerate(_convex_bowl(*pieces)):
            spec.add_mesh(name=str(index), uservert=corners.ravel())
    else:
        kind = mujoco.mjtGeom.mjGEOM_SDF
        _add_mesh(spec, "bowl", pile.bowl(), 6)
    for body in bodies[1:]:
        added = _add_body(spec, body)
        for mesh in spec.meshes:
            added.add_geom(type=kind, meshname=mesh.name, **contact)
    return spec.compile()


def assembly_model(cells: Cells, step: float = STEP) -> mujoco.MjModel:
    """The first cell as it stands. Fingers meet the nut's convex hull, which is faster than its field."""
    spec, simulation = mujoco.MjSpec.from_file(str(URDF)), cells.simulation
    spec.option.timestep, spec.option.integrator = step, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
    for joint in cells.arm.robot.joints:
        if joint.kind != "fixed":
            spec.joint(joint.name).armature = joint.armature
    spec.joint("panda_joint7").limited = mujoco.mjtLimited.mjLIMITED_FALSE
    fingers = {"name1": "panda_finger_joint2", "name2": "panda_finger_joint1"}
    if not spec.equalities:
        spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, data=np.eye(11)[1], **fingers)
    for name in fingers.values():
        spec.joint(name).damping = np.eye(3)[0] * cells.arm.servo.damping / 2
    spec.body("panda_link0").pos = cells.arm.position
    spec.body("panda_link7").add_site(pos=(0, 0, 0.2104), euler=(0, 0, -np.pi / 4))
    nut, bolt = (
        replace(
            simulation.bodies[row], position=simulation.pose[row, :3], orientation=simulation.pose[row, 3:]
        )
        for row in (0, 1)
    )
    soft = {"solref": (2 * step, 1)}
    for geom in spec.geoms:
        geom.contype, geom.conaffinity, geom.solref = 1, 0, soft["solref"]
        geom.friction = np.sqrt(nut.friction * cells.arm.friction), 0, 0
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), pos=(0, 0, -1e-3), contype=0, **soft
    )
    _add_mesh(spec, "bolt", bolt.shape, 8)
    _add_mesh(spec, "nut", nut.shape, 8)
    spec.add_mesh(name="hull", uservert=nut.shape.vertices.ravel(), maxhullvert=64)
    thread = {
        "type": mujoco.mjtGeom.mjGEOM_SDF,
        "friction": (nut.friction, 0, 0),
        "contype": 2,
        "conaffinity": 2,
        **soft,
    }
    spec.worldbody.add_geom(meshname="bolt", pos=bolt.position, quat=bolt.orientation, **thread)
    moved = _add_body(spec, nut)
    moved.add_geom(meshname="nut", **thread)
    moved.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="hull", contype=0, friction=(0, 0, 0), **soft)
    return spec.compile()

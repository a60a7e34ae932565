"""Worlds that step together on one device."""

import time
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from jigwork.core.errors import InputError, suggest
from jigwork.core.settings import require_type
from jigwork.physics.arm import Arm
from jigwork.physics.arm_packing import Plan, pack_robots, plan_arm
from jigwork.physics.bodies import Body, PhysicsConfig
from jigwork.physics.engine.layout import CONTACTS, Geometry, Robots, State
from jigwork.physics.faults import raise_faults
from jigwork.physics.packing import MAKE_UP, pack_geometry, pack_state, step_for

ARRAYS = ("pose", "velocity", "load", "touch")
ROBOT_ARRAYS = Robots._fields[: Robots._fields.index("arms")]
_CALL_SECONDS = 0.25
"""Steps are taken in calls of about this long, between which Ctrl-C is heard."""


class Driver(Protocol):
    def to_device(self, array: np.ndarray) -> Any: ...

    def read(self, array: Any) -> np.ndarray:
        """The array itself if it is NumPy's, or else a copy."""

    def write(self, array: Any, values: np.ndarray) -> None: ...

    def run(self, state: State, robots: Robots | None, geometry: Geometry, steps: int) -> None: ...


class Contacts(NamedTuple):
    """Those of one world that bore a force at the end of the last step, in the world's axes."""

    bodies: Int[np.ndarray, "n 2"]
    """Numbered within the world. The normal and the force are those on the first."""
    point: Float[np.ndarray, "n 3"]
    normal: Float[np.ndarray, "n 3"]
    force: Float[np.ndarray, "n 3"]
    gap: Float[np.ndarray, " n"]

    def force_on(self, body: int, other: int) -> Float[np.ndarray, " 3"]:
        """From `other`."""
        sign = (self.bodies == (body, other)).all(1).astype(int) - (self.bodies == (other, body)).all(1)
        return sign @ self.force


def _driver(device: str, threads: int | None, worlds: list[list[Body]]) -> Driver:
    if threads is not None and not (isinstance(threads, int) and 1 <= threads <= 1024):
        raise InputError(f"threads: must be from 1 to 1024, not {threads!r}")
    if device == "cpu":
        from jigwork.physics.cpu import CpuDriver

        return CpuDriver(threads, len(worlds), max(map(len, worlds)))
    if device == "cuda":
        from jigwork.physics.cuda import CudaDriver

        return CudaDriver(len(worlds), max(map(len, worlds)))
    raise InputError(f"device: there is no {device!r}; {suggest(str(device), ('cpu', 'cuda'))}")


def _listed(worlds: Any) -> list[list[Body | Arm]]:
    try:
        given = list(worlds)
        listed = [given] if given and isinstance(given[0], Body | Arm) else [list(world) for world in given]
    except TypeError:
        listed = []
    if not listed or not all(
        world and all(isinstance(body, Body | Arm) for body in world) for world in listed
    ):
        raise InputError("worlds: must be a list of Body and Arm, or a list of such lists, with none empty")
    return listed


def _only(kind: type, worlds: list[list[Any]]) -> list[list[Any]]:
    return [[each for each in world if isinstance(each, kind)] for world in worlds]


def _add_links(worlds: list[list[Body]], arms: list[list[Arm]], step: float) -> tuple[list[Plan], list[int]]:
    """Append the robots' links to their worlds' bodies. Returns their plans, and the row of each's first."""
    known, plans, rows, past = dict[int, Plan](), [], [], 0
    for world, own in zip(worlds, arms, strict=True):
        for arm in own:
            if id(arm) not in known:
                known[id(arm)] = plan_arm(arm, step)
            plans.append(known[id(arm)])
            rows.append(past + len(world))
            world += plans[-1].bodies
        past += len(world)
    return plans, rows


def _robot_array(name: str, meaning: str) -> Any:
    return property(lambda simulation: simulation._array(name), doc=meaning)


def _moved(arrays: Any, driver: Driver) -> Any:
    if isinstance(arrays, np.ndarray):
        return driver.to_device(arrays)
    return type(arrays)(*(_moved(array, driver) for array in arrays))


class Simulation:
    """One world, given as a list of bodies, or many, as a list of those.

    The arrays `pose`, `velocity`, `load` and `touch` have a row for each body, world after world, and stay on
    the device. The first three may be written between steps. A world's robots add their links after its
    bodies, and have arrays of their own, with a row for each robot.
    """

    joint_position = _robot_array("joint_position", "(robots, joints), of `robot.movable`.")
    joint_velocity = _robot_array("joint_velocity", "(robots, joints).")
    joint_target = _robot_array("joint_target", "(robots, joints): where the servos pull.")
    joint_torque = _robot_array("joint_torque", "(robots, joints): what is added to the controller's.")
    joint_effort = _robot_array("joint_effort", "(robots, joints): what the motors last gave.")
    goal = _robot_array("goal", "(robots, 7): the pose that the controller wants the tool in.")
    goal_force = _robot_array("goal_force", "(robots, 6): the force and torque that it should exert.")
    tool_pose = _robot_array("tool_pose", "(robots, 7).")
    tool_velocity = _robot_array("tool_velocity", "(robots, 6).")
    wrist = _robot_array("wrist", "(robots, 6): contacts and loads beyond the tool's joint, about the tool.")

    def __init__(
        self,
        worlds: Sequence[Body | Arm] | Sequence[Sequence[Body | Arm]],
        config: PhysicsConfig | None = None,
        *,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        given, self.config = _listed(worlds), config or PhysicsConfig()
        require_type(self.config, PhysicsConfig, "config")
        self.worlds: list[list[Body]] = _only(Body, given)
        self.step_seconds, arms = self.config.step or step_for(self.worlds), _only(Arm, given)
        plans, first_links = _add_links(self.worlds, arms, self.step_seconds)
        self.bodies, self._given = [body for world in self.worlds for body in world], list(self.worlds)
        self._kinds = [
            (len(world), sum(body.kinematic for body in world), [id(arm) for arm in own])
            for world, own in zip(self.worlds, arms, strict=True)
        ]
        """Worlds of one kind have the same room, and can take each other's bodies."""
        self._driver, self._chunk = _driver(device, threads, self.worlds), 1
        forms = {shape: form for form, shape in enumerate(dict.fromkeys(body.shape for body in self.bodies))}
        state = pack_state(self.worlds, forms, self.config, self.step_seconds)
        self.masses = state.bodies["mass"].copy()
        self.first_body = state.worlds["first_body"].copy()
        """The row at which each world begins."""
        self._rows = [range(first, first + count) for first, count in state.worlds[["first_body", "bodies"]]]
        self._has_paused = False
        state.worlds["arms"] = [len(own) for own in arms]
        state.worlds["first_arm"] = np.cumsum(state.worlds["arms"]) - state.worlds["arms"]
        self._robots = _moved(pack_robots(plans, first_links, state.bodies), self._driver) if plans else None
        self._geometry = _moved(pack_geometry(self.worlds, forms), self._driver)
        self._state = _moved(state, self._driver)
        kept = {"bodies": (*ARRAYS, "bodies", "order"), "slots": ("slots",), "worlds": ("worlds",)}
        if plans:
            self.step(0)
            self.write("goal", self.read("tool_pose"))
            kept["arms"] = (*ROBOT_ARRAYS, "arms", "drives")
        counts = {each: 1 if each == "worlds" else state.worlds[each] for each in kept}
        self._starts = [
            (name, np.repeat(range(len(given)), counts[each]), self._driver.read(self._stored(name)).copy())
            for each, names in kept.items()
            for name in names
        ]
        """For each array that a reset puts back: the world of each row, and the rows."""

    @property
    def pose(self) -> Any:
        """(bodies, 7): the position of the mesh's origin, and the quaternion (w, x, y, z)."""
        return self._state.pose

    @property
    def velocity(self) -> Any:
        """(bodies, 6): that of the centroid, and the angular velocity, in the world's axes."""
        return self._state.velocity

    @property
    def load(self) -> Any:
        """(bodies, 6): a force at the centroid and a torque, which act until they are changed."""
        return self._state.load

    @property
    def touch(self) -> Any:
        """(bodies, 6): the force of its contacts and their torque about the centroid, over the last step."""
        return self._state.touch

    @property
    def time(self) -> Float[np.ndarray, " worlds"]:
        """Since each world's start or reset."""
        worlds = self._driver.read(self._state.worlds)
        return worlds["ticks"] * worlds["substep"]

    def _stored(self, name: str) -> Any:
        return getattr(self._state if name in State._fields else self._robots, name)

    def _array(self, name: str) -> Any:
        if name in ROBOT_ARRAYS and self._robots is None:
            raise InputError(f"{name}: no world has an Arm")
        if name not in ARRAYS + ROBOT_ARRAYS:
            raise InputError(f"there is no array {name!r}; {suggest(str(name), ARRAYS + ROBOT_ARRAYS)}")
        return self._stored(name)

    def read(self, name: str) -> np.ndarray:
        """A NumPy copy of one of the arrays, on any device."""
        return self._driver.read(self._array(name)).copy()

    def write(self, name: str, values: ArrayLike, rows: Any = slice(None)) -> None:
        """Set `rows` of one of the arrays, on any device."""
        whole = self._driver.read(self._array(name))
        try:
            whole[rows] = values
        except (IndexError, TypeError, ValueError) as error:
            raise InputError(f"{name}, of shape {whole.shape}: {error}") from None
        self._driver.write(self._array(name), whole)

    def step(self, count: int = 1, worlds: ArrayLike | None = None) -> None:
        """Take `count` steps in all worlds or in some. Raises `WorldError` if any of those has stopped.

        With 0, it only puts links and tools where their joints say.
        """
        if not isinstance(count, Integral) or count < 0:
            raise InputError(f"count: must be a whole number of steps, not {count!r}")
        if worlds is not None or self._has_paused:
            records, self._has_paused = self._driver.read(self._state.worlds), worlds is not None
            records["paused"] = True
            records["paused"][self._named(worlds)] = False
            self._driver.write(self._state.worlds, records)
        remaining = int(count)
        if remaining == 0 and self._robots is not None:
            self._driver.run(self._state, self._robots, self._geometry, 0)
        while remaining > 0:
            steps, started = min(remaining, self._chunk), time.perf_counter()
            self._driver.run(self._state, self._robots, self._geometry, steps)
            records = self._driver.read(self._state.worlds)
            remaining -= steps
            fitting = int(steps * _CALL_SECONDS / (time.perf_counter() - started + 1e-9))
            self._chunk = max(min(fitting, 4 * self._chunk), 1)
            if not remaining or (records["fault"] | records["paused"]).all():
                raise_faults(records, self.bodies)

    def advance(self, seconds: float) -> None:
        """Take the whole number of steps that is nearest to `seconds`."""
        if not 0 <= seconds < np.inf:
            raise InputError(f"seconds: must be finite and not negative, not {seconds}")
        self.step(round(seconds / self.step_seconds))

    def _world(self, world: int) -> int:
        if not (isinstance(world, Integral) and 0 <= world < len(self.worlds)):
            raise InputError(f"there is no world {world}; they run from 0 to {len(self.worlds) - 1}")
        return world

    def _named(self, worlds: ArrayLike | None) -> list[int]:
        """One world, a list, those of a mask, or all."""
        named = np.ravel(range(len(self.worlds)) if worlds is None else worlds)
        if named.dtype == bool and len(named) == len(self.worlds):
            named = np.flatnonzero(named)
        return [self._world(world) for world in named]

    def reset(self, worlds: ArrayLike | None = None, like: ArrayLike | None = None) -> None:
        """Put back as they began one world, a list, those of a mask, or all. They then repeat exactly.

        With `like`, each gets the bodies that the world at its place in that list began with.
        """
        named = self._named(worlds)
        models = named if like is None else self._named(like)
        if [self._kinds[world] for world in named] != [self._kinds[model] for model in models]:
            raise InputError(
                "like: name one for each world, with the same Arms and as many free and kinematic bodies"
            )
        chosen = np.isin(np.arange(len(self.worlds)), named)
        own, theirs = (
            np.array([row for world in each for row in self._rows[world]], int) for each in (named, models)
        )
        for name, worlds_of_rows, start in self._starts:
            rows, values = np.flatnonzero(chosen[worlds_of_rows]), self._driver.read(self._stored(name))
            values[rows] = start[rows]
            if name in ARRAYS:
                values[own] = start[theirs]
            elif name == "bodies":
                for field in MAKE_UP:
                    values[field][own] = start[field][theirs]
                self.masses[own] = start["mass"][theirs]
            self._driver.write(self._stored(name), values)
        for world, model in zip(named, models, strict=True):
            rows_of_world = self._rows[world]
            self.worlds[world] = self.bodies[rows_of_world.start : rows_of_world.stop] = self._given[model]

    def contacts(self, world: int = 0) -> Contacts:
        read, state = self._driver.read, self._state
        record = read(state.worlds)[self._world(world)]
        own = slice(record.first_slot, record.first_slot + max(record.slots, 1))
        slots = read(state.slots)[own][: record.pairs] - record.first_slot
        own = own if record.slots else slice(1)
        pairs, contacts = read(state.pairs[own])[slots], read(state.contacts[own])[slots]
        loaded = (np.arange(CONTACTS) < pairs["contacts"][:, None]) & contacts["force"].any(2)
        pair, contacts, pose = pairs[loaded.nonzero()[0]], contacts[loaded], read(state.pose)
        of_a, of_b = (Rotation.from_quat(pose[pair[side]][:, [4, 5, 6, 3]]) for side in "ab")
        return Contacts(
            bodies=np.stack([pair["a"], pair["b"]], axis=1) - record.first_body,
            point=pose[pair["a"], :3] + of_a.apply(contacts["anchor"]),
            normal=of_b.apply(contacts["normal"]),
            force=of_b.apply(contacts["force"]),
            gap=contacts["gap"],
        )

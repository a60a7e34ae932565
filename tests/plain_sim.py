"""A second docking simulator, which shares no code with jigwork's and drives only `DockingController`.

    python tests/plain_sim.py POLICY.onnx RIG --episodes 1000

The world's frame is the dock's, so the robot's pose is also its error.
"""

import argparse
import ast
import math
import tomllib
from collections import defaultdict, deque
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from jigwork.runtime import DockingController, Scan

RIGS = Path(__file__).parents[1] / "src/jigwork/tasks/docking/rigs"
SUBSTEP = 0.01
DEGREE = math.radians(1)


@dataclass(frozen=True)
class Options:
    """None means drawn for each episode, as for a hard start."""

    start: tuple[float, float, float] | None = None
    bias: tuple[float, float, float] | None = None
    """Of the detected cart pose, in the dock's frame."""
    delay: float | None = None
    dead_band: tuple[float, float] | None = None
    rate: float = 20.0
    jitter: float = 0.0
    """The share by which the time between calls varies, either way."""
    beams: int = 400
    clockwise: bool = False
    """The driver lists its beams from the last to the first."""
    scan_period: float = 0.0
    """Calls in between get the last scan again."""
    scan_latency: float = 0.0
    range_noise: float = 0.015
    no_return: float = math.inf
    dropped: float | None = None
    """The share of beams that read `dropped_as`."""
    dropped_as: float = math.nan
    marker_lost_at: float = 0.0
    """How far past the cart's mouth the nose is when the detector loses the cart."""
    has_cart: bool = True
    """Without one, the detector still reports it."""
    has_walls: bool = True
    """The bay, the hall and the blocks."""


class Tick(NamedTuple):
    time: float
    pose: tuple[float, float, float]
    velocity: tuple[float, float]
    command: tuple


def box(x, y, length, width):
    return shapely.box(x - length / 2, y - width / 2, x + length / 2, y + width / 2)


def disc(x, y, radius):
    return shapely.Point(x, y).buffer(radius, quad_segs=6)


def turn(yaw):
    """Rotates row vectors that it multiplies from the right."""
    return np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]])


class Sim:
    """One episode. `rig` is a file, or the name of a bundled one; `options` are the fields of `Options`."""

    def __init__(self, rig, seed=0, **options):
        rig = tomllib.loads((Path(rig) if Path(rig).is_file() else RIGS / f"{rig}.toml").read_text())
        self.options, self.robot, self.rng = Options(**options), rig["robot"], np.random.default_rng(seed)
        if "radius" in self.robot:
            self.outline = shapely.get_coordinates(shapely.Point(0, 0).buffer(self.robot["radius"]))
        else:
            self.outline = np.array(self.robot["footprint"])
        self.nose, self.reach = self.outline[:, 0].max(), np.hypot(*self.outline.T).max()
        self.acceleration = self.robot["max_acceleration"], self.robot["max_turn_acceleration_deg"] * DEGREE

        self.pose = self._draw("start", [-4, -1, -30 * DEGREE], [-2, 1, 30 * DEGREE])
        self.bias = self._draw("bias", [-0.1, -0.1, -5 * DEGREE], [0.1, 0.1, 5 * DEGREE])
        self.delay, self.dropped = self._draw("delay", 0, 0.3), self._draw("dropped", 0, 0.05)
        self.dead_band = self._draw("dead_band", [0, 0], [0.02, DEGREE])
        self.lag, self.veer = self.rng.uniform([0.02, -0.04], [0.1, 0.04]).tolist()
        self.grip = self.rng.uniform(0.96, 1, 2).tolist()
        self._build(rig["cart"])

        self.time, self.velocity, self.touched, self.log = 0.0, (0.0, 0.0), False, []
        self._sent, self._target = deque(), (0.0, 0.0)
        self._sweeps, self._scanned = deque(), -math.inf

    def _draw(self, name, low, high):
        # Always drawn, so that setting one option leaves the rest of the episode as it was.
        drawn, given = self.rng.uniform(low, high), getattr(self.options, name)
        return np.asarray(drawn).tolist() if given is None else given

    def _build(self, cart):
        self.cart = -np.array(cart.get("dock_position", [0.0, 0.0]))
        legs = []
        for leg in cart["legs"]:
            x, y = self.cart + leg["position"]
            shape = disc(x, y, leg["radius"]) if "radius" in leg else box(x, y, *leg["size"])
            legs.append((shape, leg.get("visible", True)))
        self.mouth, right, back, left = shapely.total_bounds([shape for shape, _ in legs])
        right, back, left = [right, back, left] + self.rng.uniform(0.1, 0.6, 3) * [-1, 1, 1]
        back = max(back, self.nose + 0.1)
        walls = [
            shapely.box(self.mouth, left, back, left + 0.1),
            shapely.box(self.mouth, right - 0.1, back, right),
            shapely.box(back, -6, back + 0.1, 6),
            box(-8, 0, 0.1, 12),
            box(-3, 6, 10, 0.1),
            box(-3, -6, 10, 0.1),
        ]
        way = shapely.MultiPoint([self.pose[:2], (min(self.pose[0], -2), 0), (0, 0)]).convex_hull
        while len(walls) < 10:
            block = box(*self.rng.uniform([-5, -3, 0.2, 0.2], [0, 3, 0.8, 0.8]))
            if block.distance(way) > self.reach + 0.5:
                walls.append(block)
        self._parts = legs * self.options.has_cart + [(wall, True) for wall in walls] * self.options.has_walls
        self._index()

    def add(self, shape, visible=True):
        """Put a shapely polygon into the world."""
        self._parts.append((shape, visible))
        self._index()
        return shape

    def remove(self, shape):
        self._parts = [part for part in self._parts if part[0] is not shape]
        self._index()

    def _index(self):
        self._solid, self._room = shapely.GeometryCollection([shape for shape, _ in self._parts]), 0.0
        rings = [shapely.geometry.polygon.orient(shape).exterior for shape, seen in self._parts if seen]
        corners = [shapely.get_coordinates(ring) for ring in rings]
        self._edges = np.concatenate([np.zeros((0, 4))] + [np.hstack([c[:-1], c[1:]]) for c in corners])

    def footprint(self):
        return shapely.polygons(self.outline @ turn(self.pose[2]) + self.pose[:2])

    def _scan(self, lidar):
        options, (nearest, farthest) = self.options, lidar["range"]
        fov = lidar["fov_deg"] * DEGREE
        first, step = -fov / 2, fov / (options.beams - (lidar["fov_deg"] < 360))
        if options.clockwise:
            first, step = first + step * (options.beams - 1), -step
        angles = (first + step * np.arange(options.beams)) * (-1 if lidar.get("upside_down") else 1)
        angles += self.pose[2] + lidar.get("yaw_deg", 0) * DEGREE
        origin = lidar["position"] @ turn(self.pose[2]) + self.pose[:2]
        a, b = self._edges[:, :2] - origin, self._edges[:, 2:] - origin
        area = a[:, 1] * b[:, 0] - a[:, 0] * b[:, 1]
        facing = area > 0
        ends = (np.array([a[facing], -b[facing]]) / area[facing, None]).astype(np.float32)
        # A beam hits an edge whose ends lie on either side of it, and these two add up to 1 / range.
        left, right = ends @ np.array([-np.sin(angles), np.cos(angles)], np.float32)
        nearness = ((left + right) * (np.minimum(left, right) >= 0)).max(axis=0, initial=1e-9)
        ranges = 1 / nearness + self.rng.normal(0, options.range_noise, len(angles))
        ranges[ranges > farthest] = options.no_return
        ranges[(ranges < nearest) | (self.rng.random(len(angles)) < self.dropped)] = options.dropped_as
        return Scan(ranges, first, step, stamp=self.time)

    def sense(self):
        """The arguments of `DockingController.step`."""
        options, (x, y, yaw) = self.options, self.pose
        if self.time >= self._scanned + options.scan_period - 1e-6:
            self._scanned = self.time
            self._sweeps.append([self._scan(lidar) for lidar in self.robot["lidars"]])
        while len(self._sweeps) > 1 and self._sweeps[1][0].stamp <= self.time - options.scan_latency + 1e-6:
            self._sweeps.popleft()
        seen = np.array([*(self.cart + self.bias[:2] - (x, y)) @ turn(-yaw), self.bias[2] - yaw])
        seen += self.rng.uniform(-1, 1, 3) * [0.03, 0.03, 2 * DEGREE]
        is_lost = x + self.nose * math.cos(yaw) > self.mouth + options.marker_lost_at
        return {
            "time": self.time,
            "scans": list(self._sweeps[0]),
            "cart_pose": None if is_lost else tuple(seen),
            "velocity": tuple(self.velocity + self.rng.normal(0, [0.003, 0.2 * DEGREE])),
        }

    def drive(self, v, w):
        """Send a command, and move on to the next call."""
        seconds = (1 + self.options.jitter * self.rng.uniform(-1, 1)) / self.options.rate
        target = [0.0 if abs(u) < band else u for u, band in zip((v, w), self.dead_band, strict=True)]
        self._sent.append((self.time + self.delay, target))
        steps = math.ceil(seconds / SUBSTEP)
        for _ in range(steps):
            self._move(seconds / steps)

    def _move(self, dt):
        while self._sent and self._sent[0][0] <= self.time + dt / 2:
            self._target = self._sent.popleft()[1]
        share = 1 - math.exp(-dt / self.lag)
        self.velocity = v, w = tuple(
            now + max(-most * dt, min(most * dt, share * (target - now)))
            for now, target, most in zip(self.velocity, self._target, self.acceleration, strict=True)
        )
        ahead, turned = v * self.grip[0] * dt, (w * self.grip[1] + v * self.veer) * dt
        x, y, yaw = self.pose
        heading = yaw + turned / 2
        self.pose = x + ahead * math.cos(heading), y + ahead * math.sin(heading), yaw + turned
        self.time += dt
        # Nothing can be touched until the outline has moved as far as its last clearance.
        self._room -= abs(ahead) + abs(turned) * self.reach
        if self._room <= 0 and self._parts:
            self._room = self.footprint().distance(self._solid)
            self.touched |= self._room == 0

    def run(self, controller, seconds=60.0, tamper=None, until=None):
        """Drive until the controller is done, `until(sim)` holds or the time is up, and name the outcome.

        `tamper(inputs)` returns arguments of `step` to replace. A later `run` goes on from there.
        """
        end = self.time + seconds
        while self.time < end and not self.touched:
            if until and until(self):
                return "paused"
            inputs = self.sense()
            self.command = command = controller.step(**inputs | (tamper(inputs) if tamper else {}))
            self.log.append(Tick(self.time, self.pose, self.velocity, command))
            if command.status in ("docked", "failed") or command.reason == "undocked":
                return self._judge(command)
            self.drive(command.v, command.w)
        return "contact" if self.touched else "timeout"

    def _judge(self, command):
        is_still = abs(self.velocity[0]) < 0.02 and abs(self.velocity[1]) < 2 * DEGREE
        was_in_dock = self.is_in_dock()
        # Commands still on their way can yet take the robot out of the dock, or into something.
        for _ in range(math.ceil(2 * self.options.rate)):
            self.drive(command.v, command.w)
        if self.touched:
            return "contact"
        if command.status == "docked":
            return "docked" if is_still and was_in_dock and self.is_in_dock() else "false_docked"
        return "failed" if command.status == "failed" else "undocked"

    def is_in_dock(self):
        x, y, yaw = self.pose
        return math.hypot(x, y) <= 0.03 and abs(math.remainder(yaw, math.tau)) <= 2 * DEGREE


def episodes(controller, rig, seeds, **options):
    """The finished episodes of each outcome, by seed."""
    outcomes = defaultdict(dict)
    for seed in seeds:
        controller.reset()
        sim = Sim(rig, seed, **options)
        outcomes[sim.run(controller)][seed] = sim
        del sim.log[:-1]
    return dict(outcomes)


def describe(outcomes):
    """The count of each outcome, and how each failure ended."""
    lines = [", ".join(f"{outcome} {len(sims)}" for outcome, sims in sorted(outcomes.items()))]
    for outcome in sorted(outcomes.keys() - {"docked"}):
        for seed, sim in outcomes[outcome].items():
            time, (x, y, yaw), _, command = sim.log[-1]
            lines.append(
                f"seed {seed}: {outcome} at {time:.1f} s, x {x:.3f} y {y:.3f} yaw {yaw / DEGREE:.1f} deg, "
                f"delay {sim.delay:.2f} s: {command.reason}"
            )
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("policy")
    parser.add_argument("rig", help="a TOML file, or the name of a bundled rig")
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first episode")
    parser.add_argument("--set", nargs="*", default=[], metavar="OPTION=VALUE", help="such as rate=10")
    args = parser.parse_args()
    options = {name: ast.literal_eval(value) for name, value in (word.split("=") for word in args.set)}
    seeds = range(args.seed, args.seed + args.episodes)
    print(describe(episodes(DockingController(args.policy), args.rig, seeds, **options)))


if __name__ == "__main__":
    main()

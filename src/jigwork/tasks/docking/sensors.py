"""What the robot's lidars and cart detector report of a scene."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, UInt32

from jigwork.learn.randomness import GOLDEN, scramble
from jigwork.runtime.mount import Mount
from jigwork.runtime.poses import compose, relative, to_parent
from jigwork.tasks.docking.config import DockingConfig
from jigwork.tasks.docking.geometry import Boxes, Discs, cast
from jigwork.tasks.docking.parts import Scene
from jigwork.tasks.docking.rig import Leg, Rig


class Observation(NamedTuple):
    """All that a real robot knows at a decision."""

    ranges: Float[Array, " beams"]
    """Every lidar's beams in the rig's order. Anything outside a lidar's range, or NaN, is no return."""
    cart_pose: Float[Array, "3"]
    """The detected cart in the robot's frame; it means nothing unless `cart_seen`."""
    cart_seen: Bool[Array, ""]
    velocity: Float[Array, "2"]
    odometry: Float[Array, "3"]
    """The robot's pose in its frame at the last decision."""
    scan_poses: Float[Array, "lidars 3"] | None = None
    """Where the robot was when each lidar scanned, in its frame now. The simulator's scans are current."""


def example_observation(rig: Rig) -> Observation:
    """Zeros of the right shapes."""
    lidars = rig.robot.lidars
    ranges, poses = jnp.zeros(sum(lidar.beams for lidar in lidars)), jnp.zeros((len(lidars), 3))
    return Observation(ranges, jnp.zeros(3), jnp.zeros((), bool), jnp.zeros(2), jnp.zeros(3), poses)


class Beams(NamedTuple):
    """The constants of every beam of a rig, in the robot's frame and the order of `Observation.ranges`."""

    x: np.ndarray
    y: np.ndarray
    bearing: np.ndarray
    spacing: np.ndarray
    nearest: np.ndarray
    farthest: np.ndarray

    @staticmethod
    def of(rig: Rig) -> "Beams":
        mounts = [Mount.of(vars(lidar)) for lidar in rig.robot.lidars]
        rows = [
            (m.x, m.y, bearing, m.spacing, m.nearest, m.farthest) for m in mounts for bearing in m.bearings
        ]
        return Beams(*np.array(rows, np.float32).T.copy())

    def hits(self, ranges: Array) -> tuple[Array, Array, Array]:
        """Where each beam ended, and the width of surface it stands for: zero if it had no return."""
        ranges = jnp.where((ranges >= self.nearest) & (ranges <= self.farthest), ranges, 0.0)
        return (
            self.x + ranges * np.cos(self.bearing),
            self.y + ranges * np.sin(self.bearing),
            ranges * self.spacing,
        )


def shapes(scene: Scene, legs: list[Leg]) -> tuple[Discs, Boxes]:
    """The scene's obstacles and the given legs of its cart, in the world's frame."""
    discs = np.array([(*leg.position, leg.radius) for leg in legs if leg.radius], np.float32).reshape(-1, 3)
    boxes = np.array([(*leg.position, 0, *leg.half_size) for leg in legs if leg.size], np.float32).reshape(
        -1, 5
    )
    return (
        Discs(jnp.stack(to_parent(scene.cart, discs[:, 0], discs[:, 1]), axis=1), jnp.asarray(discs[:, 2])),
        Boxes(
            jnp.concatenate([compose(scene.cart, boxes[:, :3]), scene.obstacles.pose]),
            jnp.concatenate([boxes[:, 3:], scene.obstacles.half_size]),
        ),
    )


def scan(
    scene: Scene,
    pose: Float[Array, "3"],
    seed: UInt32[Array, ""],
    config: DockingConfig,
    walls: Float[Array, " beams"] | None = None,
) -> Float[Array, " beams"]:
    """Noisy ranges; infinity where a beam is dropped or meets nothing in range. `walls` is a map's scan."""
    discs, boxes = shapes(scene, [leg for leg in config.rig.cart.legs if leg.visible])
    ranges = jnp.concatenate(
        [
            cast(compose(pose, jnp.array([*lidar.position, 0.0])), np.array(lidar.bearings), discs, boxes)
            for lidar in config.rig.robot.lidars
        ]
    )
    if walls is not None:
        ranges = jnp.minimum(ranges, walls)
    beams = Beams.of(config.rig)
    bell, chance = _beam_noise(seed, len(ranges))
    ranges = ranges + config.noise.range_std * bell
    returned = (chance >= scene.dropped_beams) & (ranges >= beams.nearest) & (ranges <= beams.farthest)
    return jnp.where(returned, ranges, jnp.inf)


def _beam_noise(seed: UInt32[Array, ""], count: int) -> tuple[Array, Array]:
    """For each beam a bell-shaped number of unit variance, and a uniform one in (0, 1).

    Both are cut from one hashed word: `jax.random.normal` would cost more than the rays.
    """
    word = scramble(seed + jnp.arange(count, dtype=jnp.uint32) * GOLDEN)
    a, b, c = ((word >> shift & 127).astype(jnp.int32) for shift in (0, 7, 14))
    return (a + b + c - 190.5) / 64, ((word >> 21).astype(jnp.int32) + 0.5) / 2048


def detect_cart(
    scene: Scene, pose: Float[Array, "3"], jitter: Float[Array, "3"], config: DockingConfig
) -> tuple[Float[Array, "3"], Bool[Array, ""]]:
    """The biased, noisy cart pose and whether it is seen. `jitter` is uniform in [-1, 1]."""
    noise, rig = config.noise, config.rig
    spread = jnp.array([noise.cart_position, noise.cart_position, math.radians(noise.cart_heading_deg)])
    detected = relative(pose, compose(scene.cart, scene.bias)) + spread * jitter
    underneath = relative(scene.cart, pose)[0] + rig.robot.bounds.front > rig.cart.bounds.rear
    seen = ~(scene.loses_cart & underneath)
    return jnp.where(seen, detected, 0.0), seen

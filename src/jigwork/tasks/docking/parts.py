"""Birth, Death and Reward: the parts of an episode that a user can replace, and what they are handed."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jigwork.runtime.poses import compose, relative
from jigwork.tasks.docking.config import DockingConfig, Scenario
from jigwork.tasks.docking.drive import Flaws
from jigwork.tasks.docking.geometry import Boxes

HARD_SHARE = {"standard": 0.0, "mixed": 0.8, "hard": 1.0}
WALL_THICKNESS = 0.1


class Scene(NamedTuple):
    """All that is fixed for an episode. Poses are in the world's frame."""

    robot: Float[Array, "3"]
    cart: Float[Array, "3"]
    obstacles: Boxes
    flaws: Flaws
    bias: Float[Array, "3"]
    """Where the detector believes the cart to be, in the cart's frame."""
    loses_cart: Bool[Array, ""]
    dropped_beams: Float[Array, ""]


Birth = Callable[[Array, DockingConfig], Scene]


class Move(NamedTuple):
    """One step by ground truth. Poses are the robot's, in the dock's frame, so zero is docked."""

    before: Float[Array, "3"]
    after: Float[Array, "3"]
    twist: Float[Array, "2"]
    profile: Float[Array, "knots 2"]
    clearance: Float[Array, ""]
    """The least distance to anything during the step."""
    seconds: Float[Array, ""]
    """Since the episode began."""


class Verdict(NamedTuple):
    """Why an episode ended; at most one is true."""

    success: Bool[Array, ""]
    contact: Bool[Array, ""]
    false_docked: Bool[Array, ""]
    strayed: Bool[Array, ""]
    timeout: Bool[Array, ""]


def birth(key: Array, config: DockingConfig) -> Scene:
    """Draw the start, the cart, the faults of sensors and drive, and without a map the walls and blocks."""
    numbers = jax.random.uniform(key, (25 + 5 * config.clutter.blocks,))
    choice, start, shift, bias, walls, drive, dropped, blocks = jnp.split(numbers, [2, 5, 8, 11, 17, 24, 25])
    is_hard, is_practice = choice[0] < HARD_SHARE[config.scenario], choice[1] < config.practice
    limits = jax.tree.map(
        lambda a, b: jnp.where(is_hard, a, b), _limits(config.hard), _limits(config.standard)
    )
    noise = config.noise

    dock = limits["shift"] * (2 * shift - 1)
    robot = jnp.where(is_practice, compose(dock, _lined_up(start, config)), _between(limits["start"], start))
    cart = compose(dock, -jnp.array(config.rig.cart.dock_pose))
    near_walls = _walls(_between(limits["wall_gap"], walls[:3]), walls[3:], config)
    far_blocks = _blocks(blocks.reshape(-1, 5), relative(cart, robot), config)
    obstacles = jax.tree.map(lambda *both: jnp.concatenate(both), near_walls, far_blocks)
    if config.map:
        obstacles = Boxes(jnp.zeros((0, 3)), jnp.zeros((0, 2)))
    return Scene(
        robot=robot,
        cart=cart,
        obstacles=obstacles._replace(pose=compose(cart, obstacles.pose)),
        flaws=Flaws(
            delay=_between(limits["delay"], drive[0]),
            lag=noise.motor_lag * drive[1],
            dead_band=jnp.array([noise.dead_band_speed, math.radians(noise.dead_band_turn_rate_deg)])
            * drive[2:4],
            slip=noise.slip * drive[4:6],
            veer=noise.slip * (2 * drive[6] - 1),
        ),
        bias=limits["bias"] * (2 * bias - 1),
        loses_cart=limits["loses_cart"] & ~is_practice,
        dropped_beams=noise.dropped_beams * dropped[0],
    )


def _limits(scenario: Scenario) -> dict[str, Array]:
    near, far = scenario.distance
    heading = math.radians(scenario.heading_deg)
    return {
        "start": jnp.array([[-far, -scenario.aside, -heading], [-near, scenario.aside, heading]]),
        "shift": jnp.array([scenario.cart_shift, scenario.cart_shift, math.radians(scenario.cart_turn_deg)]),
        "bias": jnp.array([scenario.bias, scenario.bias, math.radians(scenario.bias_deg)]),
        "delay": jnp.array(scenario.delay),
        "wall_gap": jnp.array(scenario.wall_gap),
        "loses_cart": jnp.array(scenario.loses_cart),
    }


def _between(span: Array | tuple[float, float], share: Array) -> Array:
    return span[0] + (span[1] - span[0]) * share


def _lined_up(shares: Float[Array, "3"], config: DockingConfig) -> Float[Array, "3"]:
    """A start on the way in, in the dock's frame. Without these a policy can learn to shun the cart."""
    rig, room = config.rig, _comfortable_gap(config) / 2
    mouth = rig.cart.bounds.rear - rig.cart.dock_position[0] - rig.robot.bounds.front
    turn = room / rig.robot.reach / 2
    return _between(jnp.array([[mouth - 0.2, -room, -turn], [0.0, room, turn]]), shares)


def back_of_cart(config: DockingConfig) -> float:
    """The x that the back wall's gap counts from. A robot that pokes far out of its cart must still fit."""
    nose = config.rig.cart.dock_position[0] + config.rig.robot.bounds.front
    return max(config.rig.cart.bounds.front, nose - 0.05)


def _walls(gaps: Float[Array, "3"], shares: Float[Array, "3"], config: DockingConfig) -> Boxes:
    """Walls to the left, to the right and at the back, in the cart's frame."""
    cart, half = config.rig.cart.bounds, WALL_THICKNESS / 2
    left, right = cart.left + gaps[0] + half, cart.right - gaps[1] - half
    back = back_of_cart(config) + gaps[2] + half
    mouth = cart.rear - _between(config.clutter.wall_overhang, shares[:2])
    x, length = (mouth + back) / 2, (back - mouth) / 2
    return Boxes(
        jnp.array([[x[0], left, 0.0], [x[1], right, 0.0], [back, (left + right) / 2, 0.0]]),
        jnp.array([[length[0], half], [length[1], half], [half, (left - right) / 2 + half + shares[2]]]),
    )


def _blocks(shares: Float[Array, "blocks 5"], robot: Float[Array, "3"], config: DockingConfig) -> Boxes:
    """Blocks on alternate sides of the lane from the robot to the cart, in the cart's frame."""
    cart, dock_y = config.rig.cart.bounds, config.rig.cart.dock_position[1]
    half_size = _between(config.clutter.block_size, shares[:, :2]) / 2
    radius = jnp.linalg.norm(half_size, axis=1)
    x = robot[0] - 1 + (cart.front + 2 - robot[0]) * shares[:, 2]
    side = 1.0 - 2 * (jnp.arange(len(shares)) % 2)
    lane = jnp.maximum(side * robot[1], side * dock_y) + config.rig.robot.reach + config.clutter.lane
    flank = jnp.where(side > 0, cart.left, -cart.right) + 0.1
    edge = jnp.where(x - radius > cart.rear, flank, jnp.maximum(lane, flank))
    y = side * (edge + radius + shares[:, 3])
    return Boxes(jnp.stack([x, y, math.pi * shares[:, 4]], axis=1), half_size)


def death(move: Move, config: DockingConfig) -> Bool[Array, ""]:
    """Whether the robot has strayed. Contact, a claim to have docked and the time limit always end it."""
    both, allowance = (config.standard, config.hard), config.allowance
    farthest = max(s.distance[1] + s.cart_shift for s in both)
    widest = max(s.aside + s.cart_shift + s.distance[1] * math.radians(s.cart_turn_deg) for s in both)
    most_crooked = max(s.heading_deg + s.cart_turn_deg for s in both)
    x, y, yaw = move.after
    return (
        (x < -farthest - allowance.behind)
        | (x > allowance.beyond)
        | (jnp.abs(y) > widest + allowance.aside)
        | (jnp.abs(yaw) > math.radians(most_crooked + allowance.heading_deg))
    )


def reward(move: Move, verdict: Verdict, config: DockingConfig) -> Float[Array, ""]:
    """Progress towards the dock and the verdict, less time, near misses and jerks."""
    weights, period = config.rewards, config.control.period

    def potential(pose: Array) -> Array:
        error = jnp.linalg.norm(pose * jnp.array(weights.progress))
        return -error - weights.precision * jnp.log(error + config.goal.position)

    crowding = jnp.clip(1 - move.clearance / _comfortable_gap(config), 0, 1) ** 2
    shares = jnp.concatenate([move.twist[None], move.profile]) / jnp.array(config.rig.robot.twist_range[1])
    return (
        potential(move.after)
        - potential(move.before)
        + weights.success * verdict.success
        + weights.failure * (verdict.contact | verdict.false_docked | verdict.strayed)
        + period * (weights.second + weights.crowding * crowding)
        + weights.jerk * jnp.sum(jnp.diff(shares, axis=0) ** 2)
    )


def _comfortable_gap(config: DockingConfig) -> float:
    """The room on the tighter side of a robot that drives straight in, up to 15 cm."""
    body, dock_y = config.rig.robot.bounds, config.rig.cart.dock_position[1]
    legs = [leg.bounds for leg in config.rig.cart.legs]
    gaps = [max(leg.right - dock_y - body.left, dock_y + body.right - leg.left) for leg in legs]
    return min([0.15, *(gap for gap in gaps if gap > 0)])

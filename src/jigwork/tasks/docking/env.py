"""The docking simulator: one robot, one cart, in pure JAX. Batch it with `jax.vmap`."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, UInt32

from jigwork.core.contracts import Outcome, Tree
from jigwork.core.registry import named_function
from jigwork.core.settings import require_type
from jigwork.learn.randomness import hashed_key
from jigwork.runtime.poses import advance, compose, relative
from jigwork.runtime.trajectory import follow
from jigwork.tasks.docking.arrival import Action, within
from jigwork.tasks.docking.config import TICK, DockingConfig
from jigwork.tasks.docking.drive import Drive, at_rest, drive_tick, fastest_pending, ground_twist
from jigwork.tasks.docking.geometry import body_outline, obstacle_outline, overlaps, swept_clearance
from jigwork.tasks.docking.parts import Move, Scene, Verdict
from jigwork.tasks.docking.sensors import Beams, Observation, detect_cart, scan, shapes

if TYPE_CHECKING:
    from jigwork.tasks.docking.maps.factory import Factory


class State(NamedTuple):
    scene: Scene
    pose: Float[Array, "3"]
    drive: Drive
    velocity: Float[Array, "2"]
    odometry: Float[Array, "3"]
    clearance: Float[Array, ""]
    steps: Int[Array, ""]
    entropy: UInt32[Array, " words"]
    """Random words for this step: the next key, the scan's seed, the detector's and odometry's noise."""
    watch: Tree = ()
    """The guard's memory, where there is a guard."""
    site: Tree = ()
    """On a map, the pose of the scene's frame on the floor."""


class Truth(NamedTuple):
    """What only the simulator knows, scaled for a network."""

    pose: Float[Array, "3"]
    """The robot in the dock's frame."""
    closeness: Float[Array, "6"]
    twist: Float[Array, "2"]
    flaws: Float[Array, "4"]
    clearance: Float[Array, ""]


def closeness(pose: Float[Array, "3"]) -> Float[Array, "6"]:
    """The error from the dock at two finer scales, so that centimetres matter to a network as metres do."""
    return jnp.tanh(
        jnp.concatenate([pose / jnp.array([0.4, 0.2, 0.2]), pose / jnp.array([0.06, 0.04, 0.05])])
    )


def open_factory(config: DockingConfig, training: bool = False) -> "Factory | None":
    """The config's map, if it has one. Only then are SciPy and Pillow loaded."""
    if config.map is None:
        return None
    from jigwork.tasks.docking.maps.factory import Factory

    return Factory(config, config.map, training)


class DockingEnv:
    """See `core.contracts.CompiledEnv`."""

    def __init__(self, config: DockingConfig, training: bool = False) -> None:
        self.config = config if training else replace(config, practice=0.0)
        seconds = config.training_seconds if training else config.goal.seconds
        self.max_steps = math.floor(seconds / config.control.period + 1e-6)
        self._birth, self._death, self._reward = (
            named_function(getattr(config.parts, part), f"parts.{part}")
            for part in ("birth", "death", "reward")
        )
        self._body = body_outline(config.rig.robot.corners, config.rig.robot.rounding)
        self.factory = open_factory(self.config, training)

    def _scene(self, key: Array, config: DockingConfig) -> Scene:
        scene = self._birth(key, config)
        require_type(scene, Scene, "what parts.birth returns")
        return scene

    def reset(self, key: Array) -> State:
        scene_key, noise_key = jax.random.split(key)
        site: Tree = ()
        if self.factory:
            scene, site = self.factory.draw(self._scene, scene_key)
        else:
            scene = self._scene(scene_key, self.config)
        blocked = overlaps(self._body, scene.robot, *shapes(scene, list(self.config.rig.cart.legs)))
        return State(
            scene=scene,
            pose=scene.robot,
            drive=at_rest(self.config.max_delay),
            velocity=jnp.zeros(2),
            odometry=jnp.zeros(3),
            clearance=jnp.where(blocked, jnp.float32(0), jnp.float32(1)),
            steps=jnp.int32(0),
            entropy=self._entropy(noise_key),
            site=site,
        )

    def _entropy(self, key: Array) -> Array:
        return jax.random.bits(key, (6 + 2 * self.config.control.ticks,), jnp.uint32)

    def observe(self, state: State) -> Observation:
        cart_pose, cart_seen = detect_cart(state.scene, state.pose, _signed(state.entropy[3:6]), self.config)
        walls = None
        if self.factory:
            walls = self.factory.solids.ranges(compose(state.site, state.pose), Beams.of(self.config.rig))
        ranges = scan(state.scene, state.pose, state.entropy[2], self.config, walls)
        return Observation(ranges, cart_pose, cart_seen, state.velocity, state.odometry)

    def truth(self, state: State) -> Truth:
        pose, flaws = self.dock_error(state), state.scene.flaws
        return Truth(
            pose=pose,
            closeness=closeness(pose),
            twist=state.drive.wheels / jnp.array(self.config.rig.robot.twist_range[1]),
            flaws=jnp.concatenate([jnp.stack([flaws.delay / 0.3, flaws.lag / 0.1]), flaws.dead_band / 0.02]),
            clearance=jnp.tanh(state.clearance / 0.2),
        )

    def dock_error(self, state: State) -> Float[Array, "3"]:
        """The robot's true pose in the dock's frame."""
        return relative(compose(state.scene.cart, jnp.array(self.config.rig.cart.dock_pose)), state.pose)

    def is_stopped(self, state: State) -> Bool[Array, ""]:
        """Still, and not about to move again on a command that is on its way."""
        return jnp.all(fastest_pending(state.drive, state.scene.flaws) < jnp.array(self.config.goal.twist))

    def step(self, state: State, action: Action) -> tuple[State, Outcome]:
        profile = jnp.where(action.docked, 0.0, action.profile)
        after = self._drive(state, profile)
        move = Move(
            before=self.dock_error(state),
            after=self.dock_error(after),
            twist=state.drive.wheels,
            profile=profile,
            clearance=after.clearance,
            seconds=after.steps * self.config.control.period,
        )
        verdict = self._judge(state, after, move, action.docked)
        only_success = jnp.where(verdict.success, 1.0, jnp.nan)
        metrics = {name: value.astype(jnp.float32) for name, value in verdict._asdict().items()} | {
            "seconds": only_success * state.steps * self.config.control.period,
            "position_error": only_success * jnp.linalg.norm(move.after[:2]),
            "heading_error_deg": only_success * jnp.degrees(jnp.abs(move.after[2])),
            "final_pose": move.after,
        }
        terminated = verdict.success | verdict.contact | verdict.false_docked | verdict.strayed
        reward = jnp.asarray(self._reward(move, verdict, self.config), jnp.float32).reshape(())
        return after, Outcome(reward, terminated, verdict.timeout, metrics)

    def _drive(self, state: State, profile: Float[Array, "knots 2"]) -> State:
        """Let the base controller follow a profile for one period."""
        config, control, flaws = self.config, self.config.control, state.scene.flaws
        spread = jnp.array([config.noise.odometry_speed, math.radians(config.noise.odometry_turn_rate_deg)])

        def tick(carry: tuple[Drive, Array], now: tuple[Array, Array]) -> tuple[tuple[Drive, Array], Array]:
            (drive, (pose, odometry, reference)), (elapsed, noise) = carry, now
            command, reference = follow(
                profile, control.profile_times, reference, odometry, elapsed, TICK, control.tracking_gain
            )
            driven = drive_tick(drive, command, config.rig.robot, flaws)
            wheels = (drive.wheels + driven.wheels) / 2
            pose = advance(pose, ground_twist(wheels, flaws), TICK)
            return (driven, jnp.stack([pose, advance(odometry, wheels + noise, TICK), reference])), pose

        noise = spread * _signed(state.entropy[6:]).reshape(-1, 2)
        start = state.drive, jnp.stack([state.pose, jnp.zeros(3), jnp.zeros(3)])
        (drive, (pose, odometry, _)), path = jax.lax.scan(
            tick, start, (TICK * jnp.arange(control.ticks), noise)
        )
        return state._replace(
            pose=pose,
            drive=drive,
            velocity=drive.wheels + noise[-1],
            odometry=odometry,
            clearance=self._clearance(state, jnp.concatenate([state.pose[None], path])),
            steps=state.steps + 1,
            entropy=self._entropy(hashed_key(state.entropy[:2])),
        )

    def _clearance(self, state: State, path: Float[Array, "poses 3"]) -> Float[Array, ""]:
        config, robot = self.config, self.config.rig.robot
        obstacles = obstacle_outline(*shapes(state.scene, list(config.rig.cart.legs)))
        clearance = swept_clearance(self._body, path, obstacles)
        if not self.factory:
            return clearance
        reach = robot.reach + max(robot.max_speed, robot.max_reverse_speed) * config.control.period
        walls = self.factory.solids.clearance(self._body, compose(state.site, path), reach)
        return jnp.minimum(clearance, walls)

    def _judge(self, before: State, after: State, move: Move, claimed: Array) -> Verdict:
        goal = self.config.goal
        contact = (before.clearance <= 0) | (after.clearance <= 0)
        stopped, placed = self.is_stopped(before), within(move.after, goal)
        going = ~contact & ~claimed
        strayed = going & jnp.asarray(self._death(move, self.config), bool).reshape(())
        return Verdict(
            success=~contact & claimed & stopped & placed,
            contact=contact,
            false_docked=~contact & claimed & ~(stopped & placed),
            strayed=strayed,
            timeout=going & ~strayed & (after.steps >= self.max_steps),
        )


def _signed(words: UInt32[Array, " n"]) -> Float[Array, " n"]:
    """Random words as uniform numbers in [-1, 1)."""
    return (words >> 8).astype(jnp.float32) / 2**23 - 1

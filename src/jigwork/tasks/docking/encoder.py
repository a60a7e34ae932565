"""The docking half of the policy: scans to grids, grids to the dock's true place, and actions to SI units."""

import math
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jigwork.learn.networks import Mlp, PatchConv
from jigwork.runtime.poses import compose, invert, relative
from jigwork.tasks.docking.config import DockingConfig
from jigwork.tasks.docking.env import Action, Truth, closeness
from jigwork.tasks.docking.grid import occupancy
from jigwork.tasks.docking.sensors import Observation
from jigwork.tasks.docking.tracking import Track, track_cart

DETECTION_WEIGHT = 0.15
OFFSET_SCALE = (0.1, 0.1, 0.1)
"""The metres and radians that one unit of the network's output stands for."""


class Memory(NamedTuple):
    """The last few steps, newest first. All zeros is the start of an episode."""

    track: Track
    grids: Float[Array, "history cells cells"]
    poses: Float[Array, "history 3"]
    """The robot, in the frame of the dock as the detector has it."""
    velocities: Float[Array, "history 2"]
    accelerations: Float[Array, "history 2"]
    commands: Float[Array, "history 2"]
    """The mean twist of each profile."""
    held: Float[Array, ""]
    """Seconds for which the robot has been told to stand still in the dock."""


class Features(NamedTuple):
    """What the actor reads."""

    poses: Float[Array, "history 3"]
    """The robot in the dock's frame, corrected by what the network sees."""
    closeness: Float[Array, "6"]
    doubt: Float[Array, "3"]
    """The log of the correction's standard deviation, in units of `OFFSET_SCALE`, halved."""
    motion: Float[Array, " 6*history"]
    held: Float[Array, ""]


class DockingEncoder(eqx.Module):
    """See `core.contracts.Encoder`."""

    convolutions: tuple[PatchConv, PatchConv]
    head: Mlp
    config: DockingConfig = eqx.field(static=True)

    def __init__(self, config: DockingConfig, key: Array) -> None:
        shape, keys = config.perception, jax.random.split(key, 3)
        first, second = shape.channels
        self.convolutions = PatchConv(shape.history, first, 4, keys[0]), PatchConv(first, second, 2, keys[1])
        self.head = Mlp(((shape.cells // 8) ** 2 * second + 6, shape.width, shape.width, 6), keys[2])
        self.config = config

    @property
    def action_size(self) -> int:
        return 2 * len(self.config.control.profile_times)

    def start(self) -> Memory:
        history, cells = self.config.perception.history, self.config.perception.cells
        pairs = jnp.zeros((history, 2))
        grids, poses = jnp.zeros((history, cells, cells)), jnp.zeros((history, 3))
        return Memory(Track.empty(), grids, poses, pairs, pairs, pairs, jnp.zeros(()))

    def remember(self, memory: Memory, observation: Observation) -> Memory:
        config = self.config
        track = track_cart(memory.track, observation, DETECTION_WEIGHT)
        pose = invert(compose(track.cart, jnp.array(config.rig.cart.dock_pose)))
        is_first = memory.track.detections == 0
        acceleration = (observation.velocity - memory.velocities[0]) / config.control.period
        return memory._replace(
            track=track,
            grids=_push(memory.grids, occupancy(observation.ranges, track.cart, config)),
            poses=jnp.where(is_first, pose, _push(memory.poses, pose)),
            velocities=_push(memory.velocities, observation.velocity),
            accelerations=_push(memory.accelerations, jnp.where(is_first, 0.0, acceleration)),
        )

    def _locate(self, memory: Memory) -> tuple[Float[Array, "3"], Float[Array, "3"]]:
        """The true dock in the frame of the detected one, and the log of its standard deviation."""
        image = jnp.transpose(memory.grids, (1, 2, 0))
        for convolution in self.convolutions:
            image = jax.nn.relu(convolution(image))
        # Which side of a leg is lit depends on where the robot stands.
        viewpoint = jnp.concatenate([memory.poses[0], jnp.tanh(3 * memory.poses[0])]) / 4
        output = self.head(jnp.concatenate([image.ravel(), viewpoint]))
        return output[:3], 3 * jnp.tanh(output[3:] / 3 + 0.4) - 2

    def loss(self, memory: Memory, truth: Truth) -> Float[Array, ""]:
        """Gaussian negative log-likelihood, weighted by the deviation so that hard views still teach."""
        offset, log_std = self._locate(memory)
        target = compose(memory.poses[0], invert(truth.pose)) / jnp.array(OFFSET_SCALE)
        surprise = log_std + ((offset - target) * jnp.exp(-log_std)) ** 2 / 2
        return jnp.mean(jax.lax.stop_gradient(jnp.exp(log_std)) * surprise)

    def features(self, memory: Memory) -> Features:
        robot = self.config.rig.robot
        offset, log_std = self._locate(memory)
        poses = relative(offset * jnp.array(OFFSET_SCALE), memory.poses)
        fastest = jnp.array(robot.twist_range[1])
        motion = memory.velocities / fastest, memory.accelerations / jnp.array(robot.acceleration), memory.commands / fastest
        return Features(poses, closeness(poses[0]), log_std / 2, jnp.concatenate(motion).ravel(), memory.held)

    def command(self, memory: Memory, features: Features, action: Float[Array, " 2*knots"]) -> tuple[Memory, Action]:
        """Scale the actor's profile, or hold still once the network is sure that the robot is in the dock."""
        config, goal = self.config, self.config.goal
        low, high = jnp.array(config.rig.robot.twist_range)
        shares = action.reshape(-1, 2)
        profile = shares * jnp.where(shares > 0, high, -low)

        error, deviation = features.poses[0], jnp.exp(2 * features.doubt) * jnp.array(OFFSET_SCALE)
        worst = jnp.abs(error) + 2.5 * deviation
        used = jnp.maximum(jnp.linalg.norm(worst[:2]) / goal.position, worst[2] / math.radians(goal.heading_deg))
        located = memory.track.detections > 0
        hold = located & (used < 0.9)
        stopped = jnp.all(jnp.abs(memory.velocities[0]) < 0.6 * jnp.array([goal.speed, math.radians(goal.turn_rate_deg)]))
        docked = hold & stopped & (memory.held > config.max_delay - 1e-3)

        profile = jnp.where(hold | ~located, 0.0, profile)
        held = jnp.where(hold, memory.held + config.control.period, 0.0)
        return memory._replace(commands=_push(memory.commands, jnp.mean(profile, axis=0)), held=held), Action(profile, docked)


def _push(history: Array, newest: Array) -> Array:
    return jnp.concatenate([newest[None], history[:-1]])

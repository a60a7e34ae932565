"""The docking half of the policy: scans to grids, grids to the dock's true place, and actions to SI units.

The network is a learned filter. Each grid is drawn around the place where the cart is believed to be, the
network reads how far the legs are from there, and the belief moves by that much. So it only ever has a small
error to measure, and when it sees nothing it can keep what it knew.
"""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jigwork.core.contracts import Sizes
from jigwork.learn.networks import Mlp, PatchConv
from jigwork.runtime.poses import advance, compose, invert, relative
from jigwork.runtime.trajectory import twist_at
from jigwork.tasks.docking.arrival import Action, stop_and_claim, within
from jigwork.tasks.docking.config import TICK, DockingConfig
from jigwork.tasks.docking.drive import twist_of_shares
from jigwork.tasks.docking.env import Truth, closeness
from jigwork.tasks.docking.grid import occupancy
from jigwork.tasks.docking.sensors import Observation
from jigwork.tasks.docking.tracking import Track, track_cart

DETECTION_WEIGHT = 0.15
"""How far each detection pulls the belief, which frees a network that has taken a wall for a leg."""
UNIT = 0.1
"""The metres or radians that one unit of a correction stands for."""
OVERDRIVE = 1.15
"""An actor's tanh never reaches 1; this lets the robot reach its limits all the same."""
DEVIATIONS, TOLERANCE_USED = 2.5, 0.9
"""The robot stops when its error, plus this many deviations, is within this share of the tolerance."""


class Memory(NamedTuple):
    """The last few steps, newest first. All zeros is the start of an episode."""

    track: Track
    grids: Float[Array, "history cells cells"]
    frames: Float[Array, "history 3"]
    """Where the cart was believed to be when each grid was drawn, in the robot's frame now."""
    poses: Float[Array, "history 3"]
    """The robot, in the frame of the dock as it is believed to be."""
    doubt: Float[Array, "3"]
    """Of the last correction."""
    seen: Float[Array, ""]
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
    """Half the log of the correction's standard deviation, in `UNIT`s."""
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
        inputs = (shape.cells // 8) ** 2 * second + 7 + 3 * shape.history
        self.head = Mlp((inputs, shape.width, shape.width, 6), keys[2])
        self.config = config

    @property
    def sizes(self) -> Sizes:
        features = jax.tree.leaves(jax.eval_shape(lambda encoder: encoder.features(encoder.start()), self))
        return Sizes(sum(part.size for part in features), 0, 2 * len(self.config.control.profile_times))

    def start(self) -> Memory:
        history, cells = self.config.perception.history, self.config.perception.cells
        poses, twists = jnp.zeros((history, 3)), jnp.zeros((history, 2))
        return Memory(
            track=Track.empty(),
            grids=jnp.zeros((history, cells, cells)),
            frames=poses,
            poses=poses,
            doubt=jnp.zeros(3),
            seen=jnp.zeros(()),
            velocities=twists,
            accelerations=twists,
            commands=twists,
            held=jnp.zeros(()),
        )

    def remember(self, memory: Memory, observation: Observation) -> Memory:
        config = self.config
        observation, moved_soundly = _finite(observation)
        # Without odometry the belief cannot be carried, so the robot waits to be shown the cart again.
        detections = jnp.where(moved_soundly, memory.track.detections, 0.0)
        track = track_cart(memory.track._replace(detections=detections), observation, DETECTION_WEIGHT)
        pose = invert(compose(track.cart, jnp.array(config.rig.cart.dock_pose)))
        frames = _push(relative(observation.odometry, memory.frames), track.cart)
        acceleration = (observation.velocity - memory.velocities[0]) / config.control.period
        is_first = detections == 0
        scanned = track.cart
        if observation.scan_poses is not None:
            beams = [lidar.beams for lidar in config.rig.robot.lidars]
            scanned = relative(observation.scan_poses, track.cart)[np.repeat(range(len(beams)), beams)]
        return memory._replace(
            track=track,
            grids=_push(
                jnp.where(is_first, 0.0, memory.grids), occupancy(observation.ranges, scanned, config)
            ),
            frames=jnp.where(is_first, track.cart, frames),
            poses=jnp.where(is_first, pose, _push(memory.poses, pose)),
            doubt=jnp.where(is_first, 0.0, memory.doubt),
            seen=jnp.where(observation.cart_seen, 1.0, 0.0),
            velocities=_push(memory.velocities, observation.velocity),
            accelerations=_push(memory.accelerations, jnp.where(is_first, 0.0, acceleration)),
        )

    def locate(self, memory: Memory) -> tuple[Float[Array, "3"], Float[Array, "3"]]:
        """The true dock in the frame of the believed one, and its log standard deviation, in `UNIT`s."""
        image = jnp.transpose(memory.grids, (1, 2, 0))
        for convolution in self.convolutions:
            image = jax.nn.relu(convolution(image))
        # Which side of a leg is lit depends on where the robot stands.
        viewpoint = jnp.concatenate([memory.poses[0], jnp.tanh(3 * memory.poses[0])]) / 4
        shifts = jnp.tanh(relative(memory.frames[0], memory.frames[1:]) / UNIT)
        inputs = image.ravel(), viewpoint, shifts.ravel(), memory.doubt / 2, memory.seen[None]
        output = self.head(jnp.concatenate(inputs))
        return output[:3], 3 * jnp.tanh(output[3:] / 3 + 0.4) - 2

    def loss(self, memory: Memory, truth: Truth) -> Float[Array, ""]:
        """Gaussian negative log-likelihood, weighted by the deviation so that hard views still teach."""
        correction, log_std = self.locate(memory)
        target = compose(memory.poses[0], invert(truth.pose)) / UNIT
        surprise = log_std + ((correction - target) * jnp.exp(-log_std)) ** 2 / 2
        return jnp.mean(jax.lax.stop_gradient(jnp.exp(log_std)) * surprise)

    def features(self, memory: Memory) -> Features:
        robot = self.config.rig.robot
        correction, log_std = self.locate(memory)
        poses = relative(correction * UNIT, memory.poses)
        fastest, briskest = jnp.array(robot.twist_range[1]), jnp.array(robot.acceleration)
        motion = memory.velocities / fastest, memory.accelerations / briskest, memory.commands / fastest
        return Features(poses, closeness(poses[0]), log_std / 2, jnp.concatenate(motion).ravel(), memory.held)

    def command(self, memory: Memory, features: Features, action: Array) -> tuple[Memory, Action]:
        """Take up the correction, and drive on unless the network is sure that the robot is in the dock."""
        cart = compose(invert(features.poses[0]), -jnp.array(self.config.rig.cart.dock_pose))
        memory = memory._replace(
            track=memory.track._replace(cart=cart), poses=features.poses, doubt=features.doubt
        )
        # Where the robot would come to rest, had it the middle delay.
        rest = advance(features.poses[0], memory.velocities[0], self.config.max_delay / 2)
        worst = jnp.abs(rest) + DEVIATIONS * UNIT * jnp.exp(2 * features.doubt)
        return self.drive(memory, action, within(worst, self.config.goal, TOLERANCE_USED))

    def label(self, command: Action) -> Float[Array, " 2*knots"]:
        low, high = jnp.array(self.config.rig.robot.twist_range)
        limits = jnp.where(command.profile > 0, high, jnp.maximum(-low, 1e-6))
        return (command.profile / limits).ravel() / OVERDRIVE

    def drive(
        self, memory: Memory, action: Float[Array, " 2*knots"], arrived: Bool[Array, ""]
    ) -> tuple[Memory, Action]:
        """Scale an action in [-1, 1] to the rig's limits. The robot waits until it is shown the cart."""
        control, located = self.config.control, memory.track.detections > 0
        shares = jnp.clip(OVERDRIVE * action.reshape(-1, 2), -1, 1)
        profile = jnp.where(located, twist_of_shares(shares, self.config.rig.robot), 0.0)
        held, command = stop_and_claim(
            profile, arrived & located, memory.held, memory.velocities[0], self.config
        )
        command = command._replace(cart=memory.track.cart, located=located)
        middles = TICK * (jnp.arange(control.ticks)[:, None] + 0.5)
        twists = jnp.broadcast_to(
            twist_at(command.profile, control.profile_times, middles), (control.ticks, 2)
        )
        return memory._replace(commands=_push(memory.commands, jnp.mean(twists, axis=0)), held=held), command


def _finite(observation: Observation) -> tuple[Observation, Bool[Array, ""]]:
    """The observation without NaN or infinity, which memory would keep, and whether its motion had none."""

    def is_sound(values: Array) -> Array:
        return jnp.sum(jnp.abs(values)) < 1e6

    moved_soundly = is_sound(observation.velocity) & is_sound(observation.odometry)
    if observation.scan_poses is not None:
        poses = observation.scan_poses
        observation = observation._replace(scan_poses=jnp.where(is_sound(poses), poses, 0.0))
    return observation._replace(
        cart_seen=observation.cart_seen & moved_soundly & is_sound(observation.cart_pose),
        velocity=jnp.where(moved_soundly, observation.velocity, 0.0),
        odometry=jnp.where(moved_soundly, observation.odometry, 0.0),
    ), moved_soundly


def _push(history: Array, newest: Array) -> Array:
    return jnp.concatenate([newest[None], history[:-1]])

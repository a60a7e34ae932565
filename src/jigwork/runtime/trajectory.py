"""From a velocity profile to a trajectory, and the base controller that follows it on odometry."""

from collections.abc import Sequence
from itertools import pairwise

from jigwork.runtime.arrays import Array, join, namespace
from jigwork.runtime.poses import advance, relative


def twist_at(profile: Array, times: Sequence[float], elapsed: Array) -> Array:
    """The twist that a profile [knots, 2] asks for after `elapsed` seconds; the last knot holds."""
    twist = profile[0]
    for knot, (start, end) in enumerate(pairwise(times)):
        share = (elapsed - start) / (end - start)
        twist = twist + (profile[knot + 1] - profile[knot]) * namespace(share).clip(share, 0, 1)
    return twist


def mean_twist(profile: Array, times: Sequence[float], start: Array, seconds: float) -> Array:
    """The twist that does the work of a profile over `seconds` from `start`."""
    early, late = (twist_at(profile, times, start + share * seconds) for share in (0.25, 0.75))
    return (early + late) / 2


def follow(
    profile: Array,
    times: Sequence[float],
    reference: Array,
    odometry: Array,
    elapsed: Array,
    tick: float,
    gain: float,
) -> tuple[Array, Array]:
    """One tick of the base controller: the twist to command, and the trajectory's next pose.

    `reference` is where the trajectory has got to and `odometry` where the robot has; both start at zero with
    each new profile. The law is Kanayama's: the planned twist, plus `gain` times the error along the track
    and in heading, plus a cross-track term that is critically damped at 1 m/s.
    """
    xp = namespace(profile)
    planned = twist_at(profile, times, elapsed + tick / 2)
    error = relative(odometry, reference)
    correction = join(gain * error[0], gain * error[2] + gain**2 / 4 * planned[0] * error[1])
    # A profile of zeros means stop, not drive back to where the robot was told to stop.
    twist = xp.where((profile != 0).any(), planned + correction, planned)
    return twist, advance(reference, planned, tick)

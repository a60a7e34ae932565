"""Which of a log's topics feed which of the controller's inputs, and what stands in for those it lacks."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from jigwork.core.errors import InputError, suggest
from jigwork.runtime.mount import Mount
from jigwork.tasks.docking.logs.frames import Placement
from jigwork.tasks.docking.logs.records import Log, Odometry, Pose, Sweep
from jigwork.tasks.docking.logs.survey import Channel, Survey
from jigwork.tasks.docking.replay.options import NONE, ReplayOptions

IMAGINED_CART = (3.0, 0.0, 0.0)
"""Where a cart is said to be when the log has none: in the middle of the starts of training."""
SHIFT, TURN = 0.02, math.radians(1)
"""Two mountings that differ by less are the same."""
_REARWARD = re.compile(r"rear|back|(^|/)b_", re.IGNORECASE)
_CART = re.compile(r"cart(?!o|es)|dock|dolly", re.IGNORECASE)


class Feed(NamedTuple):
    """One of the rig's lidars."""

    mount: Mount
    channel: Channel | None
    placement: Placement | None
    """Of the log's lidar on the log's robot, if it is known."""
    is_redrawn: bool = False

    @property
    def is_displaced(self) -> bool:
        if self.placement is None:
            return False
        shift, turn = _offset(self.placement, self.mount)
        return shift > SHIFT or turn > TURN or self.placement.sign != self.mount.sign


class Wiring:
    """`assumptions` has a sentence for each choice that neither the log nor the user settled."""

    def __init__(self, log: Log, survey: Survey, mounts: Sequence[Mount], options: ReplayOptions) -> None:
        self.survey, self.options, self._path = survey, options, log.path
        self.assumptions = [
            "The commands move nothing: the robot goes as it went in the log. So an attempt fails unless "
            "the log is of a docking, and that is no verdict on the policy."
        ]
        self.base = self._base()
        self.feeds = self._feeds(mounts)
        self.odometry = self._odometry()
        self.cart = self._cart()
        inputs = *(feed.channel for feed in self.feeds), self.odometry, self.cart
        self.channels = [channel for channel in inputs if channel]
        self.restamped = [channel for channel in self.channels if abs(channel.lag) > options.stale_after]
        """The channels whose stamps give way to their times of recording."""
        for channel in self.restamped:
            self.assumptions.append(
                f"The stamps of {channel.name} are {abs(channel.lag):.2f} s off the recorder's clock, so "
                "the times of recording are used instead. A larger --stale-after keeps the stamps."
            )
        self.assumptions += log.assumptions([channel.topic for channel in self.channels])

    def _named(self, kind: type, name: str, flag: str) -> Channel | None:
        channels = self.survey.of(kind)
        if name == NONE:
            return None
        for spelling in (name, f"/{name}", name.removeprefix("/")):
            if spelling in channels:
                return channels[spelling]
        mend = suggest(name, channels) if channels else "it has none of that kind"
        raise InputError(f"{self._path}: no topic '{name}' for {flag}; {mend}")

    def _base(self) -> str:
        frames, given = self.survey.frames, self.options.base_frame
        names = frames.names | {channel.frame for channel in self.survey.channels.values() if channel.frame}
        if given is None:
            if frames.names - {frames.base, *self.survey.of(Sweep)}:
                self.assumptions.append(f"The robot's frame is {frames.base}. --base-frame names another.")
            return frames.base
        if given.lstrip("/") not in names:
            raise InputError(f"{self._path}: no frame '{given}' for --base-frame; {suggest(given, names)}")
        return given.lstrip("/")

    def _feeds(self, mounts: Sequence[Mount]) -> list[Feed]:
        options = self.options
        if len(options.scans) > len(mounts):
            raise InputError(
                f"--scan is given {len(options.scans)} times, and the rig has {len(mounts)} lidar(s)"
            )
        channels = [self._named(Sweep, name, "--scan") for name in options.scans] or self._pair(mounts)
        channels += [None] * (len(mounts) - len(channels))
        used = [channel for channel in channels if channel]
        if not used or len(set(used)) < len(used):
            raise InputError("--scan must name at least one topic, and none twice")
        if len(options.mounts) not in (0, len(used)):
            raise InputError(f"give --mount once for each of: {', '.join(channel.name for channel in used)}")
        placements = {channel: self._placement(channel) for channel in used} | {
            channel: Placement(x, y, math.radians(yaw))
            for channel, (x, y, yaw) in zip(used, options.mounts, strict=False)
        }
        feeds = []
        for number, (mount, channel) in enumerate(zip(mounts, channels, strict=True), 1):
            feed = Feed(mount, channel, placements[channel] if channel else None)
            feeds.append(feed._replace(is_redrawn=feed.is_displaced and not options.raw_scans))
            self._explain(number, feeds[-1])
        return feeds

    def _explain(self, number: int, feed: Feed) -> None:
        if feed.channel is None:
            self.assumptions.append(
                f"The rig's lidar {number} has no topic. It is taken to see free space all round, as the "
                "robot would not move without it. --scan names a topic for each lidar."
            )
        elif feed.placement is None:
            self.assumptions.append(
                f"The log does not say where the lidar of {feed.channel.name} sits. It is taken to be "
                f"mounted as the rig's lidar {number}: {describe_mount(feed.mount)}. --mount gives its "
                "place."
            )
        elif feed.is_redrawn:
            self.assumptions.append(
                f"{feed.channel.name} is not mounted as the rig's lidar {number}, so its points are redrawn "
                "as that lidar would see them. A robot does not do that; --raw-scans shows what it would "
                "do."
            )

    def _placement(self, channel: Channel) -> Placement | None:
        return self.survey.frames.place(self.base, channel.frame)

    def _pair(self, mounts: Sequence[Mount]) -> list[Channel | None]:
        """Each of the rig's lidars gets the topic most like it, the likeliest pair first."""
        lidars, pairs = list(self.survey.of(Sweep).values()), []
        for lidar in lidars:
            known = self._placement(lidar)
            facing = math.pi if _REARWARD.search(f"{lidar.topic}/{lidar.frame}") else 0.0
            for index, mount in enumerate(mounts):
                shift, turn = _offset(known or Placement(mount.x, mount.y, facing), mount)
                # Where a CARMEN log has one laser in both forms, only ROBOTLASER gives its angles.
                doubt = (known is None, round(shift + turn, 1), lidar.topic in ("FLASER", "RLASER"))
                is_plausible = known is None or turn <= math.pi / 2
                pairs.append((doubt, len(lidar.name), lidar.name, index, lidar, is_plausible))
        chosen: list[Channel | None] = [None] * len(mounts)
        for *_, index, lidar, is_plausible in sorted(pairs):
            # A spare topic that shares a frame or faces the wrong way is a filtered copy, not another lidar.
            is_another = is_plausible and all(lidar.frame != other.frame for other in chosen if other)
            if not chosen[index] and (is_another or not any(chosen)):
                chosen[index] = lidar
        if len(lidars) > 1:
            pairing = ", ".join(f"{c.name} is lidar {n}" for n, c in enumerate(chosen, 1) if c)
            self.assumptions.append(
                f"Of the scan topics {_names(lidars)}: {pairing}, by mounting or else by name. --scan "
                "chooses."
            )
        return chosen

    def _odometry(self) -> Channel | None:
        options, channels = self.options, self.survey.of(Odometry).values()
        if options.velocity is not None:
            return None
        if options.odometry:
            chosen = self._named(Odometry, options.odometry, "--odometry")
        else:
            chosen = min(channels, key=lambda channel: len(channel.name), default=None)
            if chosen and len(channels) > 1:
                self.assumptions.append(
                    f"The odometry is {chosen.name}. --odometry chooses among: {_names(list(channels))}."
                )
        if chosen is None:
            self.assumptions.append(
                "There is no odometry, so the robot is taken to stand still. --velocity gives a steady one."
            )
        return chosen

    def _cart(self) -> Channel | None:
        options, channels = self.options, list(self.survey.of(Pose).values())
        if options.cart is not None:
            return None
        if options.cart_topic:
            chosen = self._named(Pose, options.cart_topic, "--cart-topic")
        else:
            # Most poses in a bag are goals or the robot's own.
            likely = [channel for channel in channels if _CART.search(channel.name)]
            chosen = max(likely, key=lambda channel: channel.count, default=None)
            if chosen:
                self.assumptions.append(
                    f"By its name, {chosen.name} is the cart's pose. --cart-topic chooses."
                )
        if chosen is None:
            self.assumptions.append(
                f"There is no cart pose. Each attempt is told of a cart {IMAGINED_CART[0]:g} m straight "
                "ahead of where it starts, whose legs the scans will not show. --cart places a real one"
                + (f", and --cart-topic takes one of {_names(channels)}." if channels else ".")
            )
        elif self.survey.frames.place(self.base, chosen.frame) is None:
            self.assumptions.append(
                f"No transform joins the frame '{chosen.frame}' of {chosen.name} to {self.base}, so its "
                "poses are taken to be in the robot's frame. --base-frame names that."
            )
        return chosen


def describe_mount(mount: Mount | Placement) -> str:
    place = f"at ({mount.x:z.2f}, {mount.y:z.2f}) m, facing {math.degrees(mount.yaw):z.1f}°"
    return place + (", upside down" if mount.sign < 0 else "")


def _offset(placement: Placement, mount: Mount) -> tuple[float, float]:
    shift = math.hypot(placement.x - mount.x, placement.y - mount.y)
    return shift, abs(math.remainder(placement.yaw - mount.yaw, math.tau))


def _names(channels: list[Channel]) -> str:
    return ", ".join(sorted(channel.name for channel in channels))

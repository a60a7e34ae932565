"""The simulator on the ROS 2 node's topics. Imports wait until they are needed, so that `--help` is quick."""

from collections.abc import Sequence

from jigwork.core.config import Seed
from jigwork.core.errors import InputError
from jigwork.core.settings import from_table, require_type
from jigwork.runtime.ros.session import RosError, ros_session
from jigwork.tasks.docking.config import DockingConfig

MOST_ROBOTS = 64


def publish_simulator(
    config: DockingConfig,
    *,
    robots: int = 1,
    seed: int = 0,
    lockstep: bool = False,
    ros_args: Sequence[str] = (),
) -> None:
    """Simulate `robots`, each in its own scene and namespace, until Ctrl+C or SIGTERM.

    It runs in real time; with `lockstep` it publishes /clock, and waits at each tick for the command of every
    robot that is docking. `ros_args` are the words of a command line from `--ros-args` on.
    """
    require_type(config, DockingConfig, "config")
    from_table(Seed, seed, "seed")
    if not 1 <= robots <= MOST_ROBOTS:
        raise InputError(f"robots: must be from 1 to {MOST_ROBOTS}, not {robots}")
    try:
        with ros_session(ros_args) as session:
            from jigwork.tasks.docking.sim_ros.node import SimulatorNode
            from jigwork.tasks.docking.sim_ros.world import Worlds

            node = SimulatorNode(Worlds(config, seed), robots, lockstep)
            session.add(node)
            while session.is_running:
                session.spin()
    except RosError as error:
        raise InputError(str(error)) from None

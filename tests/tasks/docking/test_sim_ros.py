"""The verdicts of the simulator behind `sim-ros`. tests/runtime/ros has its topics."""

import pytest

from jigwork.tasks.docking import DockingConfig
from jigwork.tasks.docking.config import Goal
from jigwork.tasks.docking.sim_ros.world import Worlds


@pytest.fixture(scope="module")
def worlds():
    return Worlds(DockingConfig(scenario="standard", goal=Goal(seconds=20)), seed=0)


def verdicts(episode, twist, ticks):
    return [figures for _ in range(ticks) if (figures := episode.advance(twist))]


@pytest.mark.parametrize(("report", "verdict"), [("docked", "false_docked"), ("failed", "gave_up")])
def test_the_robots_word_is_judged_by_ground_truth_once(worlds, report, verdict):
    episode = worlds.next_episode()
    figures = episode.advance((0.0, 0.0), report)
    assert figures["verdict"] == verdict and figures["position_error"] == pytest.approx(4.0, abs=0.01)
    assert episode.advance((0.0, 0.0), report) is None


def test_time_runs_from_the_first_move(worlds):
    episode = worlds.next_episode()
    assert verdicts(episode, (0.0, 0.0), 450) == []
    (figures,) = verdicts(episode, (0.05, 0.0), 450)
    assert (figures["verdict"], figures["seconds"]) == ("timeout", 20.0)


def test_contact_is_reported_after_a_verdict_too_and_holds_the_robot(worlds):
    episode = worlds.next_episode()
    episode.advance((0.0, 0.0), "failed")
    assert [figures["verdict"] for figures in verdicts(episode, (0.5, 0.0), 400)] == ["contact"]
    assert 3 < episode.pose[0] < 6 and not episode.observation.velocity.any()

"""What reaches the learner from a host environment, row by row."""

from concurrent.futures import Future
from contextlib import closing
from functools import partial

import numpy as np
import pytest
import toy_envs
from gymnasium.vector import AutoresetMode
from hypothesis import given
from hypothesis import strategies as st

from jigwork.core.contracts import HostEnv
from jigwork.training.host.actor import Actor, Decision, Segment
from jigwork.training.host.simulators import Simulators, ask_spaces
from jigwork.training.host.stream import Stream
from jigwork.training.host.waves import play_wave

MODES = ["single", *AutoresetMode]


def counting(mind, observation, fresh):
    """Its memory counts the observations of the episode before this one."""
    seen = np.where(fresh, 0, mind[0] + 1) if mind else np.zeros(len(fresh), int)
    return Decision(
        [seen], {"features": observation["observation"][:, 0], "seen": seen}, np.zeros(len(fresh))
    )


@pytest.fixture
def simulators(request, mode, terminates):
    made = Simulators(ask_spaces(HostEnv("it", partial(toy_envs.endings, mode, terminates), processes=2)), 3)
    request.addfinalizer(made.close)
    return made


@pytest.mark.parametrize("terminates", [False, True])
@pytest.mark.parametrize("mode", MODES)
def test_every_autoreset_mode_gives_the_same_transitions_and_returns(simulators, mode, terminates):
    lengths = (2, 2, 2) if mode == "single" else (2, 3, 5)
    actor, stream, episodes = Actor(simulators, counting, [1, 2, 3]), Stream((1.0,), None), {}
    for _ in range(8):
        segments = actor.collect(4)
        stream.put(segments)
        for rows, episode, *_ in segments:
            assert rows["final"].tolist() == [False] * (len(rows) - 1) + [True]
            assert (rows["seen"] == rows["features"]).all()
            moves = zip(
                rows["features"], rows["features"][1:], rows["reward"], rows["terminated"], strict=False
            )
            episodes.setdefault(episode, []).extend(moves)
    for (_, lane, number), moves in episodes.items():
        whole = [(t, t + 1, 1, terminates and t + 1 == lengths[lane]) for t in range(lengths[lane])]
        assert moves == (whole if (0, lane, number + 1) in episodes else whole[: len(moves)])
    stream.gather()
    ended = sorted(lengths[lane] for _, lane, number in episodes if (0, lane, number + 1) in episodes)
    assert sorted(episode["return"] for episode in stream.finished()) == ended
    assert len(ended) > 12

    played = play_wave(simulators, lambda *_: np.zeros(3), [4, 5, 6])
    assert [(episode.reward, episode.length) for episode in played] == [(n, n) for n in lengths]


class Later:
    """In place of a pool: the test resolves each job."""

    def __init__(self):
        self.futures = []

    def request(self, contents):
        self.futures.append((future := Future(), contents[0]))
        return [future]

    def settle(self, request, shape):
        return request[0].result()


@given(st.permutations(range(6)), st.sets(st.integers(0, 5), max_size=1))
def test_a_segment_is_released_once_its_rewards_are_in_and_a_failed_one_is_no_transition(order, failed):
    pool = Later()
    stream = Stream((1.0,), pool)
    for part in range(3):
        rows = np.zeros(3, [("name", int), ("reward", "float32"), ("final", bool)])
        rows["name"], rows["reward"], rows["final"] = 2 * part + np.arange(3), 0.5, [False, False, True]
        stream.put([Segment(rows, "one", part == 2, {row: [2 * part + row] for row in range(2)})])
    for count, job in enumerate(order, 1):
        assert stream.finished() == []
        future, content = pool.futures[job]
        future.set_result(None if job in failed else 10.0 * content)
        stream.gather()
        assert stream.ready == 3 * sum({2 * part, 2 * part + 1} <= set(order[:count]) for part in range(3))
    rows = stream.take(9)
    learned = sorted(rows[~rows["final"]][["name", "reward"]].tolist())
    assert learned == [(job, 10 * job + 0.5) for job in range(6) if job not in failed]
    (episode,) = stream.finished()
    assert episode == pytest.approx({"return": np.nan if failed else 153, "length": 6}, nan_ok=True)


@pytest.mark.parametrize(("make", "length"), [(toy_envs.long_vector, 230), (toy_envs.Packing, 5)])
def test_an_episode_is_played_to_its_own_end(make, length):
    with closing(Simulators(ask_spaces(HostEnv("it", make)), 2)) as simulators:
        played = play_wave(simulators, lambda *_: np.ones(2), [1, 2])
    assert [episode.length for episode in played] == [length, length]

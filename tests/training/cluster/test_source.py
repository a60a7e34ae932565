"""The bound on staleness, with actors that the test answers for."""

from types import SimpleNamespace

import numpy as np
import pytest

from jigwork.core.cluster_config import ClusterConfig
from jigwork.core.config import TrainingConfig
from jigwork.core.errors import JigworkError
from jigwork.pool.line import Address
from jigwork.training.cluster import source
from jigwork.training.cluster.crew import Hand, Report, Reports
from jigwork.training.cluster.figures import Figures
from jigwork.training.host.actor import Segment
from jigwork.training.host.stream import Stream


class Scene:
    """A source for 8 environments. A policy is its own version."""

    def __init__(self, actors, lanes, staleness, servers=0):
        cluster = ClusterConfig(staleness=staleness)
        config = SimpleNamespace(seed=0, training=TrainingConfig(envs=8), cluster=cluster)
        self.actors, self.servers = (SimpleNamespace(posts=n, open=lambda: None) for n in (actors, servers))
        self.reports, self.figures, self.shared, self.asked = Reports(), Figures(), [], []
        self.stream = Stream((1.0,), SimpleNamespace(request=self.asked.append))
        self.source = source.CrewSource(
            config, self.actors, self.servers, self.reports, int, self.share, self.figures
        )
        self.hands = [self.tell(self.actors, Hand(post), "joined", lanes) for post in range(actors)]
        self.feed(0, 0)

    def share(self, weights):
        self.shared.append(weights)
        return weights

    def tell(self, crew, hand, kind, value=None):
        self.reports.queue.put(Report(crew, hand, kind, value))
        return hand

    def feed(self, *versions):
        for version in versions:
            self.source.feed(self.stream, version, 100 * version, bool)

    def answer(self, hand, ends=False, jobs=None):
        """Play the round that was ordered: two steps, each worth 1."""
        order = hand.orders.get_nowait()
        rows = np.ones(3, [("reward", np.float32), ("final", bool)])
        self.tell(self.actors, hand, "answered", [Segment(rows, hand, ends, jobs or {})])
        return order

    def ordered(self):
        return [not hand.orders.empty() for hand in self.hands]


@pytest.fixture(autouse=True)
def no_naps(monkeypatch):
    monkeypatch.setattr(source, "NAP_SECONDS", 0)


def test_actors_take_turns_when_all_together_would_pass_the_bound():
    scene = Scene(actors=4, lanes=8, staleness=2)
    assert scene.ordered() == [True, True, False, False]
    scene.answer(scene.hands[0])
    scene.feed(0, 1)
    assert scene.ordered() == [False, True, True, False]


def test_a_late_round_is_left_out_but_counts_in_its_episode():
    scene = Scene(actors=1, lanes=8, staleness=2)
    for version, ends in [(2, False), (5, False), (5, True)]:
        scene.answer(scene.hands[0], ends)
        scene.feed(version, version)
        scene.stream.gather()
    assert scene.stream.ready == 6
    assert scene.stream.finished() == [{"return": 6, "length": 6}]
    row = scene.figures.row()
    assert (row["cluster/dropped"], row["cluster/staleness"], row["cluster/most_staleness"]) == (1, 1, 2)


def test_a_late_round_asks_for_no_slow_reward_and_makes_up_no_return():
    scene = Scene(actors=1, lanes=8, staleness=1)
    scene.answer(scene.hands[0], ends=True, jobs={0: ["netlist"]})
    scene.feed(2)
    assert (scene.asked, scene.stream.waiting, scene.stream.ready) == ([], 0, 0)
    assert np.isnan(scene.stream.finished()[0]["return"])


def test_each_version_is_shared_once_and_sent_only_to_actors_that_lack_it():
    scene = Scene(actors=2, lanes=4, staleness=4)
    guides = []
    for version in (0, 1, 1):
        guides.append([scene.answer(hand)[1] for hand in scene.hands])
        scene.feed(*[version] * 3)
    assert [weights.step for weights in scene.shared] == [0, 100]
    assert guides == [[scene.shared[0]] * 2, [None] * 2, [scene.shared[1]] * 2]


def test_a_lost_actor_gives_its_turn_to_another():
    scene = Scene(actors=2, lanes=8, staleness=1)
    assert scene.ordered() == [True, False]
    scene.tell(scene.actors, scene.hands[0], "lost")
    scene.feed(0, 0)
    assert scene.ordered()[1]
    assert scene.figures.row() == {"cluster/lost": 1, "cluster/dropped": 0, "cluster/actors": 1}


def test_a_server_that_no_actor_can_reach_is_an_error():
    scene = Scene(actors=1, lanes=8, staleness=1, servers=1)
    server = scene.tell(scene.servers, Hand(0), "joined", Address("127.0.0.1", 1, b"", b""))
    with pytest.raises(JigworkError, match="cannot reach an inference server"):
        for _ in range(100):
            scene.feed(0)
            for crew, hand in [(scene.servers, server), (scene.actors, scene.hands[0])]:
                if not hand.orders.empty():
                    hand.orders.get()
                    scene.tell(crew, hand, "answered")

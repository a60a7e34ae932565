import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jigwork.tasks.circuits import CircuitsConfig, agent, graphs, planes
from jigwork.tasks.circuits.env import STARTS, WEIGHTS, PrefixEnv, spaces
from jigwork.training.host.description import describe

quick = settings(max_examples=20, deadline=None, derandomize=True)
episodes = given(st.integers(4, 12), st.booleans(), st.integers(0, 1000))


def play(config, seed):
    """An episode of random actions: each graph with its planes and its info, and the weight."""
    env, rng, is_over = PrefixEnv(config), np.random.default_rng(seed), False
    seen, info = env.reset(seed=seed)
    steps = [(env.graph, seen, info)]
    while not is_over:
        # By move first, or deletions would be rare.
        mask = info["action_mask"].reshape(-1, 2)
        move = rng.choice(np.flatnonzero(mask.any(axis=0)))
        seen, reward, terminated, is_over, info = env.step(
            2 * rng.choice(np.flatnonzero(mask[:, move])) + move
        )
        assert (reward, terminated) == (0, False)
        steps.append((env.graph, seen, info))
    return steps, env.weight


@quick
@episodes
def test_allowed_actions_change_the_graph_and_keep_it_legal(width, carry_in, seed):
    steps, _ = play(CircuitsConfig(width=width, carry_in=carry_in), seed)
    history = [graph for graph, _, _ in steps]
    for graph, _, info in steps:
        mask = info["action_mask"].reshape(*graph.shape, 2)
        assert graphs.is_legal(graph)
        assert mask.any()
        assert not (mask & ~np.stack([graphs.addable(graph), graphs.deletable(graph)], axis=-1)).any()
    assert not any(map(np.array_equal, history, history[1:]))


@quick
@episodes
def test_the_rewards_add_up_to_the_fall_in_cost(width, carry_in, seed):
    steps, weight = play(CircuitsConfig(width=width, carry_in=carry_in), seed)
    rewards = [
        agent.gains([(graphs.nodes(graph), graphs.depth(graph), w) for graph, w in info["reward_jobs"]])
        for _, _, info in steps[1:]
    ]
    first, last = steps[0][0], steps[-1][0]
    area, delay = (math.log(measure(first) / measure(last)) for measure in (graphs.nodes, graphs.depth))
    assert np.sum(rewards, axis=0) == pytest.approx([(1 - weight) * area, weight * delay])


def test_episodes_start_from_ripple_or_sklansky_at_every_weight():
    env, met = PrefixEnv(CircuitsConfig(width=8)), set()
    for seed in range(100):
        seen, _ = env.reset(seed=seed)
        met.add((env.graph.tobytes(), env.weight))
        assert seen[7, 3, planes.WEIGHT] == int(255 * env.weight)
    assert STARTS == ("ripple", "Sklansky")
    assert met == {(graphs.CLASSICS[name](8).tobytes(), weight) for name in STARTS for weight in WEIGHTS}


def test_a_move_cannot_be_undone_at_once():
    env = PrefixEnv(CircuitsConfig(width=8))
    env.reset(seed=0)
    *_, info = env.step(np.ravel_multi_index((6, 5, 0), (8, 8, 2)))
    assert graphs.deletable(env.graph)[6, 5]
    assert not info["action_mask"].reshape(8, 8, 2)[6, 5].any()


def test_the_planes_of_sklanskys_graph_are_those_worked_by_hand():
    seen = planes.draw(graphs.sklansky(8), 0.5)
    assert np.array_equal(seen[..., planes.PRESENT] > 0, (graphs.sklansky(8) > 0) | np.eye(8, dtype=bool))
    assert np.argwhere(seen[..., planes.DELETABLE]).tolist() == [[3, 2], [6, 4], [7, 4], [7, 6]]
    # Without (6, 4), the output (6, 0) takes (5, 0) in place of (3, 0), which feeds four: a level later.
    assert seen[6, 4, [planes.LEVEL, planes.FANOUT]].tolist() == [255 * 2 // 10, 255 * 1 // 5]
    assert seen[6, 4, planes.INSERTED :].tolist() == [0, 0, 0, 255 // 3, 0, 255 // 2, 0]
    # Adding (6, 2) needs (3, 2), which is there, and gives (6, 0) the lower parent (1, 0).
    assert seen[6, 2, [planes.INSERTED, planes.LATER]].tolist() == [255 // 4, 255 // 3]


@quick
@episodes
def test_the_plane_of_inserted_nodes_marks_the_deletions_that_save_one(width, carry_in, seed):
    for graph, seen, _ in play(CircuitsConfig(width=width, carry_in=carry_in), seed)[0]:
        for msb, lsb in np.argwhere(graphs.deletable(graph)):
            saves = graphs.nodes(graphs.delete(graph, msb, lsb)) < graphs.nodes(graph)
            assert saves == (seen[msb, lsb, planes.INSERTED] == 0)


def test_given_times_are_shown():
    config = CircuitsConfig(
        width=4, carry_in=True, carry_arrival_ns=1.0, arrival_ns=(0, 0, 0.5, 0), required_ns=(2, 2, 2, 2, 1)
    )
    env = PrefixEnv(config)
    of_msb, of_lsb, urgency = np.moveaxis(env.reset(seed=0)[0][..., planes.COUNT :], -1, 0)
    assert of_msb[:, 0].tolist() == of_lsb[4].tolist() == [255, 0, 0, 127, 0]
    assert urgency[:, 0].tolist() == [0, 0, 0, 0, 255]
    assert describe("it", env.observation_space, env.action_space, True, 2) == spaces(config)

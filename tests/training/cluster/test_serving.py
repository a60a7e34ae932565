import numpy as np

from jigwork.training.cluster.serving import decide_together
from jigwork.training.host.actor import Decision


def test_each_actor_gets_its_own_lanes_from_a_few_sizes_of_batch():
    def decide(mind, observation, fresh):
        sizes.append(len(fresh))
        return Decision([mind[0] + 1], {"fresh": fresh}, 2 * observation["x"])

    sizes, lanes = [], [np.arange(3) + 10 * actor for actor in range(10)]
    for count in range(1, 11):
        requests = [([own], {"x": own}, own % 2 == 0) for own in lanes[:count]]
        for own, decision in zip(lanes[:count], decide_together(decide, requests), strict=True):
            np.testing.assert_equal(tuple(decision), ([own + 1], {"fresh": own % 2 == 0}, 2 * own))
    assert len(sizes) == 10
    assert set(sizes) == {4, 8, 16, 32}

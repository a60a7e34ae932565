"""A user's package that adds a compiled task: the example, and small tasks that show one behaviour each."""

import numpy as np
import pytest
import safetensors.numpy
import small_tasks
from plugins import example_tasks, installed

import jigwork
from jigwork.core.errors import InputError
from jigwork.training.history import read_history

SMALL = {
    "ppo": {"actor_layers": (16,), "critic_layers": (16,), "epochs": 2},
    "dqn": {"layers": (16,), "batch_size": 32, "replay_size": 1024},
    "es": {"layers": (16,), "population": 8},
    "cloning": {"layers": (16,), "batch_size": 32, "replay_size": 1024},
}
SHORT = {"steps": 2400, "envs": 4, "updates": 1, "validation_episodes": 4}


@pytest.fixture(scope="module", autouse=True)
def tasks():
    with installed(example_tasks() | small_tasks.TASKS):
        yield


def train(task, learner, out, settings=None, **options):
    options = {"learner_config": SMALL[learner], "training": SHORT} | options
    return jigwork.train(task, settings, learner=learner, out=out, quiet=True, **options)


def test_with_its_defaults_the_example_beats_the_tuned_rule(tmp_path):
    found = jigwork.evaluate(jigwork.train("restocking", out=tmp_path, quiet=True))
    policy, rule = (found.trials[name].episodes for name in ("policy", "base_stock"))
    lead = policy["return"] - rule["return"]
    assert found.strongest_baseline == "base_stock"
    assert lead.mean() > 4 * lead.std() / np.sqrt(len(lead))
    np.testing.assert_array_equal(policy["return"], -2 * policy["lost"] - policy["wasted"])
    assert "base_stock" in found.write_report().read_text()


@pytest.mark.parametrize("learner", SMALL)
def test_each_learner_resumes_exactly_and_exports(learner, tmp_path):
    # So little credit that the mask matters.
    unbroken = train("restocking", learner, tmp_path / "unbroken", {"credit": 14})
    run = train("restocking", learner, tmp_path / "stopped", {"credit": 14}, watcher=lambda *_: True)
    assert read_history(run)[-1]["step"] < SHORT["steps"]
    jigwork.resume(run.folder, quiet=True)
    np.testing.assert_equal(*(safetensors.numpy.load_file(r.checkpoint("last")) for r in (run, unbroken)))

    exported = jigwork.OnnxPolicy(jigwork.export_run(run, "onnx", tmp_path / "policy.onnx"), run)
    task, policies = run.task(), (jigwork.load_policy(run), exported)
    generator, actions = np.random.default_rng(0), set()
    for _ in range(40):
        seen = {
            name: generator.uniform(0, 10, x.shape).astype(x.dtype)
            for name, x in task.example_observation().items()
        }
        seen["allowed"] = generator.permutation(16) < 8
        ours, theirs = (int(policy(policy.start(), seen)[1]) for policy in policies)
        assert ours == theirs
        assert seen["allowed"][theirs]
        actions.add(ours)
    assert len(actions) > 2


@pytest.mark.parametrize("learner", SMALL)
def test_a_masked_action_is_never_taken(learner, tmp_path):
    rows = read_history(train("trap", learner, tmp_path))
    assert {row["train/trespasses"] for row in rows} == {0}
    assert rows[-1]["validation/trespasses"] == 0


@pytest.mark.parametrize("learner", ["ppo", "dqn"])
@pytest.mark.parametrize(("terminates", "best"), [(False, 1), (True, 0)])
def test_a_time_limit_is_bootstrapped_from_and_a_termination_is_not(learner, terminates, best, tmp_path):
    settings = SMALL[learner] | {"discount": 0.9, "learning_rate": 0.01}
    options = {"learner_config": settings, "training": SHORT | {"steps": 12_000}}
    run = train("fork", learner, tmp_path, {"terminates": terminates}, **options)
    assert read_history(run)[-1]["validation/action"] == best


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda s, o: (s, o._replace(reward=o.reward * np.ones(2))),
            r"Fork.step gives reward as shape \(2,\)",
        ),
        (lambda s, o: (s, o._replace(terminated=1 * o.terminated)), r"Fork.step gives terminated as int32"),
        (lambda s, o: (s[0], o), r"Fork.step gives state as float32\[\], and it must be float32\[1\]"),
        (lambda s, o: (s, o._replace(terminated=False, truncated=False)), "Fork: an episode went on past"),
    ],
)
def test_a_faulty_environment_is_named(spoil, message, monkeypatch, tmp_path):
    step = small_tasks.Fork.step
    monkeypatch.setattr(small_tasks.Fork, "step", lambda *arguments: spoil(*step(*arguments)))
    with pytest.raises(InputError, match=message):
        train("fork", "es", tmp_path, training=SHORT | {"steps": 8})


def test_cloning_without_a_heuristic_is_refused(tmp_path):
    with pytest.raises(InputError, match="cloning needs a teacher"):
        train("fork", "cloning", tmp_path)

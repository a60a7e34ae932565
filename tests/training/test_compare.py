import json
import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import jigwork
from jigwork.core.config import RunConfig
from jigwork.core.contracts import RETURN
from jigwork.core.runs import Run
from jigwork.report.curves import band, curves_section, settings_figure
from jigwork.report.plots import to_svg
from jigwork.report.statistics import across_runs, difference
from jigwork.training.differences import flat_settings
from jigwork.training.groups import group
from jigwork.training.judging import bound_settings
from jigwork.training.sweeps.space import with_values

T_2 = 4.302653
"""Student's t at 97.5%, with two degrees of freedom."""
ODD = "[red]$\\frac$<b>&"


def test_an_interval_is_across_seeds_if_there_are_several():
    half = T_2 / math.sqrt(3)
    seeds = np.array([[0, 2], [2, np.nan], [-7, 13]])
    assert across_runs(seeds, False) == pytest.approx((2, 2 - half, 2 + half))
    assert across_runs(np.array([[1.0, 2, 3]]), False) == pytest.approx((2, 2 - half, 2 + half))
    assert across_runs(np.array([[1.0, 1], [1, 0]]), True) == (0.75, 0, 1)
    assert across_runs(np.ones((1, 10)), True) == pytest.approx((1, 0.025**0.1, 1))


def test_single_runs_are_paired_by_episode():
    reference, half = np.array([[100.0, 500, 900, 7]]), T_2 / math.sqrt(3)
    found = difference(reference + np.array([1, 2, 3, np.nan]), reference, False)
    assert found == pytest.approx((2, 2 - half, 2 + half))
    # Agresti and Min, with no disagreement in 98 episodes: 1.96 * sqrt(0.5 + 0.5) / 100.
    assert difference(np.ones((1, 98)), np.ones((1, 98)), True) == pytest.approx(
        (0, -0.0196, 0.0196), abs=1e-6
    )


@pytest.mark.parametrize("runs", [1, 4])
def test_seeds_are_compared_as_scipy_does(runs):
    random = np.random.default_rng(0)
    ours, theirs = random.normal(1, 3, (3, 9)), random.normal(0, 1, (runs, 9))
    welch = stats.ttest_ind(ours.mean(1), theirs[0] if runs == 1 else theirs.mean(1), equal_var=False)
    assert difference(ours, theirs, False) == pytest.approx(
        (ours.mean() - theirs.mean(), *welch.confidence_interval())
    )


def history(*points):
    return [{"step": step, "seconds": seconds, "train/return": value} for step, seconds, value in points]


def test_a_band_covers_the_steps_that_all_runs_do():
    runs = history((10, 1, 1), (30, 3, 5)), history((10, 2, 2), (20, 4, 4)), history((10, 3, 3), (20, 6, 5))
    found = band(runs, "train/return", False)
    assert (list(found.steps), list(found.seconds), list(found.mean)) == ([10, 20], [2, 4], [2, 4])
    assert found.high - found.mean == pytest.approx([T_2 / math.sqrt(3)] * 2)
    assert np.isnan(band(runs[:1], "train/return", True).low).all()
    assert band(runs, "validation/return", False) is None
    assert list(band([history((10, 1, 1)), history((11, 1, 3))], "train/return", False).mean) == [2]


def test_text_stays_text_in_plots():
    curves = curves_section({f"_{ODD}": [history((1, 1, 1), (2, 2, 2))]}, RETURN)[0].markup
    tried = {ODD: [ODD, "b"], "rate": [1e-4, 1e-2]}
    for svg in (curves, to_svg(settings_figure(tried, {"rate": "log"}, [1, 2], RETURN))):
        assert "[red]$\\frac$&lt;b&gt;&amp;" in svg and "<b>" not in svg and "mathdefault" not in svg


def test_groups_are_named_by_what_sets_them_apart(tmp_path):
    sac, ppo = (
        RunConfig.default("docking"),
        RunConfig.default("docking", "ppo").with_sections({"training": {"steps": 9}}),
    )
    sac = with_values(sac, {"sac.discount": 0.9, "training.steps": 9})
    configs = (
        sac,
        with_values(sac, {"sac.discount": 0.5}),
        replace(sac, seed=1),
        ppo,
        ppo,
        replace(sac, seed=2),
    )
    runs = [Run(tmp_path / str(number), config) for number, config in enumerate(configs)]
    runs[5].folder.mkdir()
    runs[5].metrics.write_text('{"step": 3}\n')
    assert [(found.label, [runs.index(run) for run in found.runs]) for found in group(runs)] == [
        ("learner=sac, sac.discount=0.9", [0, 2]),
        ("learner=sac, sac.discount=0.5", [1]),
        (f"learner=ppo ({tmp_path / '3'})", [3]),
        (f"learner=ppo ({tmp_path / '4'})", [4]),
        ("learner=sac, stopped_at=3, sac.discount=0.9", [5]),
    ]


def test_a_kept_file_is_known_by_its_content(tmp_path):
    def settings(name, picture):
        inputs = tmp_path / name / "inputs"
        inputs.mkdir(parents=True)
        (inputs / "hall.yaml").write_text("image: hall.png")
        (inputs / "hall.png").write_text(picture)
        config = with_values(RunConfig.default("docking"), {"docking.map": str(inputs / "hall.yaml")})
        return flat_settings(config, inputs.parent)

    assert settings("a", "walls") == settings("b", "walls") != settings("c", "doors")


def test_a_policy_keeps_only_the_settings_that_it_is_made_for():
    base = RunConfig.default("docking")
    period = 2 * base.task_config.control.period
    other = with_values(base, {"docking.scenario": "hard", "docking.control.period": period})
    assert list(bound_settings(other, base.task_config)) == ["control"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two seeds, and a copy of the first that claims to have been trained on shorter episodes."""
    folder = tmp_path_factory.mktemp("runs")
    training = {"steps": 64, "envs": 2, "round": 8, "validate_every": 32, "validation_episodes": 2}
    tiny = {"learner": "ppo", "learner_config": {"batch_size": 16, "epochs": 1}, "training": training}
    made = [jigwork.train("gym:CartPole-v1", seed=n, out=folder / str(n), quiet=True, **tiny) for n in (0, 1)]
    shutil.copytree(made[0].folder, folder / "copy")
    copy = Run(
        folder / "copy",
        with_values(
            made[0].config, {"gym.options.sutton_barto_reward": True, "gym.slow_reward.version": ODD}
        ),
    )
    copy.save_config()
    return *made, copy


def test_runs_are_judged_as_eval_would_judge_the_first(runs):
    comparison = jigwork.compare(runs[0], [runs[2], runs[0].folder], episodes=4, seed=3, quiet=True)
    first, copy = comparison.standings
    assert (
        first.estimates == copy.estimates == jigwork.evaluate(runs[0], episodes=4, seed=3).estimates["policy"]
    )
    assert copy.differences["return"] == (0, 0, 0) and first.across == "episodes"
    assert "gym.options.sutton_barto_reward" in comparison.notes[0]
    with pytest.raises(jigwork.InputError, match="part of the run"):
        comparison.write_report(runs[2].metrics)


def test_the_command_prints_a_table_and_writes_one_page(cli, runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, _ = cli("compare", runs[0].folder, runs[2].folder, "--episodes", 2, runs[1].folder)
    first, second = (line for line in out.splitlines() if line.lstrip().startswith(("1. ", "2. ")))
    assert status == 0 and " seeds" in first and " episodes" in second and ODD in second
    page = (tmp_path / "reports/compare-gym-CartPole-v1.html").read_text()
    assert "wall time (s)" in page and "<b>" not in page and "<script" not in page and 'src="' not in page


def test_json_gives_each_group(cli, runs):
    _, out, _ = cli("compare", runs[1].folder, "--episodes", 2, "--json", "--no-report")
    [only] = json.loads(out)["groups"]
    assert (only["seeds"], only["across"], only["difference"]) == ([1], "episodes", None)


def test_runs_that_cannot_be_compared_are_refused(cli, runs, tmp_path):
    status, _, err = cli("compare", runs[0].folder, "builtin:docking")
    assert status == 2 and "docking" in err and "gym:CartPole-v1" in err
    Run(tmp_path, runs[0].config).save_config()
    status, _, err = cli("compare", runs[0].folder, tmp_path)
    assert status == 2 and "no last checkpoint" in err and "Judging" not in err

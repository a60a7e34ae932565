import shutil
from functools import partial, wraps

import pytest

import jigwork
from jigwork import InputError
from jigwork.core.config import RunConfig
from jigwork.core.runs import Run
from jigwork.tasks.docking.config import HARD, Parts
from jigwork.tasks.docking.parts import reward
from jigwork.tasks.docking.rig import RIGS


def test_a_file_changes_only_what_it_names_and_finds_a_rig_beside_it(tmp_path):
    shutil.copy(RIGS / "round_rb2_cart.toml", tmp_path / "mine.toml")
    (tmp_path / "config.toml").write_text('seed = 3\n[docking]\nrig = "mine.toml"\nhard.aside = 0.5\n')
    config = RunConfig.read(tmp_path / "config.toml", "docking")
    assert (config.seed, config.task_config.rig.robot.radius) == (3, 0.25)
    assert (config.task_config.hard.aside, config.task_config.hard.bias) == (0.5, HARD.bias)
    assert Run.open(Run.create(config, tmp_path / "run").folder).config == config


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[sac]\nbatchsize = 3", "sac.batchsize: unknown key; did you mean 'batch_size'?"),
        ("[docking.hard]\nasid = 3", "docking.hard.asid: unknown key; did you mean 'aside'?"),
        ("steps = 3", "steps: unknown key; put it under [training]"),
        ("[training]\nsteps = -3", "training.steps: should be greater than 0"),
        ("training = 3", "training: should be a table"),
        ("seed = -1", "seed: should be greater than or equal to 0"),
        ("task = 'other'", "task is 'other'"),
        ("[task]\nrig = 'x'", "task must be a name"),
        ("[docking.hard]\ndelay = [0, 300]", "hard.delay is in seconds"),
        ("[docking.hard]\ndistance = [0.5, 1]", "hard.distance starts at 0.5 m"),
        ("[docking.control]\nperiod = 0.12", "period must be a multiple of 0.05"),
        ("x = " + "[" * 5000, "nested too deeply"),
        ("#" * (2 << 20), "larger than"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "config.toml").write_text(content)
    with pytest.raises(InputError) as caught:
        RunConfig.read(tmp_path / "config.toml", "docking")
    assert str(tmp_path / "config.toml") in str(caught.value)
    assert message in str(caught.value)


@pytest.mark.parametrize("function", [lambda *_: 0.0, wraps(reward)(lambda *_: 0.0), partial(reward)])
def test_a_part_that_resume_could_not_find_is_refused(function):
    with pytest.raises(InputError, match="top of a module"):
        Parts(reward=function)


@pytest.mark.parametrize("name", ["task_config", "learner_config", "training", "config"])
def test_settings_of_the_wrong_type_are_named(name, tmp_path):
    with pytest.raises(InputError, match=f"^{name.replace('learner_config', 'sac')}: must be"):
        jigwork.train("docking", out=tmp_path, **{name: ["hard"]})

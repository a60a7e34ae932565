import pytest

from jigwork import InputError
from jigwork.core.config import RunConfig
from jigwork.core.runs import Run

CONFIG = RunConfig.default("docking")


def test_nothing_is_ever_overwritten(tmp_path):
    Run.create(CONFIG, tmp_path / "run")
    with pytest.raises(InputError, match="already holds a run"):
        Run.create(CONFIG, tmp_path / "run")
    with pytest.raises(InputError, match="not empty"):
        Run.create(CONFIG, tmp_path)
    with pytest.raises(InputError, match="part of the run"):
        Run.open(tmp_path / "run").output(tmp_path / "run" / "config.toml")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_default_folders_are_numbered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [str(Run.create(CONFIG, None).folder) for _ in range(2)] == ["runs/docking-1", "runs/docking-2"]


def test_there_is_one_writer_at_a_time(tmp_path):
    run = Run.create(CONFIG, tmp_path)
    with run.writing(), pytest.raises(InputError, match="another process"), Run.open(tmp_path).writing():
        pass


def test_a_later_format_is_refused(tmp_path):
    Run.create(CONFIG, tmp_path)
    path = tmp_path / "config.toml"
    path.write_text(path.read_text().replace("format = 1", "format = 2"))
    with pytest.raises(InputError, match="upgrade jigwork"):
        Run.open(tmp_path)

import gc
import os
import tempfile
from importlib.metadata import version
from pathlib import Path

import hypothesis
import pytest
from filelock import FileLock

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

# XLA's older emitters compile the docking simulator in three fifths of the time, and it runs no slower.
# XLA aborts at a flag that it has dropped, so only the release that was tried gets it.
XLA_FLAGS = "--xla_cpu_use_fusion_emitters=false" if version("jaxlib").startswith("0.10.") else ""
# These start first, so that no worker is left with one at the end. Neighbours compile different programs.
LONG_FILES = [
    "training/test_loop.py",
    "tasks/assembly/test_tasks.py",
    "physics/test_assemblies.py",
    "runtime/test_real_robots.py",
    "runtime/test_real_hazards.py",
    "tasks/gym/test_learning.py",
    "cli/test_commands.py",
    "training/cluster/test_on_ray.py",
    "test_example_package.py",
    "tasks/docking/maps/test_factory.py",
    "test_install.py",
    "export/test_onnx.py",
    "runtime/test_guard.py",
    "tasks/docking/test_baseline.py",
]


def pytest_configure(config):
    """Tests, xdist's workers and the processes that they start all share what any of them has compiled.

    JAX writes an entry in place. One that is half written fails to unpack, and JAX warns and compiles.
    """
    gc.set_threshold(50_000)  # tracing makes millions of objects
    os.environ.setdefault("XLA_FLAGS", XLA_FLAGS)
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="compiled-", ignore_cleanup_errors=True)
        config.add_cleanup(folder.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = folder.name


def pytest_collection_modifyitems(items):
    places = {Path(__file__).parent / name: place for place, name in enumerate(LONG_FILES)}
    items.sort(key=lambda item: places.get(item.path, len(places)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"skipped, which CI does not allow: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def common_folder(tmp_path_factory):
    """It is the same for all the workers of one test run."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session")
def made_once(common_folder, tmp_path_factory):
    """Gives the file or folder that `make(path)` writes, in whichever worker first asks for that name."""

    def get(name, make):
        path = common_folder / name
        with FileLock(f"{path}.lock"):
            if not path.exists():
                make(draft := tmp_path_factory.mktemp("draft") / name)
                draft.rename(path)
        return path

    return get


@pytest.fixture(scope="module")
def glue_cache(common_folder):
    """The plugins' glue takes seconds to compile, so the processes of one test run share it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(common_folder / "cache"))
        yield


@pytest.fixture(scope="session")
def shared_data():
    if "JIGWORK_TEST_DATA" not in os.environ:
        pytest.skip("JIGWORK_TEST_DATA is not set")
    return Path(os.environ["JIGWORK_TEST_DATA"])


@pytest.fixture(scope="session")
def tiny_config(tmp_path_factory):
    """A config file for a docking run of five short stretches."""
    path = tmp_path_factory.mktemp("config") / "tiny.toml"
    path.write_text(
        """
        [training]
        steps = 8000
        envs = 8
        encoder_batch_size = 8
        encoder_examples = 64
        validate_every = 3200
        validation_episodes = 8
        checkpoint_seconds = 0.001
        [sac]
        batch_size = 32
        replay_size = 2048
        [docking.goal]
        seconds = 12
        """
    )
    return path


@pytest.fixture(scope="session")
def tiny_run(tiny_config, made_once):
    """An unbroken run of `tiny_config`. Tests must not change it."""
    import jigwork
    from jigwork.core.runs import Run

    return Run.open(
        made_once("tiny-run", lambda out: jigwork.train("docking", config=tiny_config, out=out, quiet=True))
    )


@pytest.fixture(scope="session")
def mir_policy(made_once):
    """The builtin docking policy's ONNX file, for the rig `mir100_dolly`. Tests must not change it."""
    import jigwork

    return made_once("mir.onnx", lambda out: jigwork.export_run("builtin:docking", "onnx", out))


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process: (exit status, stdout, stderr)."""
    from jigwork.cli.main import main

    def run(*words):
        try:
            main([str(word) for word in words])
        except SystemExit as stop:
            return stop.code, *capsys.readouterr()
        return 0, *capsys.readouterr()

    return run

import os
from pathlib import Path

import hypothesis
import pytest

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"skipped, which CI does not allow: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def compilation_cache(tmp_path_factory):
    """Many tests, and the processes that they start, compile the same programs."""
    import jax

    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(tmp_path_factory.mktemp("compiled"))
    jax.config.update("jax_compilation_cache_dir", os.environ["JAX_COMPILATION_CACHE_DIR"])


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
def tiny_run(tiny_config, tmp_path_factory):
    """An unbroken run of `tiny_config`. Tests must not change it."""
    import jigwork

    return jigwork.train("docking", config=tiny_config, out=tmp_path_factory.mktemp("run"), quiet=True)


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

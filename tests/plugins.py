"""Makes tasks look installed, without touching the environment's packages."""

import tempfile
import tomllib
from contextlib import contextmanager
from pathlib import Path

import pytest

from jigwork.core import registry

EXAMPLE = Path(__file__).parent.parent / "examples" / "restocking"


def example_tasks():
    """The entry points that the example's own pyproject.toml declares."""
    return tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]["jigwork.tasks"]


@contextmanager
def installed(tasks):
    """Gives the folders that another process needs on its path to find `tasks` too."""
    with tempfile.TemporaryDirectory() as site, pytest.MonkeyPatch.context() as patch:
        record = Path(site) / "plugins-1.dist-info"
        record.mkdir()
        (record / "METADATA").write_text("Metadata-Version: 2.1\nName: plugins\nVersion: 1\n")
        lines = [f"{name} = {target}" for name, target in tasks.items()]
        (record / "entry_points.txt").write_text("\n".join(["[jigwork.tasks]", *lines]))
        patch.syspath_prepend(site)
        patch.syspath_prepend(EXAMPLE)
        registry._entries.cache_clear()
        try:
            yield [site, str(EXAMPLE)]
        finally:
            registry._entries.cache_clear()

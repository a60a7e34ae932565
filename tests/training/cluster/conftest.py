import contextlib

import pytest

from jigwork.pool.worker import Worker
from jigwork.training.cluster import site


class PlainNodes:
    """A cluster without Ray: every worker is a process of ours."""

    local = True

    def __init__(self):
        self.workers = []

    def hire(self, cpus=1.0, gpus=0.0, near=False):
        def hire(*arguments):
            self.workers.append(worker := Worker(*arguments))
            return worker

        return hire

    def named(self, name):
        return [worker for worker in self.workers if worker.name == name]

    def share(self, value):
        return value

    def free(self):
        return 2, 0


@pytest.fixture
def nodes(monkeypatch):
    """What any `ray=` then connects to. None of its workers may outlive the test."""
    made = PlainNodes()
    monkeypatch.setattr(site, "connect", lambda address: contextlib.nullcontext(made))
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    yield made
    assert [worker.name for worker in made.workers if worker._process.poll() is None] == []

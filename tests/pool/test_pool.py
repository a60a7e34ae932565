import os
import time

import numpy as np
import pytest

from jigwork.core.errors import InputError, JigworkError
from jigwork.core.pool_config import PoolConfig
from jigwork.pool.pool import MAX_VANISHINGS, JobError, Pool, Tool
from jigwork.pool.worker import VanishedError, Worker

inline_or_not = pytest.mark.parametrize("workers", [0, 2])


def tool(measure):
    return Tool("meter", "1", {"scale": 1}, measure)


def nobody(*_):
    raise AssertionError("no worker should be hired")


@inline_or_not
def test_results_outlive_the_pool_and_then_need_no_worker(tmp_path, workers):
    meter = tool(lambda x: np.array([x, -x]))
    with Pool(meter, PoolConfig(workers=workers), tmp_path) as pool:
        assert pool.map([1, 2, 1]) == [(1, -1), (2, -2), (1, -1)]
        assert (pool.evaluated, pool.cached, pool.pending) == (2, 1, 0)
        with Pool(meter, PoolConfig(cache=tmp_path), tmp_path / "unused", nobody) as second:
            assert second.map([2, 1]) == [(2, -2), (1, -1)]


def test_another_name_version_or_setting_is_evaluated_afresh(tmp_path):
    for n, change in enumerate([{}, {"name": "other"}, {"version": "2"}, {"settings": {"scale": 2}}]):
        with Pool(tool(lambda _: n)._replace(**change), PoolConfig(workers=0), tmp_path) as pool:
            assert pool.map(["same"]) == [(n,)]


def test_submit_does_not_wait_and_keeps_its_own_copy(tmp_path):
    def measure(state):
        while not (tmp_path / "go").exists():
            time.sleep(0.01)
        return state.sum()

    with Pool(tool(measure), PoolConfig(workers=1)) as pool:
        state, futures = np.zeros(2), []
        for value in (1, 2, 1):
            state[:] = value
            futures.append(pool.submit(state))
        assert pool.pending == 2
        (tmp_path / "go").touch()
        assert [future.result() for future in futures] == [(2,), (4,), (2,)]
        assert pool.evaluated == 2


def test_a_crashed_job_is_retried_on_a_fresh_worker(tmp_path):
    def measure(_):
        if not (tmp_path / "pid").exists():
            (tmp_path / "pid").write_text(str(os.getpid()))
            os._exit(1)
        return os.getpid()

    with Pool(tool(measure), PoolConfig(workers=1)) as pool:
        assert pool.map(["x"]) != [(int((tmp_path / "pid").read_text()),)]
        assert (pool.evaluated, pool.retried, pool.failed) == (1, 1, 0)


@pytest.mark.parametrize(
    ("measure", "cause", "timeout"),
    [
        (lambda _: 1 / 0, "raised ZeroDivisionError", 60),
        (lambda _: os._exit(7), "exit status 7", 60),
        (lambda _: time.sleep(600), "timed out after 0.1 s", 0.1),
        (lambda _: float("nan"), "returned nan", 60),
    ],
)
def test_a_failed_job_is_reported_remembered_and_not_cached(tmp_path, measure, cause, timeout):
    with Pool(tool(measure), PoolConfig(workers=1, retries=1, timeout=timeout), tmp_path) as pool:
        for _ in range(2):
            with pytest.raises(JobError, match=f"^meter could not evaluate 'netlist.*{cause}.*2 attempts"):
                pool.submit("netlist" * 1000).result()
        assert (pool.evaluated, pool.retried, pool.failed, len(pool.failures)) == (0, 1, 1, 1)
        assert len(pool.failures[0]) < 300
    with Pool(tool(len), PoolConfig(workers=0), tmp_path) as mended:
        assert mended.map(["netlist" * 1000]) == [(7000,)]


@pytest.mark.parametrize("answer", [None, "1", b"1", [], [1, float("inf")], [[1]], {1: 2}, 1j, 10**400])
def test_only_finite_numbers_are_results(answer):
    with Pool(tool(lambda _: answer), PoolConfig(workers=0)) as pool, pytest.raises(JobError):
        pool.map([0])


def test_a_tool_that_cannot_start_fails_its_jobs():
    def hire(name, _, timeout):
        return Worker(name, lambda: __import__("no_such_tool"), timeout)

    with Pool(tool(len), PoolConfig(workers=2, retries=0), None, hire) as pool:
        for future in [pool.submit(n) for n in range(5)]:
            with pytest.raises(JobError, match=r"no worker could start.*no_such_tool"):
                future.result()
        with pytest.raises(JigworkError, match="no_such_tool"):
            pool.wait_ready()


@pytest.mark.parametrize("vanishings", [3, MAX_VANISHINGS])
def test_vanished_workers_use_no_retries_up_to_a_cap(vanishings):
    left = list(range(vanishings))

    class Spot:
        def __init__(self, *_):
            self.wait_ready = self.close = lambda: None

        def call(self, *_):
            if left:
                raise VanishedError(f"spot {left.pop()} vanished")
            return (1.0,)

    with Pool(tool(len), PoolConfig(workers=1, retries=0), None, Spot) as pool:
        assert isinstance(pool.submit("x").exception(), JobError) == (vanishings == MAX_VANISHINGS)


def test_close_ends_running_jobs_and_their_processes(tmp_path):
    def measure(_):
        (tmp_path / str(os.getpid())).touch()
        time.sleep(600)

    with Pool(tool(measure), PoolConfig(workers=2)) as pool:
        assert pool.wait_ready()
        futures = [pool.submit(n) for n in range(4)]
        while len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.01)
    assert all("closed" in str(future.exception(0)) for future in futures)
    assert (pool.failed, pool.pending) == (0, 0)
    for path in tmp_path.iterdir():
        with pytest.raises(ProcessLookupError):
            os.kill(int(path.name), 0)
    with pytest.raises(JigworkError, match="is closed"):
        pool.submit(0)


def test_settings():
    assert [PoolConfig(workers=n).backlog_limit() for n in (0, 4)] == [8, 32]
    assert PoolConfig(backlog=3).backlog_limit() == 3
    with pytest.raises(InputError, match="workers"):
        PoolConfig(workers=-1)

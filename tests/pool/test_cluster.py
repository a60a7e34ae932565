import collections
import logging
import os
import re
import signal
import socket
import sys
import threading
import time
from pathlib import Path

import pytest
from ray_cluster import require_isolation, run_isolated, run_on_loopback, two_nodes, wait_until

from jigwork.core.errors import InputError
from jigwork.core.pool_config import PoolConfig
from jigwork.pool import cluster as cluster_module
from jigwork.pool import ray_worker
from jigwork.pool.cluster import connect
from jigwork.pool.pool import Pool, Tool
from jigwork.pool.worker import CrashedError, RaisedError, TimedOutError, VanishedError, WorkerError


def local_pool():
    require_isolation()
    before = dict(os.environ)
    home = os.environ["HOME"]
    tool = Tool("tool", "1", None, lambda x: (x * x, os.environ["HOME"] == home))
    with connect("local") as cluster:
        assert os.environ["HOME"] == home
        with Pool(tool, PoolConfig(workers=2), None, cluster.hire(cpus=1000)) as pool:
            assert pool.wait_ready(120)
            assert pool.map(range(4)) == [(x * x, 1) for x in range(4)]
        with pytest.raises(InputError, match="1000 GPUs"):
            cluster.hire(gpus=1000)
        hire = cluster.hire()
    assert not (changed := os.environ.items() ^ before.items()), changed
    with pytest.raises(WorkerError, match="closed"):
        hire("late", dict, 1)


def test_a_local_cluster_keeps_to_loopback():
    run_on_loopback(local_pool)


class Subject:
    def echo(self, value):
        return value

    def fail(self):
        raise ValueError("no good")

    def crash(self):
        os._exit(3)

    def hang(self):
        time.sleep(600)

    def host(self):
        return os.getppid()


def failures_are_as_on_one_machine(cluster):
    worker = cluster.hire()("subject", Subject, 60)
    for number in range(20):
        worker.send("echo", number)
    assert [worker.receive() for _ in range(20)] == list(range(20))
    with pytest.raises(RaisedError, match=r"subject raised ValueError at .*test_cluster.py:\d+: no good"):
        worker.call("fail")
    worker.timeout = 0.2
    with pytest.raises(TimedOutError):
        worker.call("hang")
    worker.close()

    worker = cluster.hire()("subject", Subject, 60)
    with pytest.raises(CrashedError, match="exit status 3"):
        worker.call("crash")
    worker.close()

    worker = cluster.hire()("subject", lambda: __import__("only_on_the_laptop"), 60)
    with pytest.raises(InputError, match=r"'only_on_the_laptop'.*install it on every node"):
        worker.wait_ready()
    worker.close()


def a_silent_node_has_vanished(cluster):
    worker = cluster.hire(cpus=0)("subject", Subject, 600)
    host = worker.call("host")
    os.kill(host, signal.SIGSTOP)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(VanishedError, match="stopped answering"):
        patch.setattr(ray_worker, "PING_SECONDS", 0.1)
        patch.setattr(ray_worker, "SILENT_SECONDS", 0.1)
        worker.call("hang")
    os.kill(host, signal.SIGCONT)
    worker.close()


def a_request_that_fits_no_node_is_reported(cluster):
    notices = []
    logging.getLogger(cluster_module.__name__).addFilter(lambda record: notices.append(record.msg))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError, match="64 CPUs and 0 GPUs"):
        patch.setattr(ray_worker, "NOTICE_SECONDS", 0.01)
        patch.setattr(ray_worker, "UNFIT_SECONDS", 1.0)
        cluster.hire(cpus=64)("giant", dict, 1).wait_ready()
    assert notices == ["giant needs 64 CPUs and 0 GPUs, which no node has; waiting for one to join"]


def a_killed_node_loses_nothing(cluster, nodes, folder):
    def measure(x):
        with (folder / "log").open("a") as log:
            log.write(f"{x}\n")
        if os.environ["TEST_NODE"] == "other" and x >= 10:
            (folder / "caught").touch()
            time.sleep(600)
        while x >= 10 and not (folder / "caught").exists():
            time.sleep(0.01)
        return x * x

    tool, resolved = Tool("square", "1", None, measure), []
    with Pool(tool, PoolConfig(workers=2, retries=0), folder, cluster.hire()) as pool:
        assert pool.wait_ready(120)
        futures = [pool.submit(x) for x in range(30)]
        for x, future in enumerate(futures):
            future.add_done_callback(lambda _, x=x: resolved.append(x))
        wait_until(lambda: len(resolved) == 29)
        (lost,) = set(range(30)) - set(resolved)
        nodes.kill_node()
        # The head has no room for a second worker, so its one must take the job over.
        assert [future.result(120) for future in futures] == [(x * x,) for x in range(30)]
    assert (pool.evaluated, pool.retried, pool.failed) == (30, 1, 0)
    assert sorted(resolved) == list(range(30))
    with Pool(tool, PoolConfig(), folder, cluster.hire()) as again:
        assert again.map(range(30)) == [(x * x,) for x in range(30)]
    started = collections.Counter(map(int, (folder / "log").read_text().split()))
    assert started == collections.Counter([*range(30), lost])


def on_two_nodes(folder):
    with two_nodes() as nodes, connect(nodes.address) as cluster:
        failures_are_as_on_one_machine(cluster)
        a_silent_node_has_vanished(cluster)
        a_request_that_fits_no_node_is_reported(cluster)
        a_killed_node_loses_nothing(cluster, nodes, Path(folder))


def test_workers_and_a_pool_on_two_nodes(tmp_path):
    assert run_isolated(on_two_nodes, tmp_path) == ""  # Ray's news of the lost node is not on stdout


def bad_addresses():
    require_isolation()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address, mend in [
            (f"127.0.0.1:{closed.getsockname()[1]}", "cannot reach it"),
            ("127.0.0.1", "HOST:PORT"),
            ("ray://127.0.0.1:10001", "on a node of the cluster"),
        ]:
            with pytest.raises(InputError, match=mend), connect(address):
                pass
    for greeting, mend in [(b"HTTP/1.1 400", "not Ray's head"), (b"\0\0\0\4", "no node")]:
        with socket.create_server(("127.0.0.1", 0)) as server:

            def answer():
                with server.accept()[0] as client:
                    client.recv(100)
                    client.sendall(greeting)

            threading.Thread(target=answer).start()
            with pytest.raises(InputError, match=mend), connect(f"127.0.0.1:{server.getsockname()[1]}"):
                pass


def test_a_bad_address_is_an_input_error():
    run_isolated(bad_addresses)


def test_without_ray_the_install_command_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setitem(sys.modules, "ray._private", None)
    with pytest.raises(InputError, match=re.escape('pip install ".[ray]"')), connect("local"):
        pass

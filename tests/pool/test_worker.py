import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from jigwork.core.errors import InputError
from jigwork.pool import worker as worker_module
from jigwork.pool.worker import CrashedError, RaisedError, TimedOutError, Worker, WorkerError


def runner(timeout=60):
    """A worker that runs Python text. Its class is local, so it is pickled whole."""

    class Runner:
        def run(self, text):
            return eval(text, {name: __import__(name) for name in ("os", "re", "subprocess", "sys", "time")})

        def echo(self, value):
            return value

        def fail(self):
            import json

            json.loads("{\n")

        def refuse(self):
            raise InputError("rig.toml: mend it")

        def hang(self):
            re.match("(a*)*b", "a" * 100)  # holds the interpreter's lock

    return closing(Worker("runner", Runner, timeout))


def assert_ends(pid):
    deadline = time.monotonic() + 60
    while subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout[:1] not in b"Z":
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_answers_come_in_order_whatever_the_object_prints(capfd):
    with runner() as worker:
        worker.send("run", "print('noise'), os.write(1, b'more'), sys.stdin.read()")
        worker.send("echo", 2)
        assert (worker.receive(), worker.receive()) == ((None, 4, ""), 2)
        big = np.arange(1_000_000)
        np.testing.assert_array_equal(worker.call("echo", big), big)
    assert capfd.readouterr() == ("", "noise\nmore")


def test_the_child_imports_nothing_heavy_and_finds_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "users_module.py").write_text("answer = 42")
    monkeypatch.chdir(tmp_path)
    with runner() as worker:
        assert not {"numpy", "pydantic", "jax", "ray"} & set(worker.call("run", "list(sys.modules)"))
        assert worker.call("run", "__import__('users_module').answer") == 42


def test_an_exception_names_the_users_line_and_the_worker_goes_on():
    with runner() as worker:
        with pytest.raises(
            RaisedError, match=r"^runner raised JSONDecodeError at \S+test_worker.py:\d+: Exp"
        ):
            worker.call("fail")
        with pytest.raises(InputError, match=r"^rig.toml: mend it$"):
            worker.call("refuse")
        with pytest.raises(RaisedError, match="cannot pickle"):
            worker.call("run", "(x for x in [])")
        assert worker.call("echo", 1) == 1


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("os._exit(3)", "exit status 3"),
        ("sys.exit(4)", "exit status 4"),
        ("os.kill(os.getpid(), 15)", "killed by SIGTERM"),
        ("os._exit(5) if os.fork() else time.sleep(600)", "exit status 5"),
    ],
)
def test_a_crash_says_how_it_ended(text, ending):
    with runner() as worker:
        for _ in range(2):
            with pytest.raises(CrashedError, match=f"^runner crashed: {ending}$"):
                worker.call("run", text)


def test_a_hang_is_located_and_killed_with_its_subprocesses():
    with runner() as worker:
        sleeper = worker.call("run", "subprocess.Popen(['sleep', '600']).pid")
        worker.timeout = 0.3
        with pytest.raises(
            TimedOutError, match=r"^runner timed out after 0.3 s; it hung at \S+test_worker.py:"
        ):
            worker.call("hang")
        assert_ends(worker.pid)
        assert_ends(sleeper)


def test_a_slow_start_is_not_a_time_out_but_an_endless_one_is(monkeypatch):
    with closing(Worker("slow", lambda: time.sleep(0.5), 0.01)) as worker:
        worker.wait_ready()
    monkeypatch.setattr(worker_module, "START_SECONDS", 0.2)
    worker = Worker("endless", lambda: time.sleep(600), 0.01)
    with closing(worker), pytest.raises(TimedOutError, match=r"0.2 s while starting"):
        worker.call("anything", bytes(1_000_000))


def test_a_failed_build_is_raised_by_receive():
    with closing(Worker("broken", lambda: 1 / 0, 60)) as worker:
        for _ in range(2):
            worker.send("anything")
            with pytest.raises(RaisedError, match=r"^broken raised ZeroDivisionError"):
                worker.receive()
    lock = threading.Lock()
    with pytest.raises(InputError, match="locked cannot be sent"):
        Worker("locked", lambda: lock, 60)


def test_close_closes_the_object_once(tmp_path):
    class Closable:
        def close(self):
            with (tmp_path / "closed").open("a") as file:
                file.write("closed")

    worker = Worker("closable", Closable, 60)
    worker.wait_ready()
    worker.close()
    worker.close()
    assert (tmp_path / "closed").read_text() == "closed"
    with pytest.raises(WorkerError, match="closable was closed"):
        worker.call("close")


SCRIPT = """
import re, subprocess, sys
from jigwork.pool.worker import Worker
class Stuck:
    def hang(self):
        print(subprocess.Popen(["sleep", "600"]).pid, flush=True)
        re.match("(a*)*b", "a" * 100)
worker = Worker("stuck", Stuck, 600)
print(worker.pid, file=sys.stderr, flush=True)
worker.call("hang")
"""


def test_a_hung_worker_dies_with_its_killed_parent(tmp_path):
    Path(tmp_path, "script.py").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], stderr=subprocess.PIPE) as parent:
        pids = [int(parent.stderr.readline()) for _ in range(2)]
        assert os.getsid(pids[0]) != os.getsid(parent.pid)  # so Ctrl+C does not reach it
        parent.send_signal(signal.SIGKILL)
    for pid in pids:
        assert_ends(pid)

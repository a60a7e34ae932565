"""Real Ray clusters for tests, in a network that has only loopback.

A test calls `run_isolated(scenario)`, and the scenario, a function of a test module, uses `two_nodes`.
"""

import contextlib
import inspect
import ipaddress
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from benchmarks import network
from jigwork.pool import ray_session

ROOT = Path(__file__).parents[1]
# Under this name the functions of the test's module are pickled whole, as those of a user's script are.
_RUN = "import runpy, sys; runpy.run_path(sys.argv[1], run_name='scenario')[sys.argv[2]](*sys.argv[3:])"


def run_isolated(scenario, *words, under=(), timeout=300):
    """Call `scenario` with `words` as strings, in a process of its own, and return what it printed."""
    if missing := network.what_is_missing():
        pytest.skip(missing)
    python = [sys.executable, "-c", _RUN, inspect.getfile(scenario), scenario.__name__, *words]
    # The shell is process 1, which adopts and buries orphans.
    command = network.isolated("sh", "-c", '"$@"; exit $?', "sh", *under, *python)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")])}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-6000:]
    return done.stdout


def run_on_loopback(scenario, *words):
    """The namespace lets nothing out; strace shows that nothing tried."""
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    calls = "trace=connect,bind,sendto,sendmsg,sendmmsg"
    with tempfile.NamedTemporaryFile("r") as file:
        strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-s", "0", "-e", calls, "-o", file.name]
        run_isolated(scenario, *words, under=strace)
        trace = file.read()
    assert set(re.findall(r"sa_family=(\w+)", trace)) <= {"AF_UNIX", "AF_INET", "AF_INET6", "AF_NETLINK"}
    found = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace)
    assert len(found) == trace.count("sa_family=AF_INET") > 0
    addresses = {ipaddress.ip_address(text.removeprefix("::ffff:")) for text in found}
    assert [address for address in addresses if not address.is_loopback] == []


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def require_isolation():
    assert network.is_isolated(), "this starts Ray, so it runs only through run_isolated"


class Nodes:
    """A head, which `connect(nodes.address)` joins, and further nodes. Their workers see `TEST_NODE`."""

    def __init__(self, home):
        from ray.cluster_utils import Cluster

        self._home = home
        self._cluster = Cluster()
        self._others = []

    @property
    def address(self):
        return self._cluster.address

    def add_node(self, cpus, **options):
        head = self._cluster.head_node is None
        if head:
            options |= {"include_dashboard": False, "temp_dir": str(self._home)}
        options["env_vars"] = {"TEST_NODE": "head" if head else "other"}
        with ray_session.starting_nodes(self._home):
            node = self._cluster.add_node(node_ip_address=ray_session.LOOPBACK, num_cpus=cpus, **options)
        if not head:
            self._others.append(node)

    def kill_node(self):
        """End the newest node without warning, as a spot machine ends."""
        self._cluster.remove_node(self._others.pop(), allow_graceful=False)

    def shutdown(self):
        while self._others:
            self.kill_node()
        if self._cluster.head_node:
            self._cluster.remove_node(self._cluster.head_node, allow_graceful=False)
        self._cluster.shutdown()


@contextlib.contextmanager
def two_nodes(cpus=(1, 1)):
    """`cpus` are the head's and the other node's. Child processes inherit the token, and can join too."""
    require_isolation()
    with ray_session.silence(), ray_session.private_home() as home:
        os.environ["RAY_TMPDIR"] = str(home)  # or Ray notes this cluster's address for the whole machine
        (home / "ray").mkdir()
        nodes = Nodes(home)
        try:
            for count in cpus:
                nodes.add_node(count)
            yield nodes
        finally:
            nodes.shutdown()
            del os.environ["RAY_TMPDIR"]

"""Starts or joins Ray so that it contacts nothing but its own cluster.

By default Ray reports usage, asks the cloud's metadata addresses where it runs, and finds its own address
by a route to a public resolver. The switches are undocumented in part: read them again when raising Ray.
"""

import logging
import os
import secrets
import signal
import site
import socket
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from jigwork.core.errors import InputError, JigworkError
from jigwork.pool.line import LOOPBACK

_REACH_SECONDS = 5
_SET_BY_RAY = ("PYTHONBREAKPOINT", "RAY_CLIENT_MODE")
_HOMES = ("HOME", "USERPROFILE")
# Ray's sockets lie deep in its folder, and a socket's path may have about 100 bytes.
_LONGEST_TEMPORARY_FOLDER = 20


@contextmanager
def session(address: str) -> Iterator[None]:
    """Ray is connected within this. Afterwards the environment and the signal handlers are as before."""
    with ExitStack() as stack:
        stack.enter_context(_environment(**{name: os.environ.get(name) for name in _SET_BY_RAY}))
        stack.enter_context(silence())
        import ray

        if ray.is_initialized():
            raise InputError("this process is already connected to Ray; call ray.shutdown() first")
        stack.enter_context(_news_on_stderr())
        if threading.current_thread() is threading.main_thread():
            handler = signal.getsignal(signal.SIGTERM) or signal.SIG_DFL
            stack.callback(signal.signal, signal.SIGTERM, handler)
        if address == "local":
            home = stack.enter_context(private_home())
            stack.callback(ray.shutdown, wait_for_processes=True)
            _start(home)
        else:
            stack.callback(ray.shutdown)
            _join(address)
        yield


@contextmanager
def private_home() -> Iterator[Path]:
    """A folder for a cluster of our own. Within this, Ray's token is a new one that is kept there."""
    from ray._private.authentication_test_utils import reset_auth_token_state

    short = len(tempfile.gettempdir()) <= _LONGEST_TEMPORARY_FOLDER or os.name != "posix"
    parent = None if short else "/tmp"
    with tempfile.TemporaryDirectory(prefix="ray", dir=parent, ignore_cleanup_errors=True) as folder:
        home = Path(folder)
        (home / "ray_bootstrap_config.yaml").write_text("{}")  # without it, Ray asks the metadata addresses
        (home / "token").write_text(secrets.token_hex(32))
        token = str(home / "token")
        try:
            with _environment(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=None, RAY_AUTH_TOKEN_PATH=token):
                reset_auth_token_state()
                yield home
        finally:
            reset_auth_token_state()


@contextmanager
def starting_nodes(home: Path) -> Iterator[None]:
    """Ray's processes that are started within this live in `home`, and keep to loopback."""
    # PYTHONUSERBASE keeps what `pip install --user` put under the real home.
    moved = dict.fromkeys(_HOMES, str(home)) | {"PYTHONUSERBASE": site.getuserbase()}
    with _environment(**moved, no_proxy=f"{os.environ.get('no_proxy', '')},{LOOPBACK}".lstrip(",")):
        yield


@contextmanager
def silence() -> Iterator[None]:
    """Within this, Ray reports nothing and does not look for its own address."""
    try:
        from ray._private import ray_constants
    except ModuleNotFoundError:
        raise InputError('Ray is not installed; in a clone of jigwork, run: pip install ".[ray]"') from None
    # Ray sends one report even when they are off. It goes to a port that we hold and do not listen on.
    with socket.socket() as sink:
        sink.bind((LOOPBACK, 0))
        with _environment(
            RAY_USAGE_STATS_ENABLED="0",
            RAY_USAGE_STATS_REPORT_URL=f"http://{LOOPBACK}:{sink.getsockname()[1]}/",
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        ):
            # This process read the last of those when it imported Ray.
            before, ray_constants.ENABLE_RAY_CLUSTER = ray_constants.ENABLE_RAY_CLUSTER, False
            try:
                yield
            finally:
                ray_constants.ENABLE_RAY_CLUSTER = before


@contextmanager
def _news_on_stderr() -> Iterator[None]:
    """Ray prints its cluster's news on stdout, which is for our results, and has no setting to stop it."""
    from ray._private import worker

    original = worker.print_worker_logs

    def show(batch: Any, _: Any, *options: Any) -> None:
        # Having more workers than cores is what we asked for.
        if not any("maximum expected startup concurrency" in line for line in batch.get("lines", ())):
            original(batch, sys.stderr, *options)

    worker.print_worker_logs = show  # type: ignore[assignment]
    try:
        yield
    finally:
        worker.print_worker_logs = original


def _start(home: Path) -> None:
    real_home = {name: os.environ[name] for name in _HOMES if name in os.environ}
    try:
        with starting_nodes(home), warnings.catch_warnings():
            # JAX warns of any fork, and Ray's are each followed by an exec.
            warnings.filterwarnings("ignore", r"os\.fork\(\) was called", RuntimeWarning)
            _init(
                address="local",
                include_dashboard=False,
                runtime_env={"env_vars": real_home},  # for workers; only Ray's own services need the other
                _node_ip_address=LOOPBACK,
                _temp_dir=str(home),
                _skip_env_hook=True,
            )
    except Exception as error:
        raise JigworkError(f"Ray did not start: {_gist(error)}") from error


def _join(address: str) -> None:
    from ray._private.services import find_node_ids, get_ray_address_from_environment

    target = address
    if address == "auto":
        try:
            target = get_ray_address_from_environment("auto", None)
        except ConnectionError:
            raise InputError("Ray address 'auto': no cluster runs on this machine; give HOST:PORT") from None
    host, _, port = target.rpartition(":")
    if "://" in host or not (host and port.isdecimal() and 0 < int(port) < 1 << 16):
        raise InputError(
            f"Ray address '{target}': give 'local', 'auto' or the head's HOST:PORT, "
            "and run jigwork on a node of the cluster"
        )
    try:
        # Ray itself would try for many minutes.
        _greet(host.strip("[]"), int(port))
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Ray address '{target}': cannot reach it ({getattr(error, 'strerror', None) or error}); "
            "check that the head is running, or give 'local'"
        ) from None
    if not find_node_ids():
        raise InputError(
            f"Ray address '{target}': no node of a cluster runs on this machine; run jigwork on the head, "
            f"or first run: ray start --address {target}"
        )
    try:
        with _environment(RAY_gcs_server_port_wait_time_s="1"):  # one attempt, not twenty
            _init(address=target)
    except Exception as error:
        raise InputError(
            f"Ray address '{target}': cannot join it ({_gist(error)}); jigwork must run on a node of the "
            "cluster, with its token and its versions of Ray and Python"
        ) from error


def _greet(host: str, port: int) -> None:
    """Raise unless a gRPC server answers there. One begins with HTTP/2's SETTINGS, a frame of type 4."""
    with socket.create_connection((host, port), _REACH_SECONDS) as probe:
        if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):
            probe.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
            with probe.makefile("rb") as answer:
                if answer.read(4)[3:] != b"\x04":
                    raise ConnectionError("what answers is not Ray's head, whose port is usually 6379")


def _init(**options: Any) -> None:
    import ray

    ray.init(logging_level=logging.ERROR, **options)


def _gist(error: Exception) -> str:
    return f"{' '.join(str(error).split()) or type(error).__name__:.300}"


@contextmanager
def _environment(**values: str | None) -> Iterator[None]:
    def apply(changes: dict[str, str | None]) -> None:
        for name, value in changes.items():
            if value is None:
                with suppress(KeyError):
                    del os.environ[name]
            else:
                os.environ[name] = value

    before = {name: os.environ.get(name) for name in values}
    apply(values)
    try:
        yield
    finally:
        apply(before)

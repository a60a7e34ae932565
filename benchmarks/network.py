"""Runs a command in a network of its own that has only loopback, for software that looks for peers."""

import os
import shutil
import socket
import subprocess

_PREPARE = 'ip link set lo up && mount -t tmpfs tmpfs /dev/shm && exec "$@"'


def isolated(*words: object) -> list[str]:
    """The command line that runs `words` there."""
    as_root = ["--map-root-user"] if os.geteuid() else []
    # With process ids of its own, nothing that the command starts outlives it.
    spaces = ["--net", "--ipc", "--mount", "--pid", "--mount-proc", "--kill-child"]
    return ["unshare", *as_root, *spaces, "sh", "-c", _PREPARE, "sh", *map(str, words)]


def what_is_missing() -> str:
    """Why `isolated` cannot work here, or nothing."""
    if not shutil.which("unshare"):
        return "it needs Linux's unshare"
    trial = subprocess.run(isolated("true"), capture_output=True, text=True)
    return f"cannot make a network namespace: {trial.stderr.strip()}" if trial.returncode else ""


def is_isolated() -> bool:
    """Whether loopback is all that this process has."""
    return [name for _, name in socket.if_nameindex()] == ["lo"]

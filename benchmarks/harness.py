"""A benchmark's row, and the fresh process that each side is measured in."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import network

ROOT = Path(__file__).parent.parent
PEERS = ROOT / ".venv-peers" / "bin" / "python"


class Row(NamedTuple):
    """A ratio above 1 means that we are ahead."""

    ours: float
    peer: float
    peer_name: str
    unit: str
    ratio: float
    note: str


def measure(module: str, *arguments: object, peer: bool = False, isolated: bool = False) -> dict[str, Any]:
    """Run a module of `benchmarks` with nothing compiled beforehand; it prints its figures as JSON, last."""
    if peer:
        subprocess.run(["make", "--silent", "peers"], cwd=ROOT, check=True, stdout=sys.stderr)
    command = [str(PEERS) if peer else sys.executable, "-m", f"benchmarks.{module}", *map(str, arguments)]
    command = network.isolated(*command) if isolated else command
    environment = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    done = subprocess.run(command, cwd=ROOT, env=environment, check=True, stdout=subprocess.PIPE, text=True)
    figures = json.loads(done.stdout.splitlines()[-1])
    print(module, *arguments, figures, file=sys.stderr)
    return figures

"""How far our in-process delays are from OpenSTA's, on 200 random netlists for each library."""

import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.circuits.samples import SURROUND, libraries, random_netlist
from jigwork.tasks.circuits import opensta
from jigwork.tasks.circuits.config import CircuitsConfig
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.timing import time_netlist

EACH = 40


def disagreements(liberty: Path) -> np.ndarray:
    """In per cent, over every circuit, with and without times, loads and a surround of the user's."""
    random, found = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        (surround := Path(folder, "datapath.v")).write_text(SURROUND)
        arrival, required = (tuple(random.uniform(0, 0.7, count).tolist()) for count in (32, 33))
        for options in (
            {"width": 64},
            {"carry_in": True, "carry_arrival_ns": 0.3, "arrival_ns": arrival, "required_ns": required},
            {"width": 16, "surround": surround},
            {"width": 24, "circuit": "incrementer", "wire_load_ff": 0.0, "output_load_ff": 30.0},
            {"width": 19, "circuit": "priority_encoder", "wire_load_ff": 4.0},
        ):
            problem = Problem.of(CircuitsConfig(liberty=liberty, **options))
            netlists = [random_netlist(problem, random) for _ in range(EACH)]
            ours = np.array([time_netlist(problem, netlist).delay for netlist in netlists])
            found.append(100 * np.abs(ours / opensta.delays(problem, netlists) - 1))
    return np.concatenate(found)


if __name__ == "__main__":
    errors = {name: disagreements(path) for name, path in libraries().items()}
    print(json.dumps({name: {"worst": each.max(), "mean": each.mean()} for name, each in errors.items()}))

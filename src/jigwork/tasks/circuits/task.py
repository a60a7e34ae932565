"""Prefix circuits as a task. Imports wait until they are needed, so that `--help` loads no Numba or JAX."""

from __future__ import annotations

import os
import re
from dataclasses import fields, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from jigwork.core.contracts import (
    Contender,
    Encoder,
    HostEnv,
    Metric,
    Remark,
    Saved,
    Search,
    Task,
    Tree,
    Verdict,
)
from jigwork.core.errors import InputError
from jigwork.core.files import write_file
from jigwork.tasks.circuits import agent
from jigwork.tasks.circuits.config import CircuitsConfig

if TYPE_CHECKING:
    from jax import Array

    from jigwork.core.config import RunConfig
    from jigwork.core.runs import Run
    from jigwork.tasks.circuits.evaluators import Evaluator
    from jigwork.tasks.circuits.problem import Problem

# The tool comes first, since its designs are the same for every run; each run sizes the classics for itself.
_FRONT_METRICS = (
    Metric("mean_area_saved_vs_tool", "over the tool's range of delays, evenly in log delay; 0.25 is 25%"),
    Metric("area_saved_vs_tool", "the most in that range"),
    Metric("matched_area_saved_vs_tool", "the most at the delay of one of the tool's designs"),
    Metric(
        "least_area_saved_vs_tool", "the least in that range; -1 if nothing is as fast as the tool's fastest"
    ),
    Metric("mean_area_saved_vs_classic", "as for the tool, against the best classic graph at each delay"),
    Metric("linear_mean_area_saved_vs_classic", "the same, evenly in delay"),
    Metric("area_saved_vs_classic", "the most"),
    Metric("matched_area_saved_vs_classic", "the most at the delay of a classic design"),
    Metric("least_area_saved_vs_classic", "the least"),
    Metric("fastest_ns", "the least delay"),
    Metric("fastest_area", "of the fastest design, in the library's unit"),
    Metric("energy_pj", "of the fastest design, for one operation on random operands"),
    Metric("leakage_nw", "of the fastest design"),
    Metric("smallest_area", "the least area"),
    Metric("designs", "points of the front"),
)
_SIZE_METRICS = (
    Metric("nodes_saved", "against the smallest classic graph within the depth"),
    Metric("nodes", "prefix nodes"),
    Metric("depth", "levels of nodes"),
)
STEPS = {"builtin": 640_000, "abc": 8000, "command": 1600}
"""Annealing's default budget by evaluator, from `FULL_WIDTH` up. The first takes two cores ten minutes."""
FULL_WIDTH = 32
_INCLUDE = re.compile(rb'(`include\s*")([^"\n\0]+)(?=")')


class CircuitsTask(Task):
    """See `core.contracts.Task`."""

    config_type: ClassVar[type] = CircuitsConfig
    has_designs: ClassVar[bool] = True
    episodes: ClassVar[int] = 1
    learner = "anneal"
    reward_weights = agent.REWARD_WEIGHTS
    config: CircuitsConfig

    @property
    def is_size(self) -> bool:
        return self.config.objective == "size"

    @property
    def depth(self) -> int:
        """The most levels that the size objective allows."""
        return self.config.depth or self.config.least_depth

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return _SIZE_METRICS if self.is_size else _FRONT_METRICS

    @property
    def label(self) -> str:
        return f"{self.config.circuit}-{self.config.width}" + f"-depth-{self.depth}" * self.is_size

    @cached_property
    def problem(self) -> Problem:
        """It reads the library and the surround."""
        require_extra()
        from jigwork.tasks.circuits.problem import Problem

        return Problem.of(self.config)

    @cached_property
    def evaluator(self) -> Evaluator:
        problem = self.problem
        from jigwork.tasks.circuits.evaluators import make_evaluator

        return make_evaluator(self.config, problem)

    def defaults(self, learner: str) -> dict[str, dict[str, Any]]:
        own = agent.defaults(learner, self.config)
        return own | {"training": {"steps": self._default_steps()}} if learner == "anneal" else own

    def search(self, config: RunConfig, cache: Path | None) -> Search:
        evaluator = self.evaluator  # A bad library is refused now, though only an export of a size needs it.
        if not self.is_size:
            from jigwork.tasks.circuits.search import FrontSearch

            return FrontSearch(config, self.problem, evaluator, cache)
        if config.has_policy or config.learner_config.moves != "all":
            raise InputError("objective: size has a search of its own; leave out --learner and anneal.moves")
        from jigwork.tasks.circuits.fewest import SizeSearch

        return SizeSearch(self.config.columns, self.depth, config.seed, config.learner_config.threads)

    def judge(self, saved: Saved, run: Run) -> Verdict:
        require_extra()
        from jigwork.tasks.circuits.judging import judge_front, judge_size

        if self.is_size:
            return judge_size(saved, run, self.config.columns, self.depth)
        return judge_front(saved, run, self.evaluator)

    def check_policy(self, trained: CircuitsConfig) -> None:
        # A user may have to mend their command, as when its program has moved.
        for name in (field.name for field in fields(trained) if field.name != "command"):
            if getattr(trained, name) != getattr(self.config, name):
                raise InputError(f"{name} differs from what these designs were found for; train a run for it")

    def remarks(self, training: bool = False) -> dict[str, Remark]:
        if self.is_size:
            return {}
        remarks = {}
        if self.config.liberty is None:
            sentence = (
                "The cell library is a generic one, which stands for no real process; give yours as --liberty"
            )
            remarks["generic"] = Remark(1, sentence)
        sentence = "jigwork models no placement or routing: every net has the same wire load"
        return remarks | {"wire_load_ff": Remark(1000 * self.problem.wire_load, sentence)}

    def keep_inputs(self, folder: Path) -> CircuitsConfig:
        config = self.config
        if path := config.liberty:
            copy = folder / ("library.lib" + ".gz" * (path.suffix == ".gz"))
            write_file(copy, path.read_bytes())
            config = replace(config, liberty=copy)
        if path := config.surround:
            config = replace(config, surround=_keep_verilog(path, folder))
        return config

    def env(self, training: bool = False) -> HostEnv:
        return self._env

    def encoder(self, key: Array) -> Encoder:
        return agent.encoder(self.config)

    def example_observation(self) -> Tree:
        return agent.example_observation(self.config)

    def baselines(self) -> dict[str, Contender]:
        return agent.baselines(self.config, self._env)

    @cached_property
    def _env(self) -> HostEnv:
        return agent.host_env(self.config, self.evaluator)

    def _default_steps(self) -> int:
        if self.is_size:
            require_extra()
            from jigwork.tasks.circuits.fewest import steps

            return steps(self.config.columns)
        return round(STEPS[self.config.evaluator] * min(self.config.width / FULL_WIDTH, 1) ** 2)


def require_extra() -> None:
    """Refuse to go on without the packages that only this task needs."""
    if missing := [name for name in ("numba", "pyosys") if find_spec(name) is None]:
        raise InputError(
            f'circuits needs {" and ".join(missing)}; in a clone of jigwork, run: pip install ".[circuits]"'
        )


def _keep_verilog(top: Path, folder: Path) -> Path:
    """Copy `top` into `folder` with all that it includes, and give the copy."""
    names = {top.resolve(): "surround" + (".sv" if top.suffix.lower() == ".sv" else ".v")}
    files = [top]

    def renamed(directive: re.Match[bytes]) -> bytes:
        for place in (file.parent, top.parent):
            if os.path.isfile(included := place / os.fsdecode(directive[2])):  # noqa: PTH113 (Path's can raise)
                if included.resolve() not in names:
                    names[included.resolve()] = f"surround.{len(names)}"
                    files.append(included)
                return directive[1] + names[included.resolve()].encode()
        return directive[0]

    for file in files:
        write_file(folder / names[file.resolve()], _INCLUDE.sub(renamed, file.read_bytes()))
    return folder / names[top.resolve()]

"""`evaluate`: a policy beside the heuristics it replaces, on the same unseen episodes."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from jigwork.core.config import Seed
from jigwork.core.contracts import Contender, Controller, HostEnv, Metric, Remark, Task, Trial
from jigwork.core.files import file_name, write_file
from jigwork.core.runs import Checkpoint, Run
from jigwork.core.settings import from_table, lay_over, to_table
from jigwork.learn.checkpoints import load_notes
from jigwork.learn.policy import load_policy, policy_file
from jigwork.report.statistics import Estimate, estimate
from jigwork.training.episodes import record_episodes
from jigwork.training.history import read_history
from jigwork.training.keys import stream_key
from jigwork.training.players import Player
from jigwork.training.scoring import open_scoring

EpisodeCount = Annotated[int, Field(strict=True, gt=0, le=10_000_000)]


@dataclass(frozen=True)
class Evaluation:
    """How the policy and each baseline did. In `trials` and `estimates` the policy comes first."""

    run: Run
    task: Task
    subject: str
    """What was judged, and which settings differed from the run's."""
    episodes: int
    seed: int
    trials: dict[str, Trial]
    estimates: dict[str, dict[str, Estimate]]
    remarks: dict[str, Remark]
    """What the task says of its cases, such as the share of draws that a map `rejected`."""

    @property
    def metrics(self) -> list[Metric]:
        """Those of the task's that these settings give."""
        return _given(self.task, self.trials)

    @property
    def strongest_baseline(self) -> str:
        headline = self.task.metrics[0].name
        return max(
            (name for name in self.trials if name != "policy"),
            key=lambda name: -math.inf if (mean := self.estimates[name][headline].mean) is None else mean,
        )

    def summary(self) -> dict[str, Any]:
        """What `eval --json` prints. A mean over no episodes is None."""
        contenders = {"policy": "policy", "baseline": self.strongest_baseline}
        return {"task": self.run.config.task, "episodes": self.episodes} | {
            role: {metric: found.mean for metric, found in self.estimates[name].items()}
            for role, name in contenders.items()
        }

    def write_report(self, path: str | Path | None = None) -> Path:
        """Write one self-contained HTML file, by default among the run's reports."""
        from jigwork.report.page import render_page

        name = file_name(f"{self.run.config.task}-{self.task.label}")
        path = self.run.output(path or self.run.reports / f"{name}.html")
        episodes = f"{self.episodes:,} episodes it never trained on, seed {self.seed}"
        sentences = self.subject, episodes, *(remark.sentence for remark in self.remarks.values())
        page = render_page(
            title=f"{self.run.config.task}, {self.task.label}",
            subtitle=". ".join(sentences) + ".",
            metrics=self.metrics,
            estimates=self.estimates,
            sections=self.task.sections(self.trials),
            history=read_history(self.run),
        )
        write_file(path, page.encode())
        return path


def evaluate(
    run: str | Path | Run,
    task_config: Any = None,
    *,
    episodes: int | None = None,
    seed: int = 0,
    checkpoint: Checkpoint | None = None,
    controller: Controller | None = None,
) -> Evaluation:
    """Judge a run's policy and its task's baselines.

    `task_config` changes the cases, never the policy. `checkpoint` is as for `load_policy`, and a
    `controller` is judged in the policy's place.
    """
    from_table(Seed, seed, "seed")
    run = Run.open(run)
    if isinstance(task_config, dict):
        task_config = lay_over(run.config.task_config, task_config, "task_config")
    task: Task = run.task(task_config)
    count = from_table(EpisodeCount, task.episodes if episodes is None else episodes, "episodes")
    task.check_policy(run.config.task_config)
    remarks = task.remarks()
    contenders = {
        "policy": Contender(task.judging_env(), controller or load_policy(run, checkpoint))
    } | task.baselines()
    key, abandoned = stream_key("evaluation", seed), threading.Event()

    def judge(contender: Contender) -> Trial:
        env, judged = contender
        with closing(Player(env, run.config.training.envs, task.reward_weights, scoring)) as player:
            found = player.run(judged, "evaluation", seed, count, abandoned.is_set)
        return Trial(
            found, _no_states if isinstance(env, HostEnv) else partial(record_episodes, env, judged, key)
        )

    # Compiling takes as long as running, and both release the interpreter's lock.
    with (
        ThreadPoolExecutor() as threads,
        open_scoring(contenders["policy"].env, run.config.pool, run.cache) as scoring,
    ):
        try:
            trials = dict(zip(contenders, threads.map(judge, contenders.values()), strict=True))
        finally:
            abandoned.set()
    metrics = _given(task, trials)
    estimates = {
        name: {metric.name: estimate(trial.episodes[metric.name], metric.is_rate) for metric in metrics}
        for name, trial in trials.items()
    }
    subject = f"{run.name}, through {type(controller).__name__}" if controller else _describe(run, checkpoint)
    trained, judged = (to_table(config or run.config.task_config) for config in (None, task_config))
    if changed := [name for name in judged | trained if judged.get(name) != trained.get(name)]:
        subject += f", with a change of {', '.join(changed)}"
    return Evaluation(run, task, subject, count, seed, trials, estimates, remarks)


def _given(task: Task, trials: dict[str, Trial]) -> list[Metric]:
    return [metric for metric in task.metrics if metric.name in trials["policy"].episodes]


def _no_states(numbers: Any) -> list[Any]:
    return []


def _describe(run: Run, checkpoint: Checkpoint | None) -> str:
    path = policy_file(run, checkpoint)
    step = load_notes(path)["step"]
    return f"{run.name} ({path.stem} checkpoint, step {step:,} of {max(step, run.config.training.steps):,})"

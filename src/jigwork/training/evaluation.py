"""`evaluate`: a policy beside the heuristics it replaces, on the same unseen episodes; or a run's designs
beside their rivals."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from jigwork.core.config import Seed
from jigwork.core.contracts import RETURN, Controller, Metric, Remark, Task, Trial, Verdict
from jigwork.core.errors import InputError
from jigwork.core.files import file_name, write_file
from jigwork.core.runs import Checkpoint, Run
from jigwork.core.settings import from_table, lay_over, to_table
from jigwork.learn.designs import load_designs
from jigwork.report.statistics import Estimate, estimate
from jigwork.training.history import read_history

EpisodeCount = Annotated[int, Field(strict=True, gt=0, le=10_000_000)]


@dataclass(frozen=True)
class Evaluation:
    """How the policy and each baseline did. In `trials` and `estimates` the policy comes first.

    Designs stand in the policy's place. They have a `verdict` and no `trials`, and `episodes` counts them.
    """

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
    verdict: Verdict | None = None

    @property
    def metrics(self) -> list[Metric]:
        """Those of the task's that these settings give."""
        return [metric for metric in self.task.metrics if metric.name in self.estimates["policy"]]

    @property
    def columns(self) -> dict[str, dict[str, Estimate]]:
        """The `estimates` by the headings that a table gives them."""
        headings = {"policy": "found"} if self.verdict else {}
        return {headings.get(name, name): found for name, found in self.estimates.items()}

    @property
    def strongest_baseline(self) -> str:
        headline = self.task.metrics[0].name
        return max(
            (name for name in self.estimates if name != "policy"),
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
        episodes = (
            [] if self.verdict else [f"{self.episodes:,} episodes it never trained on, seed {self.seed}"]
        )
        sentences = self.subject, *episodes, *(remark.sentence for remark in self.remarks.values())
        page = render_page(
            title=f"{self.run.config.task}, {self.task.label}",
            subtitle=". ".join(sentences) + ".",
            metrics=self.metrics,
            estimates=self.columns,
            sections=self.verdict.sections() if self.verdict else self.task.sections(self.trials),
            history=read_history(self.run),
            learned=RETURN if self.verdict else None,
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
    """Judge a run's policy and its task's baselines, or, if the task has designs, those.

    `task_config` changes the cases, never the policy. `checkpoint` is as for `load_policy`, and a
    `controller` is judged in the policy's place.
    """
    from_table(Seed, seed, "seed")
    run = Run.open(run)
    if isinstance(task_config, dict):
        task_config = lay_over(run.config.task_config, task_config, "task_config")
    task: Task = run.task(task_config)
    refuse_for_designs(
        task, episodes=episodes, seed=seed or None, checkpoint=checkpoint, controller=controller
    )
    count = from_table(EpisodeCount, task.episodes if episodes is None else episodes, "episodes")
    task.check_policy(run.config.task_config)
    trained, judged = (to_table(config or run.config.task_config) for config in (None, task_config))
    changed = [name for name in judged | trained if judged.get(name) != trained.get(name)]
    change = f", with a change of {', '.join(changed)}" if changed else ""
    if task.has_designs:
        return _of_designs(run, task, change)
    from jigwork.training.trials import run_trials

    remarks = task.remarks()
    subject, trials = run_trials(run, task, count, seed, checkpoint, controller)
    metrics = [metric for metric in task.metrics if metric.name in trials["policy"].episodes]
    estimates = {
        name: {metric.name: estimate(trial.episodes[metric.name], metric.is_rate) for metric in metrics}
        for name, trial in trials.items()
    }
    return Evaluation(run, task, subject + change, count, seed, trials, estimates, remarks)


def refuse_for_designs(task: Task | type[Task], **options: object) -> None:
    """Refuse those `options` that are given, if the task is judged by its designs."""
    for name, value in options.items():
        if task.has_designs and value is not None:
            raise InputError(
                f"{name}: this task is judged by its designs, with no policy or episodes; leave it out"
            )


def _of_designs(run: Run, task: Task, change: str) -> Evaluation:
    saved, progress = load_designs(run)
    verdict, step = task.judge(saved, run), progress["step"]
    subject = f"{run.name} (designs at step {step:,} of {max(step, run.config.training.steps):,}){change}"
    names = [metric.name for metric in task.metrics if metric.name in verdict.figures["policy"]]
    estimates = {
        contender: {name: Estimate(figures.get(name), None, None) for name in names}
        for contender, figures in verdict.figures.items()
    }
    return Evaluation(
        run, task, subject, verdict.designs, 0, {}, estimates, task.remarks() | verdict.remarks, verdict
    )

"""Chooses the next trial's values, from the grid or by Optuna's TPE, and tells when a trial is hopeless.

The record of trials is the only state, so a resumed sweep chooses as an unbroken one would.
"""

import warnings
from itertools import product
from statistics import fmean, median
from typing import Any

from jigwork.core.errors import InputError
from jigwork.training.sweeps.folder import Sweep, Trial
from jigwork.training.sweeps.space import Axis, Range, Values

RANDOM_TRIALS = 6
"""Before TPE has enough to go on."""
RIVALS = 4
"""Complete trials that there must be before any is pruned."""
_GUIDED_DRAWS, _DRAWS = 5, 200


def import_optuna() -> Any:
    try:
        import optuna
    except ImportError:
        raise InputError(
            "a range, or fewer trials than the grid has, needs Optuna; in a clone of jigwork, run: "
            'pip install ".[sweep]"'
        ) from None
    return optuna


def propose(sweep: Sweep, trials: list[Trial]) -> Values | None:
    """Values that no trial has had, or None if there are no more."""
    tried = [trial.values for trial in trials]
    if not sweep.is_search:
        grid = (dict(zip(sweep.space, values, strict=True)) for values in product(*sweep.space.values()))
        return next((values for values in grid if values not in tried), None)
    optuna = import_optuna()
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            return _search(optuna, sweep, trials)
    finally:
        optuna.logging.set_verbosity(verbosity)


def is_hopeless(sweep: Sweep, trial: Trial, trials: list[Trial]) -> bool:
    """Whether its seeds so far did worse than those same seeds did in the median complete trial."""
    rivals = [other for other in trials if sweep.state(other) == "complete"]
    if trial.mean is None or len(rivals) < RIVALS or sweep.state(trial) != "unfinished":
        return False
    return trial.mean < median(fmean(rival.scores[seed] for seed in trial.scores) for rival in rivals)


def _search(optuna: Any, sweep: Sweep, trials: list[Trial]) -> Values | None:
    space, states = sweep.space, optuna.trial.TrialState
    seed = (sweep.base.seed * 100_003 + len(trials)) % (1 << 32)
    sampler = optuna.samplers.TPESampler(
        seed=seed, n_startup_trials=RANDOM_TRIALS, multivariate=True, constant_liar=True
    )
    study = optuna.create_study(direction="maximize", sampler=sampler)
    laws = {name: _law(optuna.distributions, axis) for name, axis in space.items()}
    for trial in trials:
        state = sweep.state(trial)
        # TPE ignores a failed trial and would go back there. It ranks a pruned one last, with no score.
        told = {"complete": states.COMPLETE, "unfinished": states.RUNNING}.get(state, states.PRUNED)
        params = {
            name: trial.values[name] if isinstance(axis, Range) else axis.index(trial.values[name])
            for name, axis in space.items()
        }
        score = trial.mean if state == "complete" else None
        study.add_trial(optuna.trial.create_trial(state=told, value=score, params=params, distributions=laws))
    for draw in range(_DRAWS):
        if draw == _GUIDED_DRAWS:
            study.sampler = optuna.samplers.RandomSampler(seed)
        drawn = study.ask(laws).params
        values = {
            name: _tidy(drawn[name], axis) if isinstance(axis, Range) else axis[drawn[name]]
            for name, axis in space.items()
        }
        if all(values != trial.values for trial in trials):
            return values
    return None


def _law(distributions: Any, axis: Axis) -> Any:
    if not isinstance(axis, Range):  # by their places, since Optuna takes no lists as choices
        return distributions.CategoricalDistribution(range(len(axis)))
    kind = distributions.IntDistribution if axis.is_whole else distributions.FloatDistribution
    return kind(axis.low, axis.high, log=axis.is_log)


def _tidy(value: float, axis: Range) -> float:
    """With the digits that a table shows, so that what is copied from it is what ran."""
    return value if axis.is_whole else float(min(max(float(f"{value:.6g}"), axis.low), axis.high))

"""A policy and its task's baselines, run side by side on the same episodes."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from jigwork.core.contracts import Contender, Controller, HostEnv, Task, Trial
from jigwork.core.runs import Checkpoint, Run
from jigwork.learn.checkpoints import load_notes
from jigwork.learn.policy import load_policy, policy_file
from jigwork.training.episodes import record_episodes
from jigwork.training.keys import stream_key
from jigwork.training.players import Player
from jigwork.training.scoring import open_scoring


def run_trials(
    run: Run, task: Task, count: int, seed: int, checkpoint: Checkpoint | None, controller: Controller | None
) -> tuple[str, dict[str, Trial]]:
    """What was judged, and the trials, with the policy's first. A `controller` takes the policy's place."""
    contenders = {
        "policy": Contender(task.judging_env(), controller or load_policy(run, checkpoint))
    } | task.baselines()
    key, abandoned = stream_key("evaluation", seed), threading.Event()

    def judge(contender: Contender) -> Trial:
        env, judged = contender
        with closing(Player(env, run.config.training.envs, task.reward_weights, scoring)) as player:
            found = player.run(judged, "evaluation", seed, count, abandoned.is_set)
        return Trial(
            found, (lambda _: []) if isinstance(env, HostEnv) else partial(record_episodes, env, judged, key)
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
    if controller:
        return f"{run.name}, through {type(controller).__name__}", trials
    path = policy_file(run, checkpoint)
    step = load_notes(path)["step"]
    budget = max(step, run.config.training.steps)
    return f"{run.name} ({path.stem} checkpoint, step {step:,} of {budget:,})", trials

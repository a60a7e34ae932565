"""A policy and its task's baselines, run side by side on the same episodes."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import groupby

from jigwork.core.contracts import Contender, Controller, Env, HostEnv, Task, Trial
from jigwork.core.episodic import EpisodicEnv
from jigwork.core.runs import Checkpoint, Run
from jigwork.learn.checkpoints import load_notes
from jigwork.learn.policy import policy_file
from jigwork.learn.space_encoder import Advised
from jigwork.training.episodes import record_episodes
from jigwork.training.keys import stream_key
from jigwork.training.players import Player
from jigwork.training.scoring import open_scoring


def run_trials(run: Run, task: Task, policy: Contender, count: int, seed: int) -> dict[str, Trial]:
    """The policy's is the first."""
    contenders = {"policy": policy} | task.baselines()
    key, abandoned = stream_key("evaluation", seed), threading.Event()

    def open_player(env: Env) -> closing[Player]:
        return closing(Player(env, run.config.training.envs, task.reward_weights, scoring))

    def play(player: Player, contender: Contender) -> Trial:
        env, judged = contender
        assert not isinstance(env, EpisodicEnv)
        found, kept = player.run(judged, "evaluation", seed, count, abandoned.is_set), player.recordings
        if isinstance(env, HostEnv):
            return Trial(found, lambda numbers: [kept[number] for number in numbers] if kept else [])
        return Trial(found, partial(record_episodes, env, judged, key))

    def judge(contender: Contender) -> Trial:
        with open_player(contender[0]) as player:
            return play(player, contender)

    def judge_in_turn() -> Iterator[Trial]:
        """An environment with lanes may use every core, and be slow to start."""
        for (env, _), alike in groupby(
            contenders.values(), lambda c: (c.env, isinstance(c.controller, Advised))
        ):
            with open_player(env) as player:
                yield from (play(player, contender) for contender in alike)

    # Compiling takes as long as running, and both release the interpreter's lock.
    with (
        ThreadPoolExecutor() as threads,
        open_scoring(contenders["policy"].env, run.config.pool, run.cache) as scoring,
    ):
        try:
            if isinstance(policy.env, HostEnv) and policy.env.lanes:
                return dict(zip(contenders, judge_in_turn(), strict=True))
            return dict(zip(contenders, threads.map(judge, contenders.values()), strict=True))
        finally:
            abandoned.set()


def describe_subject(run: Run, checkpoint: Checkpoint | None, controller: Controller | None) -> str:
    """What is judged: a checkpoint, or the `controller` in its place."""
    if controller:
        return f"{run.name}, through {type(controller).__name__}"
    path = policy_file(run, checkpoint)
    step = load_notes(path)["step"]
    budget = max(step, run.config.training.steps)
    return f"{run.name} ({path.stem} checkpoint, step {step:,} of {budget:,})"

"""Finds each library's quickest published settings: `python -m benchmarks.gym.survey [GOAL...]`.

Every candidate runs on the first seed, and is cut off at its library's best time so far or at twice the best
of all. What wins here belongs in `QUICKEST`.
"""

import sys
from collections.abc import Iterator
from typing import Any

from benchmarks.gym.entrants import PATIENCE, Entrant, time_of
from benchmarks.gym.goals import GOALS
from benchmarks.gym.settings import LIBRARIES, SETTINGS


def survey(goal: str) -> Iterator[tuple[Entrant, dict[str, Any]]]:
    runs: dict[Entrant, dict[str, Any]] = {}

    def attempt(entrant: Entrant) -> tuple[Entrant, dict[str, Any]]:
        limits = [
            run["seconds"] * (1 if other.library == entrant.library else 2)
            for other, run in runs.items()
            if run["reached"]
        ]
        runs[entrant] = entrant.train(goal, min([PATIENCE, *limits]), GOALS[goal].seeds[0])
        return entrant, runs[entrant]

    for name, settings in SETTINGS[goal].items():
        for library in settings.libraries:
            yield attempt(Entrant(library, name))
    for library in ("sb3", "contrib"):
        best = max((each for each in runs if each.library == library), key=lambda each: merit(runs[each]))
        yield attempt(best._replace(torch_threads=2))


def merit(run: dict[str, Any]) -> tuple[bool, float]:
    return run["reached"], -run["seconds"] if run["reached"] else run["score"]


def main(*goals: str) -> None:
    print("| goal | library | settings | PyTorch threads | seconds | steps | best return |")
    print("|---" * 7 + "|")
    for goal in goals or GOALS:
        for (library, name, threads), run in survey(goal):
            cells = goal, LIBRARIES[library], name, threads, time_of(run), run["steps"], round(run["score"])
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The docking benchmarks."""

from functools import cache, partial
from typing import Any

from benchmarks.docking.map import map_size
from benchmarks.harness import Row, measure

PATIENCE = {"sb3": 12, "sbx": 8}
"""A peer is stopped at this many times our own time, which is well past the ratio that we aim for."""


def simulation() -> Row:
    ours, peer = measure("docking.simulation", "ours"), measure("docking.simulation", "irsim", peer=True)
    note = f"{ours['robots']} robots at once; our first call takes {ours['first_call']:.1f} s"
    return Row(ours["rate"], peer["rate"], "ir-sim", "steps/s", ours["rate"] / peer["rate"], note)


def stepping() -> Row:
    found = measure("docking.stepping")
    ratio, note = found["bare"] / found["step"], f"our p99 is {found['p99']:,.0f} µs"
    return Row(found["step"], found["bare"], "onnxruntime alone", "µs a step", ratio, note)


@cache
def _our_training() -> dict[str, Any]:
    figures = measure("docking.train_ours")
    if not figures["reached"]:
        raise SystemExit(f"our own training never reached the target: {figures}")
    return figures


def training(peer: str, peer_name: str) -> Row:
    ours = _our_training()["seconds"]
    limit, tries = PATIENCE[peer] * ours, {}
    for settings in ("ours", "own"):
        tries[settings] = measure("docking.train_peer", peer, settings, limit, peer=True)
        if tries[settings]["reached"]:
            limit = min(limit, tries[settings]["seconds"])
    settings, best = max(
        tries.items(),
        key=lambda pair: (pair[1]["reached"], -pair[1]["seconds"] * pair[1]["reached"], pair[1]["success"]),
    )
    note = f"the peer at {'its own' if settings == 'own' else 'our'} settings"
    if not best["reached"]:
        note = f"a lower bound: {note} was stopped short of 95%, its best being {best['success']:.0%}"
    return Row(ours, best["seconds"], peer_name, "s to 95% success", best["seconds"] / ours, note)


BENCHMARKS = {
    "docking.sim": simulation,
    "docking.map": map_size,
    "docking.step": stepping,
    "docking.train.sb3": partial(training, "sb3", "Stable-Baselines3"),
    "docking.train.sbx": partial(training, "sbx", "SBX"),
}

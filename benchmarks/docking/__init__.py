"""The docking benchmarks."""

from functools import cache, partial
from statistics import median
from typing import Any

from benchmarks.harness import Row, measure

SEEDS = 0, 1, 2
PATIENCE = {"sb3": 12, "sbx": 8}
"""A peer is stopped at this many times our own time, which is well past the ratio that we aim for."""


def simulation() -> Row:
    ours, peer = measure("docking.simulation", "ours"), measure("docking.simulation", "irsim", peer=True)
    note = f"{ours['robots']} robots at once; our first call takes {ours['first_call']:.1f} s"
    return Row(ours["rate"], peer["rate"], "ir-sim", "steps/s", ours["rate"] / peer["rate"], note)


def map_size() -> Row:
    found = measure("docking.map")
    small, large = found["small"], found["large"]
    fixed = found["large, given poses"]["rate"] / found["small, given poses"]["rate"]
    note = (
        f"on one core; the ratio is {fixed:.2f} with the carts at the same poses on both. Loading takes "
        f"{large['load']:.1f} s against {small['load']:.1f} s; no map gives {found['none']['rate']:,.0f}"
    )
    return Row(
        large["rate"], small["rate"], "a tenth of the map", "steps/s", large["rate"] / small["rate"], note
    )


def stepping() -> Row:
    found = measure("docking.stepping")
    ratio, note = found["bare"] / found["step"], f"our p99 is {found['p99']:,.0f} µs"
    return Row(found["step"], found["bare"], "onnxruntime alone", "µs a step", ratio, note)


@cache
def _our_training() -> list[float]:
    runs = [measure("docking.train_ours", seed) for seed in SEEDS]
    if not all(run["reached"] for run in runs):
        raise SystemExit(f"our own training did not reach the target: {runs}")
    return [run["seconds"] for run in runs]


def training(peer: str, peer_name: str) -> Row:
    """Medians over the seeds. The first seed picks the better of the peer's two settings."""
    ours = _our_training()
    limit, tries = PATIENCE[peer] * median(ours), {}
    for settings in ("ours", "own"):
        quickest = min([limit, *(run["seconds"] for run in tries.values() if run["reached"])])
        tries[settings] = measure("docking.train_peer", peer, settings, quickest, SEEDS[0], peer=True)
    settings = max(tries, key=lambda name: _merit(tries[name]))
    runs = [tries[settings]]
    runs += [measure("docking.train_peer", peer, settings, limit, seed, peer=True) for seed in SEEDS[1:]]
    theirs = median(run["seconds"] for run in runs)
    each = ", ".join(f"{'' if run['reached'] else 'over '}{run['seconds']:.0f}" for run in runs)
    note = f"the peer at {'its own' if settings == 'own' else 'our'} settings took {each} s; we took "
    note += ", ".join(f"{seconds:.1f}" for seconds in ours)
    return Row(median(ours), theirs, peer_name, "s to 95% success", theirs / median(ours), note)


def _merit(run: dict[str, Any]) -> tuple[bool, float]:
    return run["reached"], -run["seconds"] if run["reached"] else run["score"]


BENCHMARKS = {
    "docking.sim": simulation,
    "docking.map": map_size,
    "docking.step": stepping,
    "docking.train.sb3": partial(training, "sb3", "Stable-Baselines3"),
    "docking.train.sbx": partial(training, "sbx", "SBX"),
}

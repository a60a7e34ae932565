"""The prefix circuit benchmarks. The sky130 library comes from JIGWORK_TEST_DATA."""

from statistics import mean

from benchmarks.harness import Row, measure

TOLERANCE_PERCENT = 2.0


def evaluate() -> Row:
    found = measure("circuits.evaluate")
    ours, peer = (mean(library[side] for library in found.values()) for side in ("ours", "peer"))
    note = "; ".join(
        f"{name}: {f['ours']:.2f} ms against {f['abc']:.1f} + {f['sta']:.1f}, our first call "
        f"{f['first']:.1f} s; our cost is {f['cost']:+.1%} against the best of ABC's four targets, "
        f"and no higher in {f['wins']:.0%}"
        for name, f in found.items()
    )
    return Row(ours, peer, "ABC and OpenSTA", "ms a point", peer / ours, note)


def timing() -> Row:
    found = measure("circuits.timing")
    worst = max(library["worst"] for library in found.values())
    note = "; ".join(f"{name}: worst {f['worst']:.1e}%, mean {f['mean']:.1e}%" for name, f in found.items())
    return Row(worst, TOLERANCE_PERCENT, "the limit", "% from OpenSTA", TOLERANCE_PERCENT / worst, note)


def dqn() -> Row:
    found = {width: measure("circuits.learners", width) for width in (16, 32)}
    ours, peer = (mean(f[side] for f in found.values()) for side in ("dqn", "equal_time"))
    note = "; ".join(
        f"{width} bits, {f['evaluations']:,} evaluations in {f['seconds']:.0f} s: DQN {f['dqn']:.1%}, "
        f"annealing {f['equal_evaluations']:.1%} at equal evaluations and {f['equal_time']:.1%} at equal "
        f"time, the default search {f['default']:.1%}"
        for width, f in found.items()
    )
    # The ratio is of areas, since a saving can be zero or less.
    peer_name, ratio = "annealing over the same actions, at equal time", (1 - peer) / (1 - ours)
    return Row(100 * ours, 100 * peer, peer_name, "% less area than the classics", ratio, note)


def size() -> Row:
    found = measure("circuits.size")
    ours, peer = (sum(case[side] for case in found.values()) for side in ("nodes", "known"))
    note = "; ".join(
        f"{name}: {f['nodes']} ({f['known']}) in {f['seconds']:.0f} s" for name, f in found.items()
    )
    return Row(ours, peer, "the published table", "nodes in all", peer / ours, note)


BENCHMARKS = {
    "circuits.dqn": dqn,
    "circuits.evaluate": evaluate,
    "circuits.size": size,
    "circuits.timing": timing,
}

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
    note = "; ".join(f"{name}: worst {f['worst']:.4f}%, mean {f['mean']:.4f}%" for name, f in found.items())
    return Row(worst, TOLERANCE_PERCENT, "the limit", "% from OpenSTA", TOLERANCE_PERCENT / worst, note)


BENCHMARKS = {"circuits.evaluate": evaluate, "circuits.timing": timing}

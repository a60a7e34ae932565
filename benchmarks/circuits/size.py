"""The fewest prefix nodes within a depth, through the command line, beside the published counts."""

import json
import subprocess
import sys
import tempfile
import time

import jigwork

KNOWN = {
    32: {5: 74, 6: 56},
    64: {6: 167, 7: 126, 8: 118, 9: 117, 10: 116},
    128: {7: 364, 8: 273, 9: 248, 10: 244},
}


def search(width: int, depth: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as run:
        flags = ["--objective", "size", "--width", str(width), "--depth", str(depth), "--out", run]
        start = time.monotonic()
        subprocess.run([sys.executable, "-m", "jigwork", "train", "circuits", *flags], check=True)
        seconds = time.monotonic() - start
        nodes = int(jigwork.evaluate(run).summary()["policy"]["nodes"])
    return {"nodes": nodes, "known": KNOWN[width][depth], "seconds": seconds}


if __name__ == "__main__":
    cases = [(width, depth) for width, depths in KNOWN.items() for depth in depths]
    print(json.dumps({f"{width} bits, depth {depth}": search(width, depth) for width, depth in cases}))

"""A prefix graph as an inline SVG: bits across with the highest on the left, and levels down."""

from collections import defaultdict

import numpy as np

from jigwork.tasks.circuits import graphs
from jigwork.tasks.circuits.designs import Graph

PITCH = 20
"""Between columns, in the drawing's units."""
DOT = 11


def draw_graph(graph: Graph) -> str:
    """It takes its colour from the text around it, and its size from the page."""
    columns, level = len(graph), graphs.levels(graph)
    depth, width = int(level.max()), PITCH * (columns - 1)
    row = max(min(round(0.35 * width / depth), width // 10), 2 * PITCH if columns < 16 else DOT)
    text, bottom = max(width // 45, 7), row * depth + row // 2

    rungs: list[dict[int, list[int]]] = [defaultdict(list, {0: [msb]}) for msb in range(columns)]
    for msb, lsb in np.argwhere(graph).tolist():
        rungs[msb][int(level[msb, lsb])].append(lsb)

    def place(msb: int, lsb: int) -> tuple[int, int]:
        """Nodes of one column and level stand side by side, with the widest on the column's line."""
        at = int(level[msb, lsb])
        return width - PITCH * msb + DOT * 2 // 3 * rungs[msb][at].index(lsb), row * at

    def tap(msb: int, lsb: int, child_level: int) -> tuple[int, int]:
        """Where a wire leaves for a child: as low as the column's line still carries this node."""
        at = int(level[msb, lsb])
        if rungs[msb][at][0] != lsb:
            return place(msb, lsb)
        until = min([child_level, *(later for later in rungs[msb] if later > at)])
        return width - PITCH * msb, row * (until - 1)

    dots, wires = [], []
    for msb, lsb in np.argwhere(graph).tolist():
        split, at, (x, y) = int(graph[msb, lsb]), int(level[msb, lsb]), place(msb, lsb)
        dots.append(f"M{x} {y}h0")
        wires.append("M{} {}L{} {}".format(*tap(split - 1, lsb, at), x, y))
        upper_x, upper_y = tap(msb, split, at)
        if (upper_x, upper_y) != (x, y - row):
            # The column's line carries another node by now, so this wire goes around it.
            wires.append(f"M{upper_x} {upper_y}Q{x + PITCH * 3 // 4} {(upper_y + y) // 2} {x} {y}")

    lines = "".join(f"M{PITCH * i} 0V{bottom}" for i in range(columns))
    every = 1 << max((columns - 1).bit_length() - 4, 0)
    bits = [*range(0, columns - 1 - every // 2, every), columns - 1]
    labels = "".join(f'<text x="{width - PITCH * bit}" y="{-text // 2}">{bit}</text>' for bit in bits)
    margin, thin = 2 * text, 'vector-effect="non-scaling-stroke"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" '
        f'aria-label="A prefix graph of {columns} columns, {len(dots)} nodes and {depth} levels" '
        f'viewBox="{-margin} {-margin} {width + 2 * margin} {bottom + margin + text}">'
        f'<g fill="currentColor" font-size="{text}" text-anchor="middle">{labels}</g>'
        f'<g fill="none" stroke="currentColor">'
        f'<path d="{lines}" opacity=".25" {thin}/>'
        f'<path d="{"".join(wires)}" stroke="#3b87c4" stroke-width=".8" {thin}/>'
        f'<path d="{"".join(dots)}" stroke-width="{max(DOT, columns // 7)}" stroke-linecap="round"/>'
        f"</g></svg>"
    )

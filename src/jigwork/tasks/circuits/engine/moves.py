"""Random changes that keep what the circuit computes. Each returns false if it came to nothing."""

import numpy as np

from jigwork.tasks.circuits.engine.kernel import kernel, whole
from jigwork.tasks.circuits.engine.labels import G, H, P, label_of, parts
from jigwork.tasks.circuits.engine.layout import LOGIC, REPEATER, State
from jigwork.tasks.circuits.engine.mapping import (
    any_with,
    choose_rule,
    has_node,
    is_source,
    plan,
    repeat,
    resolve,
    size_like,
    split_place,
)
from jigwork.tasks.circuits.engine.wiring import (
    below,
    connect,
    disconnect,
    hand_over,
    next_sink,
    resize,
    rewire,
    uniform,
    unlist,
    write,
)

MOST_FOLLOWERS = 4
"""So many sinks of a flipped gate may be remapped with it."""


@kernel
def change_size(s: State, n: int) -> bool:
    cell = s.cell[s.gate[n].cell]
    step = 1 + int(uniform(s) ** 2 * min(cell.sizes - 1, 4))
    place = cell.place + (step if cell.place == 0 or uniform(s) < 0.5 else -step)
    if not 0 <= place < cell.sizes:
        return False
    resize(s, n, whole(s.size[cell.first_size + place]))
    return True


@kernel
def swap_pins(s: State, n: int) -> bool:
    gate = s.gate[n]
    cell = s.cell[gate.cell]
    if cell.orders < 2:
        return False
    order = cell.order[1 + below(s, cell.orders - 1)]
    nets = (gate.input[0], gate.input[1], gate.input[2], gate.input[3])
    for pin in range(gate.pins):
        if order[pin] != pin:
            disconnect(s, n, pin)
            connect(s, n, pin, whole(nets[order[pin]]))
    return True


@kernel
def _some_size(s: State, cell: int) -> int:
    return whole(s.size[s.cell[cell].first_size + int(uniform(s) ** 2 * min(s.cell[cell].sizes, 6))])


@kernel
def _another_net(s: State, n: int) -> int:
    """A net with the same label as `n`: one that exists, an inverter, a buffer or a clone; or 0."""
    label, luck = whole(s.gate[n].label), uniform(s)
    other = any_with(s, label, n)
    if other and luck < 0.7:
        return other
    luck, opposite = uniform(s), any_with(s, label ^ 1, 0)
    if opposite and luck < 0.5:
        return repeat(s, opposite, _some_size(s, s.inverter), 1)
    luck = uniform(s)
    if luck < 0.3 and not is_source(s, label):
        rule = choose_rule(s, label, -1)
        clone = plan(s, label, rule, 0) if rule >= 0 else 0
        return clone if resolve(s) else 0
    if luck < 0.8 and s.buffer >= 0:
        return repeat(s, n, _some_size(s, s.buffer), 0)
    return repeat(s, repeat(s, n, s.inverter, 1), _some_size(s, s.inverter), 1)


@kernel
def _urgency(s: State, sink: int) -> float:
    return max(s.gate[sink >> 3].tail[0], s.gate[sink >> 3].tail[1])


@kernel
def regroup(s: State, n: int) -> bool:
    """Give another net some sinks: all, one, or those on one side of a random one by urgency."""
    chosen, count, sink = 0, 0, whole(s.gate[n].first_sink)
    while sink:
        count += 1
        if uniform(s) * count < 1:
            chosen = sink
        sink = next_sink(s, sink)
    if not chosen:
        return False
    heir = _another_net(s, n)
    if not heir:
        return False
    luck, low, high = uniform(s), -np.inf, np.inf
    if luck < 0.5:
        high = _urgency(s, chosen)
    elif luck < 0.6:
        low = _urgency(s, chosen)
    elif luck < 0.8:
        low = high = _urgency(s, chosen)
    # An output is one net, so its port and the surround's pins on it move together or not at all.
    takes_output = s.gate[n].role >= LOGIC and (luck >= 0.8 or s.gate[chosen >> 3].role < LOGIC)
    sink = whole(s.gate[n].first_sink)
    while sink:
        following = next_sink(s, sink)
        if takes_output if s.gate[sink >> 3].role < LOGIC else low <= _urgency(s, sink) <= high:
            rewire(s, sink, heir)
        sink = following
    return True


@kernel
def _reads(s: State, rule: int, label: int) -> bool:
    """Whether the rule that was just chosen has the label among its operands."""
    found = False
    for pin in range(s.cell[s.rule[rule].cell].pins):
        found |= s.operand_label[s.rule[rule].operand[pin]] == label
    return found


@kernel
def _is_same(s: State, rule: int, n: int) -> bool:
    gate = s.gate[n]
    is_same = s.cell[gate.cell].first_size == s.cell[s.rule[rule].cell].first_size
    for pin in range(gate.pins):
        is_same &= _reads(s, rule, whole(s.gate[gate.input[pin]].label))
    return is_same


@kernel
def _replace(s: State, n: int, flips: int) -> int:
    """Compute `n` by another gate, inverted if it `flips`: the net that takes its place, or 0."""
    return _replace_by(s, n, flips, choose_rule(s, s.gate[n].label ^ flips, n))


@kernel
def _replace_by(s: State, n: int, flips: int, rule: int) -> int:
    label = s.gate[n].label ^ flips
    if rule < 0 or (not flips and not s.written and _is_same(s, rule, n)):
        return 0
    unlist(s, n)
    heir = plan(s, label, rule, n if uniform(s) < 0.7 else 0)
    if not resolve(s):
        return 0
    if flips:
        sink = whole(s.gate[n].first_sink)
        while sink:
            follower = s.gate[sink >> 3]
            if follower.role == REPEATER and follower.label == label and uniform(s) < 0.8:
                hand_over(s, sink >> 3, heir)
            sink = next_sink(s, sink)
        heir = repeat(s, heir, size_like(s, s.inverter, n), 1)
    for edge in range(2):
        s.gate[heir].tail[edge] = s.gate[n].tail[edge]
    hand_over(s, n, heir)
    return heir


@kernel
def _spare_inverter(s: State, inverter: int) -> bool:
    """Remap an inverter's sinks so that they do without it, where they can."""
    s.unwanted, noise = inverter, s.noise
    s.noise = min(noise, 0.3 * s.unit_area)
    skipped = 0
    for _ in range(MOST_FOLLOWERS):
        sink = whole(s.gate[inverter].first_sink)
        for _ in range(skipped):
            sink = next_sink(s, sink) if sink else 0
        if not sink:
            break
        skipped += 1
        follower = s.gate[sink >> 3]
        if follower.role != LOGIC or not follower.first_sink:
            continue
        flips = int(uniform(s) < 0.25)
        rule = choose_rule(s, follower.label ^ flips, sink >> 3)
        can_spare = rule >= 0 and not _reads(s, rule, whole(s.gate[inverter].label))
        if can_spare and not _replace_by(s, sink >> 3, flips, rule):
            return False
    s.unwanted, s.noise = 0, noise
    return True


@kernel
def remap(s: State, n: int, flips: int) -> bool:
    """Compute a signal with other cells, or its inverse in its place."""
    heir = _replace(s, n, flips)
    return heir != 0 and (not flips or _spare_inverter(s, heir))


@kernel
def dissolve(s: State, n: int) -> bool:
    """Do without a repeater or a clone: by a twin, by flipping what drives it, or by remapping its sinks."""
    gate = s.gate[n]
    twin, driver = any_with(s, whole(gate.label), n), whole(gate.input[0])
    if twin:
        hand_over(s, n, twin)
        return True
    if gate.role == LOGIC:
        return False
    if s.gate[driver].role == LOGIC and uniform(s) < 0.5:
        return remap(s, driver, 1)
    return _spare_inverter(s, n) and s.spawned > 0


@kernel
def _hop(s: State, msb: int, lsb: int) -> int:
    """The lsb of a random node, or the input, in column `msb` that ends above `lsb`."""
    chosen, count = msb, 1
    for end in range(lsb + 1, msb):
        if has_node(s, msb, end):
            count += 1
            if uniform(s) * count < 1:
                chosen = end
    return chosen


@kernel
def resplit(s: State, n: int) -> bool:
    """Change the prefix graph: give a node an upper parent that exists, or that two nodes join to make."""
    kind, msb, lsb = parts(whole(s.gate[n].label))
    if kind not in (G, P, H) or msb - lsb < 2:
        return False
    old = whole(s.word[split_place(msb, lsb)])
    split = _hop(s, msb, lsb)
    if split - 1 > lsb and (split == old or uniform(s) < 0.4):
        split = _hop(s, split - 1, lsb)
    if split == old:
        return False
    write(s, split_place(msb, lsb), split)
    for inverted in range(2):
        write(s, label_of(H, msb, lsb) + inverted, 0)
    return _remap_node(s, msb, lsb, int(uniform(s) < 0.35))


@kernel
def flip_node(s: State, n: int) -> bool:
    """Invert a node's generate and its propagate together, since they share an input."""
    kind, msb, lsb = parts(whole(s.gate[n].label))
    return (
        _remap_node(s, msb, lsb, 1) if kind in (G, P) and msb != lsb and uniform(s) < 0.5 else remap(s, n, 1)
    )


@kernel
def _remap_node(s: State, msb: int, lsb: int, flips: int) -> bool:
    count = 0
    for inverted in range(2):
        for kind in (G, P):
            n = whole(s.word[label_of(kind, msb, lsb) + inverted])
            while n:
                if s.gate[n].role == LOGIC:
                    s.order[count] = n
                    count += 1
                n = whole(s.gate[n].twin)
    while count and remap(s, whole(s.order[count - 1]), flips):
        count -= 1
    return count == 0

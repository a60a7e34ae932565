import itertools

import pytest

from jigwork.tasks.circuits.engine import forms, labels
from jigwork.tasks.circuits.engine.forms import BELOW, CARRY, LEAF, LOWER_LEAF, UPPER_LEAF

WIDTH = 4


def values(circuit, kind, msb, lsb, a, b):
    """Those that a net of this label may take, from arithmetic alone."""
    count = msb - lsb + 1
    x, y = (operand >> lsb & ((1 << count) - 1) for operand in (a, b))
    if circuit != "adder":
        ones = a if circuit == "incrementer" else ~a
        own, carry = ones >> msb & 1, int(~ones & ((1 << msb) - 1) == 0)
        output = (a + 1 if circuit == "incrementer" else a & -a) >> msb & 1
        if kind == labels.P:
            return {int(~ones >> lsb & ((1 << count) - 1) == 0)}
    else:
        own, output = (a ^ b) >> msb & 1, (a + b) >> msb & 1
        carry, generates = own ^ output, (x + y) >> count
        if kind == labels.P:
            return {x | y} if count == 1 else {0, 1} if generates else {(x + y + 1) >> count}
        if kind in (plain := {labels.A: x, labels.B: y, labels.X: x ^ y, labels.G: generates}):
            return {plain[kind]}
    if kind == labels.S:
        return {output}
    return {int(divmod(kind - labels.W00, 2) == (own, carry))}


@pytest.mark.parametrize("circuit", forms.FORMS)
def test_every_form_is_an_identity_wherever_it_holds(circuit):
    def allowed(kind, msb, lsb, split):
        if kind != labels.H:
            return values(circuit, kind, msb, lsb, a, b)
        upper = values(circuit, labels.P, msb, split, a, b)
        upper |= values(circuit, labels.X, msb, msb, a, b) if split == msb else set()
        return {p & g for p in upper for g in values(circuit, labels.G, split - 1, lsb, a, b)}

    checked = set()
    spans = [(m, j, k) for m in range(WIDTH) for j in range(m + 1) for k in range(min(j + 1, m), m + 1)]
    for form, (msb, lsb, split) in itertools.product(forms.FORMS[circuit], spans):
        flags = UPPER_LEAF * (split == msb) + LOWER_LEAF * (split - 1 == lsb) + CARRY * (lsb == 0)
        if not form.holds_in(LEAF if msb == lsb else flags) or (form.kind == labels.S and lsb):
            continue
        checked.add(form)
        ends = dict(enumerate((msb, lsb, split))) | {BELOW: split - 1, forms.ZERO: 0}
        for a, b in itertools.product(range(1 << WIDTH), range(1 << WIDTH if circuit == "adder" else 1)):
            slots = [forms.SLOTS[slot] for slot in form.slots]
            operands = [allowed(kind, ends[high], ends[low], split) for kind, high, low in slots]
            results = {form.function(*chosen) & 1 for chosen in itertools.product(*operands)}
            assert results <= allowed(form.kind, msb, lsb, split), (form.slots, msb, lsb, split, a, b)
    assert checked == set(forms.FORMS[circuit])

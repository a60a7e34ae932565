import pytest
from hypothesis import given
from hypothesis import strategies as st

from jigwork.tasks.circuits.liberty_logic import always, expression, senses, truth_table, variables

A, B, C, ONE = 0b10101010, 0b11001100, 0b11110000, 0b11111111


def table(text):
    return truth_table(text, variables("ABC"), 3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A + B C", A | B & C),
        ("A|B&C", A | B & C),
        ("A * B ^ C", A & (B ^ C)),
        ("!A B'", ~A & ~B & ONE),
        ("(A+B)(C)", (A | B) & C),
        ("A!B", A & ~B),
        ("A'B", ~A & B),
        ("!!A''", A),
        ("A 1 + 0", A),
        ("!" * 100_001 + "A", ONE ^ A),
    ],
    ids=lambda value: str(value)[:20],
)
def test_operators_bind_as_liberty_says(text, expected):
    assert table(text) == expected


@pytest.mark.parametrize("text", ["", "A +", "(A", "A)", "A ^ * B", "()", "'A", "(" * 101 + "A" + ")" * 101])
def test_bad_syntax_is_refused(text):
    with pytest.raises(ValueError, match=r"missing|nested"):
        table(text)


def compounds(parts):
    pairs = st.tuples(parts, parts)

    def joined(marks, python):
        return st.builds(
            lambda p, m: (f"({p[0][0]}{m}{p[1][0]})", f"({p[0][1]}{python}{p[1][1]})"), pairs, marks
        )

    return st.one_of(
        st.builds(lambda p, form: (form.format(p[0]), f"(~{p[1]})"), parts, st.sampled_from(["!{}", "{}'"])),
        joined(st.sampled_from(" *&"), "&"),
        joined(st.sampled_from("+|"), "|"),
        joined(st.just("^"), "^"),
    )


@given(
    st.recursive(st.sampled_from([*zip("ABC0", "ABC0", strict=True), ("1", "ONE")]), compounds, max_leaves=12)
)
def test_an_expression_means_what_it_does_in_python(pair):
    assert table(pair[0]) == eval(pair[1]) & ONE


@given(st.integers(1, 6), st.data())
def test_a_written_function_reads_back(inputs, data):
    names, function = [f"in{k}" for k in range(inputs)], data.draw(st.integers(0, always(inputs)))
    assert truth_table(expression(function, names), variables(names), inputs) == function


def test_senses():
    assert [senses(A & ~B, pin, 3) for pin in range(3)] == [(False,), (True,), ()]
    assert senses(A ^ B, 0, 3) == (False, True)

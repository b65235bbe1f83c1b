"""`each` gives every element the value that the expression has for its index."""

import random

import pytest

from planrunner.core.errors import InvalidInput, PlanMistake
from planrunner.engine import scalars
from planrunner.expressions import Expression, Scope
from planrunner.steps import patterns

LEAVES = ["i", "i", "i", "0", "1", "3", "-7", "0.5", "-2.5", "2**31", "2**53", "2**62", "-2**63"]
FORMS = [
    *(f"({{}}) {op} ({{}})" for op in ("+", "-", "*", "/", "//", "%", "&", "|", "^", "and", "or")),
    *(f"int(({{}}) {op} ({{}}))" for op in ("<", "<=", "==", "!=")),
    *(f"({{}}) {op} (i % 70 - 1)" for op in ("**", "<<", ">>")),
    *(f"{name}({{}})" for name in ("abs", "int", "float", "round", "-", "~")),
    *(f"(({{}}) * 0x9E3779B97F4A7C15 - ({{}})) {end}" for end in ("% 2**64", "% 256", "& 1023")),
    "min({}, {})",
    "max({}, {}, 2)",
    "({}) if ({}) else ({})",
    "int(0 < ({}) < ({}))",
    "int(not ({}))",
    "int(({}) in [0, 3, 2**53 + 1])",
    "[5, 2.5, 2**63][{}]",
]


def formula(choose, depth):
    if not depth:
        return choose(LEAVES)
    return choose(FORMS).format(*(formula(choose, choose(range(depth))) for _ in range(3)))


def outcome(work):
    try:
        return work()
    except PlanMistake:
        return "a mistake"


@pytest.mark.parametrize("type_name", ["int64", "uint64", "uint8", "float64", "float16"])
def test_it_agrees_with_the_expression_for_each_index(type_name):
    choose, width, with_values = random.Random(type_name).choice, scalars.size_of(type_name), 0
    for _ in range(150):
        expression = Expression.parse(formula(choose, 3))
        first = choose([0, 1, 60, 2**32])

        def one_at_a_time(expression=expression, first=first):
            values = (expression.evaluate(Scope(i=i)) for i in range(first, first + 6))
            return b"".join(scalars.pack(type_name, value) for value in values)

        def together(expression=expression, first=first):
            data = bytearray(6 * width)
            patterns.Formula(expression, Scope(), type_name).write(first * width, memoryview(data))
            return bytes(data)

        wanted = outcome(one_at_a_time)
        assert outcome(together) == wanted, (expression.source, first)
        with_values += isinstance(wanted, bytes)
    assert with_values > 30


def test_it_sees_the_plans_names_and_goes_on_across_chunks(run):
    run("""
        - let: {scale: 3, table: [5, 6]}
        - {buffer.alloc: {size: 3MiB, kind: device}, as: b}
        - buffer.fill: {buffer: $b, type: uint64, each: "scale * i * i + table[i % 2] + 1KiB"}
        - {buffer.read: {buffer: $b, type: uint64, index: 393215}, as: last}
        - assert: last == 3 * 393215 ** 2 + 6 + 1024
    """).passed()


def test_expect_names_the_first_wrong_element(run):
    run("""
        - {numa.alloc: 2MiB, as: b}
        - buffer.fill: {buffer: $b, type: int32, each: i if i != 300000 else -1}
        - buffer.expect: {buffer: $b, type: int32, each: $i}
    """).failed("1 of 524,288 elements wrong; first at index 300,000: -1, wanted 300000")


@pytest.mark.parametrize(
    ("each", "message"),
    [
        ("i * i", "for i = 46,341, 2147488281 does not fit the type int32"),
        ("i / 2", "for i = 1, 0.5 does not fit the type int32"),
        ("1 // (i - 40000)", "for i = 40,000, cannot work out `1 // (i - 40000)`"),
        ("[1, 2][i]", "for i = 2, "),
        ("'one'", "expected a number"),
        ("2 ** (i * 10**9)", "for i = 1, "),
    ],
)
def test_an_element_with_no_value_is_a_mistake(run, each, message):
    run(f"""
        - {{numa.alloc: 1MiB, as: b}}
        - buffer.fill: {{buffer: $b, type: int32, each: "{each}"}}
    """).erred(message)


@pytest.mark.parametrize(
    ("each", "message"),
    [
        ("i *", "cannot read the expression"),
        ("i * scael", "scael"),
        ("sum(range(i))", "cannot be worked out for a whole buffer"),
        ("[1, 2]", "expected a formula"),
    ],
)
def test_a_bad_formula_is_refused_before_anything_runs(run, each, message):
    with pytest.raises(InvalidInput, match=rf"plan.yaml:7:\d+: .*{message}"):
        run(f"- {{numa.alloc: 4KiB, as: b}}\n- buffer.fill:\n    buffer: $b\n    each: {each}")

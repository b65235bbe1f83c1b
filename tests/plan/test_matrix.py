"""From matrices to cases, and which of them a command selects."""

import json
from dataclasses import replace
from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planrunner.core.errors import CommandError
from planrunner.core.records import Status
from planrunner.expressions import Expression
from planrunner.plan.ids import label
from tests.plan.helpers import MACHINE, rows, suite, with_plan_keys, with_steps, with_test_keys
from tests.support.properties import seeded

NO_GPU = replace(MACHINE, gpus=(), vendor=None)
_VALUES = st.integers(0, 3)


@st.composite
def matrices(draw, least_axes=1):
    """Test keys, and the rows that filtering every combination gives."""
    names = "abcde"[: draw(st.integers(least_axes, 5))]
    matrix, rules = {}, []
    for place, name in enumerate(names):
        values = matrix[name] = draw(st.lists(_VALUES, min_size=1, max_size=4, unique=True))
        rules.append(lambda row, name=name, values=values: row[name] in values)
        if place and draw(st.booleans()):
            other = draw(st.sampled_from(names[:place]))
            matrix[name] = f"$[v for v in {values} if v != {other}]"
            rules.append(lambda row, name=name, other=other: row[name] != row[other])
    axis = st.sampled_from(names)
    partial = draw(st.lists(st.dictionaries(axis, _VALUES, min_size=1, max_size=2), max_size=2))
    sums = draw(st.lists(st.tuples(axis, axis, _VALUES), max_size=1))
    include = draw(st.lists(st.fixed_dictionaries(dict.fromkeys(names, _VALUES)), max_size=2))
    every = (dict(zip(names, v, strict=True)) for v in product(range(4), repeat=len(names)))
    valid = [
        row
        for row in every
        if (row in include or all(rule(row) for rule in rules))
        and not any(part.items() <= row.items() for part in partial)
        and not any(row[x] + row[y] == total for x, y, total in sums)
    ]
    exclude = [*partial, *(f"{x} + {y} == {total}" for x, y, total in sums)]
    return {"matrix": matrix, "include": include, "exclude": exclude}, valid


def plan_of(*tests):
    return json.dumps({"tests": [{"name": "t", "steps": [{"assert": True}]} | t for t in tests]})


def rows_to_run(keys):
    return [case.row for case in suite(plan_of(keys)).cases() if not case.verdict]


def pairs(table):
    return {pair for row in table for pair in combinations(sorted(row.items()), 2)}


@seeded()
@given(matrices())
def test_a_matrix_gives_what_filtering_every_combination_gives(drawn):
    keys, valid = drawn
    assert sorted(rows_to_run(keys), key=lambda row: list(row.values())) == valid
    ids = list(suite(plan_of(keys)).ids())
    assert len(ids) == len(set(ids)) > 0


@seeded(100)
@given(matrices(least_axes=3))
def test_pairwise_covers_every_valid_pair_with_valid_rows(drawn):
    keys, valid = drawn
    cover = rows_to_run(keys | {"coverage": "pairwise"})
    assert all(row in valid for row in cover)
    assert pairs(cover) == pairs(valid)


def test_five_axes_of_four_values_need_at_most_26_rows():
    cover = rows_to_run({"matrix": dict.fromkeys("abcde", "$range(4)"), "coverage": "pairwise"})
    assert len(pairs(cover)) == 10 * 16
    assert len(cover) <= 26


def test_pairwise_tames_a_matrix_too_large_to_run_whole():
    cover = rows_to_run({"matrix": dict.fromkeys("abcdefgh", "$range(8)"), "coverage": "pairwise"})
    assert len(pairs(cover)) == 28 * 64
    assert len(cover) < 150


@seeded(60)
@given(matrices())
def test_ids_do_not_depend_on_the_position_of_values_rows_or_tests(drawn):
    keys, _ = drawn
    moved = {
        "matrix": {k: v[::-1] if isinstance(v, list) else v for k, v in keys["matrix"].items()},
        "include": [dict(reversed(row.items())) for row in reversed(keys["include"])],
        "exclude": keys["exclude"][::-1],
    }
    after = set(suite(plan_of({"name": "new"}, moved)).ids())
    assert after == {"plan/new", *suite(plan_of(keys)).ids()}


@seeded(40)
@given(matrices(), st.integers(1, 5))
def test_shards_partition_the_cases(drawn, shards):
    text = plan_of(drawn[0])
    parts = [suite(text, shard=(number + 1, shards)).ids() for number in range(shards)]
    assert sorted(each for part in parts for each in part) == sorted(suite(text).ids())


def test_shards_are_even_and_keep_their_cases_when_others_are_added():
    few, many = (plan_of({"matrix": {"a": f"$range({n})"}}) for n in (10, 2000))
    assert 450 < len(suite(many, shard=(1, 4))) < 550
    assert rows(few, shard=(1, 4)) == [r for r in rows(many, shard=(1, 4)) if len(r) == 3]


@seeded()
@given(st.recursive(st.text() | st.integers() | st.floats() | st.none(), st.lists))
def test_a_label_is_short_and_cannot_be_taken_for_the_ids_punctuation(value):
    text = label(value)
    assert 0 < len(text) <= 100
    assert not set(text) & set(",[]\n\r\t\x1b")


def test_long_values_keep_distinct_labels():
    assert label("x" * 200 + "a") != label("x" * 200 + "b")
    assert len(label([1, 2, 3] * 55_555)) == 100


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("matrix: {a: x, b: [1, 1]}", ["a=x,b=1"]),
        ("include: [{a: 1}, {b: 2}]", ["a=1", "b=2"]),
        ("matrix: {a: 1, b: 2}\ninclude: [{a: 1}]", ["a=1,b=2", "a=1"]),
        ("matrix: {a: [1, 2, 3]}\nexclude: {a: [1, 3]}", ["a=2"]),
        ("matrix: {a: [1, true]}\nexclude: {a: true}", ["a=1"]),
        ("matrix: {a: [[x], [x, y]]}\nexclude: {a: [x]}", ["a=x+y"]),
        ("matrix: {a: [1KiB, 2KiB]}\nexclude: {a: 1024}", ["a=2KiB"]),
        ("matrix: {a: [null, 1, 2]}\nexclude: [a == null, a > 1]", ["a=1"]),
        ("matrix: {a: $$x}", ["a=$x"]),
    ],
)
def test_rows(keys, expected):
    assert rows(with_test_keys(keys)) == expected


def verdicts(text, **options):
    cases = suite(text, **options).cases()
    return {c.id: c.verdict and (c.verdict.status, c.verdict.message) for c in cases}


def test_an_empty_axis_gives_one_skipped_case_that_says_why():
    text = with_test_keys("matrix: {a: [1, 2], gpu: $machine.gpus}")
    reason = "the axis gpu ($machine.gpus) has no values on this machine"
    assert verdicts(text, machine=NO_GPU) == {"plan/t": (Status.SKIPPED, reason)}


def test_an_axis_that_is_empty_for_some_rows_skips_only_those():
    assert verdicts(with_test_keys("matrix: {a: [0, 1], b: $range(a)}")) == {
        "plan/t[a=0]": (Status.SKIPPED, "the axis b ($range(a)) has no values on this machine"),
        "plan/t[a=1,b=0]": None,
    }


@pytest.mark.parametrize(
    ("requires", "reason"),
    [
        ("gpus: 5", "needs 5 GPUs, and this process may use 4"),
        ("memory_nodes: 5", "needs 5 memory nodes, and this process may use 4"),
        ("vendor: nvidia", "needs a GPU from nvidia, and these are from amd"),
        ("os: windows", "needs windows, and this machine runs linux"),
    ],
)
def test_an_unmet_requirement_skips_before_the_matrix_is_worked_out(requires, reason):
    text = with_test_keys(f"requires: {{{requires}}}\nmatrix: {{a: $machine.gpu(4).node}}")
    assert verdicts(text) == {"plan/t": (Status.SKIPPED, reason)}


def test_a_gpu_step_needs_a_gpu_without_saying_so():
    skipped = (Status.SKIPPED, "needs a GPU, and none is available")
    assert verdicts(with_steps("- hip.malloc: 1"), machine=NO_GPU) == {"plan/t": skipped}


def test_let_comes_before_skip_and_skip_before_env_and_a_mistake_costs_one_case():
    keys = """
        matrix: {a: [0, 1, 2]}
        let: {b: $(2 // a)}
        skip: {if: b == 2, reason: two}
        env: {V: $(1 // (b - 2))}
        """
    first, second, third = suite(with_test_keys(keys)).cases()
    assert (first.verdict.status, first.verdict.failure.line) == (Status.ERROR, 4)
    assert (second.verdict.status, second.verdict.message) == (Status.SKIPPED, "two")
    assert third.settings.env == {"V": "-1"}


def test_a_false_expectation_is_a_failed_case_whatever_is_selected():
    text = with_plan_keys("expect_machine: [len(machine.gpus) == 8, machine.gpu(7).node == 0]")
    counted, missing = suite(text, keywords=["nothing"]).unmet_expectations()
    assert counted.status is missing.status is Status.FAILED
    assert "len(machine.gpus) is 4" in counted.message
    assert "there is no GPU 7" in missing.message


TWO_TESTS = plan_of({"matrix": {"a": [1, 2]}, "let": {"b": "$a * 2"}}, {"name": "u", "tags": "x"})


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ({"keywords": ["A=2", "/u"]}, ["plan/t[a=2]", "plan/u"]),
        ({"ids": frozenset({"plan/t"})}, ["plan/t[a=1]", "plan/t[a=2]"]),
        ({"ids": frozenset({"plan/t[a=1]"})}, ["plan/t[a=1]"]),
        ({"tags": ["x"]}, ["plan/u"]),
        ({"tags": ["x"], "keywords": ["a=1"]}, []),
        ({"conditions": [Expression.parse("b == 4")]}, ["plan/t[a=2]"]),
    ],
)
def test_selection(selection, expected):
    assert list(suite(TWO_TESTS, **selection).ids()) == expected


def test_where_refuses_a_name_that_no_test_has():
    with pytest.raises(CommandError, match="unknown name 'z'"):
        suite(TWO_TESTS, conditions=[Expression.parse("z == 1")])

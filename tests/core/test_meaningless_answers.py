"""Expressions that Python would answer alike whatever the machine did, and their sound kin."""

import re
from dataclasses import replace

import pytest

from planrunner.core.errors import PlanMistake
from planrunner.core.units import Duration, GiB, Size
from planrunner.expressions import Expression, Scope
from planrunner.expressions.explain import explain
from planrunner.expressions.machine_view import MachineView
from planrunner.host.topologies import named_topology

MACHINE = replace(
    named_topology("mi300a-x4"),
    kernel="5.4.0-91-generic",
    runtime_version=(6, 3, 42134),
    driver_version=(),
    rocm_version=None,
)
SCOPE = Scope(
    machine=MachineView(MACHINE),
    v=MachineView(replace(MACHINE, rocm_version=(6, 3, 3))).rocm_version,
    digits="0\n",
    words=["9", "10"],
    threads=4,
    answers=[False, False],
    rows=[[False], [True]],
    named={"a": False},
    by_node={0: 12},
    pair=(0, 1),
    x=float("nan"),
    found=16 * GiB,
    least=Size(60 * GiB),
    patience=Duration(0.25),
)


def evaluate(source):
    return Expression.parse(source).evaluate(SCOPE)


@pytest.mark.parametrize(
    ("source", "fragment"),
    [
        ("digits != 0", "the text '0\\n' can never equal 0; convert it"),
        ("3 == digits", "can never equal"),
        ("digits is not 0", "can never equal"),
        ("0 <= 0 != digits", "can never equal"),
        ("digits < 1", "convert the text"),
        ("found != '16GiB'", "can never equal"),
        ("digits not in [0, 'auto']", "can never equal"),
        ("9 not in words", "can never equal"),
        ("words != [9, 10]", "can never equal"),
        ("words not in [[1, 2], [9, 10]]", "can never equal"),
        ("{'a': digits} != {'a': 0}", "can never equal"),
        ("'0' not in by_node", "can never equal"),
        ("by_node.get('0', 0) == 0", "can never equal"),
        ("by_node != {'0': 12}", "can never equal"),
        ("len(set(words) & {9}) == 0", "can never equal"),
        ("not {9} <= set(words)", "can never equal"),
        ("'false' != named.a", "quote both or neither"),
        ("set(machine.gpus) != [0, 1, 2, 3]", "sorted(...)"),
        ("machine.gpu(0) != 0", "one of its attributes"),
        (r"search('absent (\d+)', digits) != 0", "gives text"),
        ("machine.env.get('NOT_SET') not in [0, 1]", "gives text"),
        ("words[1] < words[0]", "ordered by its characters"),
        ("machine.kernel >= '5.15'", "ordered by its characters"),
        ("int(max(words)) < 10", "ordered by its characters"),
        ("all(g == 0 or 1 for g in machine.gpus)", "write `g in [...]`"),
        ("all(rows)", "write all(all(row) for row in ...)"),
        ("any(row for row in rows)", "does not look inside"),
        ("all([named])", "all(row.values())"),
        ("all(named.items())", "does not look inside"),
        ("all(named)", ".values()"),
        ("any(digits)", "takes a list"),
        ("answers and true", "counts as true whatever it holds"),
        ("not not named", "counts as true"),
        ("true if answers else false", "counts as true"),
        ("len([row for row in rows if row]) == 2", "counts as true"),
        ("max([0.0, x]) < 1", "max met NaN"),
        ("min(0.0, x) < 1", "min met NaN"),
        ("max([[0, 1.0], [0, x]])", "max met NaN"),
        ("max(y for y in [0.0, x])", "max met NaN"),
        ("sorted([x, 0.0])[-1] < 1", "sorted met NaN"),
        ("not x > 1", "a comparison met NaN"),
        ("[e for e in [x] if e > 1] == []", "met NaN"),
        ("not [0, x] > [0, 1]", "met NaN"),
        ("all([x])", "all met NaN"),
        ("x and true", "met NaN"),
        ("machine.rocm_version >= [6]", "test it with `!= null` first"),
        ("machine.driver_version < [6]", "does not say that version"),
        ("[6] <= machine.driver_version[:1]", "does not say that version"),
        ("v > machine.driver_version", "does not say that version"),
        ("v >= []", "such as [6, 3]"),
        ("v >= [5.7]", "such as [6, 3]"),
        ("v >= '6.3'", "such as [6, 3]"),
        ("v != 6.3", "such as [6, 3]"),
        ("v != '6.3.3'", "such as [6, 3]"),
    ],
)
def test_an_answer_that_would_mean_nothing_is_refused(source, fragment):
    with pytest.raises(PlanMistake, match=re.escape(fragment)):
        evaluate(source)


@pytest.mark.parametrize(
    "source",
    [
        "threads != 'auto' and threads not in ['auto', '0-3'] and threads != null",
        "threads not in [1, '1'] and 'auto' not in [1, 2] and threads != [4]",
        r"int(search('(\d+)', digits) or 5) == 0",
        "sorted(words) == ['10', '9'] and max('a', 'b') == 'b' and '0000:1a' > '0000:09'",
        "all([1, 2]) and not all([1, 0]) and all(words) and all([])",
        "all(machine.node(n).cpus for n in machine.nodes)",
        "answers and not any(answers) and not all(named.values())",
        "len(answers or []) == 2 and words and not []",
        "not all(i < 1 and [0][i] == 0 for i in [0, 1, 2])",
        "x != x and not x == x",
        "0 < len([i for i in [1, 2] if 0 < i < 2]) < (3 if 0 < 1 < 2 else 0) <= 3",
        "pair == [0, 1]",
        "machine.driver_version == [] and machine.rocm_version == null and v != []",
        "v != [6, 3] and v > [6, 3] and v > [6] and v[:2] in [[6, 2], [6, 3]]",
        "v >= [6, 3, 3, 0] and v == [6, 3, 3, 0] and v < [6, 3, 3, 1] and [6, 4] >= v",
        "v[:2] >= [6, 3, 0] and v < [6, 10] and v > [5] and v != [6, 4] and v[0] == 6",
        "machine.runtime_version[:2] == [6, 3] and machine.runtime_version != v",
    ],
)
def test_what_may_well_be_meant_is_answered(source):
    assert evaluate(source) is True


@pytest.mark.parametrize(
    ("source", "expected", "actual"),
    [
        ("found >= least", "at least 60GiB", "16GiB"),
        ("found >= 60 * GiB", "at least 60GiB", "16GiB"),
        ("found >= 60GB", "at least 60GB", "17.18GB"),
        ("least <= found", "at most 16GiB", "60GiB"),
        ("found >= 90% * least", "at least 54GiB", "16GiB"),
        ("found == 16GiB + 2KiB", "16,777,218KiB", "16,777,216KiB"),
        ("found - 1 >= 16GiB", "at least 17,179,869,184B", "17,179,869,183B"),
        ("found in [least, 1TiB]", "one of [60GiB, 1,024GiB]", "16GiB"),
        ("machine.page_size == 65536", "64KiB", "4KiB"),
        ("1.5 < patience", "less than 0.25s", "1.5s"),
        ("0.2500001 <= patience", "at most 250,000us", "250,000.1us"),
        ("0.8567 >= 90%", "at least 90%", "85.67%"),
        ("0.899999 >= 90%", "at least 0.9", "0.899999"),
        ("found / least >= 0.5", "at least 0.5", "0.26666666666666666"),
    ],
)
def test_two_quantities_are_shown_alike_and_apart(source, expected, actual):
    why = explain(Expression.parse(source), SCOPE)
    assert (why.expected, why.actual) == (expected, actual)


@pytest.mark.parametrize(
    ("source", "ending"),
    [
        ("threads > 0 and 20GiB < found < least", "found is 16GiB, least is 60GiB"),
        ("range(99) == range(98) + [0]", "from index 98 they are [98] and [0]"),
    ],
)
def test_the_message_shows_what_differs(source, ending):
    assert explain(Expression.parse(source), SCOPE).text.endswith(ending)

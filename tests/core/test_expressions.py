import pickle
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planrunner.core.errors import PlanMistake
from planrunner.expressions import Expression, Scope
from planrunner.expressions.explain import explain
from planrunner.expressions.machine_view import MachineView
from planrunner.host.topologies import named_topology
from tests.support.properties import seeded

NAMES = {"n": 3, "x": 0.5, "s": "a b", "v": [2, 0, 7], "d": {"k": 1}}
SCOPE = Scope(NAMES, machine=MachineView(named_topology("mi300a-x4")))


def evaluate(source):
    return Expression.parse(source).evaluate(SCOPE)


_BINARY = [
    *("+", "-", "*", "/", "//", "&", "|", "^", ">>", "and", "or"),
    *("<", "<=", "==", "!=", ">", "in", "not in"),
]
_FORMS = [
    *(f"({{}} {operator} {{}})" for operator in _BINARY),
    *(f"{name}({{}})" for name in ("abs", "all", "any", "float", "int", "len", "round", "str")),
    *("sorted({})", "sum({})", "min({}, {})", "max({})", "sorted(set({}))", "(-{})", "(not {})"),
    *("(abs({}) % {})", "({} ** 2)", "({} << 3)", "({} < {} <= {})", "({} if {} else {})"),
    *("[{}, {}]", "v[{}]", "v[{}:{}]", "[i + {} for i in v if {}]", "any(i > {} for i in v)"),
    'f"{{n:>4}}{{x!r}}{{s}}" + str({})',
]
_SOURCES = st.recursive(
    st.integers(0, 9).map(str) | st.sampled_from([*NAMES, "1.5", "'b'", "True", "None"]),
    lambda inner: st.builds(str.format, st.sampled_from(_FORMS), inner, inner, inner),
    max_leaves=12,
)


_MEANINGLESS = (
    "can never equal|gives text|is always true|counts as true|does not look inside"
    "|a mapping's keys|takes a list, not the text|ordered by its characters"
)
"""Where Python has an answer that no plan can want. test_meaningless_answers.py has these."""


@seeded(1000)
@given(_SOURCES)
@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_an_expression_gives_what_python_gives(source):
    try:
        expected = eval(source, dict(NAMES))
    except (ArithmeticError, LookupError, TypeError, ValueError):
        with pytest.raises(PlanMistake):
            evaluate(source)
        return
    try:
        assert repr(evaluate(source)) == repr(expected)
    except PlanMistake as mistake:
        assert re.search(_MEANINGLESS, str(mistake))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("[true, false, null]", [True, False, None]),
        ("4MiB + 1 KiB + 2 * GiB + 1MB", (4 << 20) + 1024 + (2 << 30) + 10**6),
        ("500ms + 2s + 5m", 302.5),
        ("[90%, 50% * 4, 75% - 25%, 50% + 1, {'a': 50%}]", [0.9, 2, 0.5, 1.5, {"a": 0.5}]),
        ("[7 % 4, 7%4, 7%n, 7% (n + 1)]", [3, 3, 1, 3]),
        ("[010, 010 or 1, 0x10, 0.05, 1e-05, 100]", [10, 10, 16, 0.05, 1e-5, 100]),
        ("$n + $(n)", 6),
        ("'$n 4M #1 010'", "$n 4M #1 010"),
        ("n\n+ 1", 4),
        ("(1, 2) == range(1, 3)", True),
        ("d.k + d['k'] + d.get('z', 5)", 7),
        ("{k: w for k, w in d.items()}", {"k": 1}),
        ("[i for i in {'b', 'c', 'a'}]", ["a", "b", "c"]),
        ("f'{MiB} {n / 2:.2f}'", "1048576 1.50"),
        (r"[search('(\d+) kB', 'is 12 kB'), search('x', s), search('b', s)]", ["12", None, "b"]),
        ("has_flag(['mapped', 'numa_user'], 'hipHostMallocNumaUser')", True),
        ("[has_flag('default', 'mapped'), has_flag([], 'default')]", [False, True]),
        ("machine.gpus + [machine.gpu(2).node, machine.distance(1, 1)]", [0, 1, 2, 3, 2, 10]),
        ("machine.node(0).cpus[0] in machine.cpus and machine.runtime_version >= [0]", True),
    ],
)
def test_what_the_language_adds_to_python(source, expected):
    assert evaluate(source) == expected


@pytest.mark.parametrize(
    ("source", "fragment"),
    [
        ("open('f')", "unknown function 'open'"),
        ("s.__class__", "underscore"),
        ("machine._machine", "underscore"),
        ("s.format(n)", "unknown attribute 'format'"),
        ("v.append(1)", "unknown attribute 'append'"),
        ("lambda: 1", "not allowed"),
        ("(m := 1)", "not allowed"),
        ("[*v]", "not allowed"),
        ("'%s' % n", "write an f-string"),
        ("n > 1 && n < 5", "write `and`"),
        ("n == 1 # or 2", "comment"),
        ("", "write $$"),
        ("v[3]", "has no item 3"),
        ("d['kk']", "did you mean 'k'?"),
        ("null < 1", "null"),
        ("machine.node(9)", "this machine has nodes 0-3"),
        ("has_flag([], 'maped')", "did you mean 'mapped'?"),
        ("search('(', s)", "bad regular expression"),
        ("1 + " * 1001 + "1", "longer than 4,000 characters"),
        ("-" * 100 + "1", "nests deeper than 64"),
        ("9 ** 9 ** 9", "more than 4,096 bits"),
        ("1 << 10 ** 12", "more than 4,096 bits"),
        ("f'{n:99999999999}'", "at most 1,000"),
        ("round(n, -10 ** 9)", "at most 1,000"),
        ("range(10 ** 12)", "too much data"),
        ("s * 10 ** 12", "too much data"),
        ("[[0] * 9999] * 9999", "too much data"),
        ("(s * 2000000).split()", "too much data"),
        ("sorted(s * 2000000)", "too much data"),
        ("[{} for a in range(999) for b in range(999)]", "too much data"),
    ],
    ids=lambda text: text[:30],
)
def test_what_the_language_refuses(source, fragment):
    with pytest.raises(PlanMistake, match=re.escape(fragment)):
        evaluate(source)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no timer that can stop a regex")
def test_a_runaway_search_is_stopped(monkeypatch):
    monkeypatch.setattr("planrunner.core.limits.REGEX_SECONDS", 0.05)
    with pytest.raises(PlanMistake, match="simplify the pattern"):
        evaluate("search('(a+)+$', 'a' * 60 + 'b')")


@pytest.mark.parametrize("source", ["n", "v", "null", "n > 5 or 1"])
def test_a_condition_must_give_a_boolean(source):
    with pytest.raises(PlanMistake, match="not true or false"):
        Expression.parse(source).holds(SCOPE)


@pytest.mark.parametrize(
    ("source", "operands"),
    [
        ("n + 1 == len(v)", "n + 1 is 4, len(v) is 3"),
        ("n == 3 and x > 1 and v[9] == 0", "x is 0.5"),
        ("all(i > 0 for i in v)", "i is 0"),
        ("'x' in machine.env", "machine.env is (not shown)"),
    ],
)
def test_a_false_condition_shows_its_operands(source, operands):
    assert explain(Expression.parse(source), SCOPE).text == f"`{source}` is false: {operands}"


def test_a_comparison_gives_expected_and_actual():
    why = explain(Expression.parse("n >= 4"), SCOPE)
    assert (why.expected, why.actual) == ("at least 4", "3")


def test_an_expression_survives_the_trip_to_a_worker():
    assert pickle.loads(pickle.dumps(Expression.parse("n * 1KiB"))).evaluate(SCOPE) == 3072

"""A declared param takes only values of its type. A plain one means what it always did."""

import pytest

from planrunner.core.errors import InvalidInput
from tests.plan.helpers import problems, rows, suite, with_plan_keys
from tests.support import cli


def declaring(keys):
    return with_plan_keys(f"params: [{{name: x, {keys}}}]")


def value(plan, *settings):
    return suite(plan, *settings).tests[0].shared["x"]


@pytest.mark.parametrize(
    ("keys", "given", "expected"),
    [
        ("type: boolean", "true", True),
        ("type: count, min: 1, max: 8", "8", 8),
        ("type: integer", "-3", -3),
        ("type: number", "2.5", 2.5),
        ("type: size", "'4 MiB'", 4 << 20),
        ("type: size", "$machine.page_size", 4096),
        ("type: duration", "500ms", 0.5),
        ("type: share", "90%", 0.9),
        ("type: text", "6.10", "6.10"),
        ("type: version", "6.10", [6, 10]),
        ("type: version", "6.3.3", [6, 3, 3]),
        ("type: version", "[6, 3]", [6, 3]),
        ("type: [count]", "4", [4]),
        ("type: [count]", "$machine.gpus", [0, 1, 2, 3]),
        ("type: [text], choices: [a, b]", "[b]", ["b"]),
        ("type: count", "null", None),
        ("type: count, default: 1, nullable: true", "null", None),
        ("description: Anything.", "{a: 1}", {"a": 1}),
    ],
)
def test_a_value_of_the_type_is_taken(keys, given, expected):
    assert value(declaring(keys), f"x={given}") == expected


@pytest.mark.parametrize(
    ("keys", "given", "reason"),
    [
        ("type: boolean", "yes", "expected true or false"),
        ("type: count", "-1", "expected a number from 0"),
        ("type: count", "4MiB", "without a unit"),
        ("type: count", "true", "expected a number"),
        ("type: count", "[1, 2]", "not the list"),
        ("type: count, default: 1", "null", "not null"),
        ("type: count, min: 1", "0", "expected at least 1, not 0"),
        ("type: size, max: 1GiB", "2GiB", "expected at most 1GiB, not 2GiB"),
        ("type: number", "20GB", "without a unit"),
        ("type: number", ".nan", "finite"),
        ("type: size", "5s", "expected a size"),
        ("type: share", "90", "from 0% to 100%"),
        ("type: version", "six", "expected a version"),
        ("type: version", "[]", "expected a version"),
        ("type: [size]", "[1MiB, big]", "not the text 'big'"),
        ("type: [text]", "a,b", "for a list, write [a,b]"),
        ("type: text, choices: [pinned, pageable]", "pined", "did you mean 'pinned'?"),
        ("type: count, choices: [1, 2]", "3", "expected one of [1, 2], not 3"),
    ],
)
def test_any_other_value_is_refused_by_name(keys, given, reason):
    (problem,) = problems(declaring(keys), f"x={given}")
    assert problem.startswith("--set x:1:1: ")
    assert reason in problem


def test_a_refusal_says_what_the_param_is_for_even_if_it_waits_for_the_machine():
    plan = declaring("type: count, description: How many GPUs.")
    with pytest.raises(InvalidInput, match=r"--set x:1:1: the param x \(How many GPUs\): expected"):
        suite(plan, "x=$machine.gpus")


@pytest.mark.parametrize(
    ("params", "problem"),
    [
        ("[{name: x, type: size, default: big}]", "1:41: the param x: expected a size"),
        ("[{name: x, type: szie}]", "1:26: unknown type 'szie'; did you mean 'size'?"),
        ("[{name: x, type: [size, count]}]", "1:26: unknown type '[size, count]'"),
        ("[{name: x, min: 1}]", "1:25: min needs a `type`"),
        ("[{name: x, type: text, min: 1}]", "1:37: min: only a number has one"),
        ("[{name: x, type: count, choices: [a]}]", "1:42: choices: expected a whole number"),
        ("[{name: x, value: 1}]", "1:20: a param has an unknown key 'value'"),
        ("[{name: x}, {name: x}]", "1:28: the param x is also declared at plan.yaml:1:17"),
        ("[{name: thread}]", "1:17: thread is the number of"),
        ("[{type: size}]", "1:10: a param needs the key 'name'"),
        ("[size: 4MiB]", "1:10: params: write `- {name: NAME, default: VALUE}`"),
        ("size", "1:9: params: expected a mapping, or a list"),
    ],
)
def test_a_mistake_in_a_declaration_is_located(params, problem):
    (found,) = problems(with_plan_keys(f"params: {params}"))
    assert found.startswith(problem)


def test_a_plain_param_that_looks_like_a_declaration_is_still_a_mapping():
    plan = with_plan_keys("params: {x: {type: size, default: 4, description: d}}")
    assert value(plan) == {"type": "size", "default": 4, "description": "d"}


def test_a_type_changes_no_case_id():
    test = "\ntests: [{name: t, matrix: {n: $x}, steps: [assert: n > 0]}]"
    typed = "params: [{name: x, type: [size], default: [4096, 4096 KiB]}]"
    assert rows(typed + test) == rows("params: {x: [4096, 4096 KiB]}" + test)


def test_the_command_shows_each_value_type_and_description(tmp_path):
    keys = "type: [size], min: 1KiB, default: 4MiB, description: How large."
    cli.write_plan(tmp_path, with_plan_keys(f"params: [{{name: x, {keys}}}, {{name: y}}]"))
    assert cli.planrunner("params", "plan.yaml", "--set", "x=[1MiB]", cwd=tmp_path).stdout == (
        "plan.yaml:\n  x = [1MiB]  (list of size, at least 1KiB)\n      How large.\n  y = null\n"
    )

"""Past each limit there is one located refusal."""

import re

import pytest

from planrunner.core import limits
from planrunner.core.errors import InvalidInput
from planrunner.plan.loader import load_plans
from tests.plan.helpers import load, problems, suite, with_plan_keys, with_steps, with_test_keys
from tests.support.cli import planrunner, write_plan


def procedures(count, calls):
    callers = (f"  p{n + 1}: {{steps: [{f'call: p{n}, ' * calls}]}}" for n in range(count - 1))
    return with_plan_keys("\n".join(["procedures:", "  p0: {steps: [barrier]}", *callers]))


def params(first, later, count):
    lines = (f"  a{n + 1}: {later.format(n=n, next=n + 1)}" for n in range(count))
    return with_plan_keys("\n".join(["params:", f"  a0: {first}", *lines]))


def matrix(*axes, coverage="full"):
    named = {f"a{n}": axis for n, axis in enumerate(axes)}
    used = ", ".join(f"${name}" for name in named)
    return with_test_keys(f"matrix: {named}\nlet: {{used: [{used}]}}\ncoverage: {coverage}")


THREE_MILLION = "tests:\n" + "".join(
    f"- {{name: {name}, matrix: {{a: $range(1000), b: $range(1000)}}, steps: [assert: a != b]}}\n"
    for name in "xyz"
)
PAST_A_LIMIT = {
    "nests deeper than 64 levels": with_plan_keys(f"params: {{a: {'[' * 70}{']' * 70}}}"),
    "nests deeper than 64": with_plan_keys(f"params: {{a: {'[' * 5000}{']' * 5000}}}"),
    "more than 200,000 values": params("&a0 [1]", "&a{next} [*a{n}, *a{n}]", 30),
    "the limit is 2,500,000 items": params("[1]", "[$a{n}, $a{n}]", 30),
    "handles too much data": params("1", "$range(10 ** 6)", 30),
    "more than 16 deep": procedures(100, calls=1),
    "cannot recurse (p -> q -> p)": with_plan_keys(
        "procedures: {p: {steps: [call: q]}, q: {steps: [call: p]}}"
    ),
    "10,000 steps, counting each call's": procedures(12, calls=9),
    "more than 10,000 steps": with_steps("- barrier\n" * limits.STEPS_PER_TEST),
    "from 1 to 1,024": with_test_keys("threads: 1025"),
    "at most 64 axes": matrix(*[1] * 65),
    "more than 2,000,000 rows": matrix("$range(2000)", "$range(2000)"),
    "has more than 2,000,000 rows": matrix("$range(9999)", "$range(a0)"),
    "more than 2,000,000 cases": THREE_MILLION,
    "more than 100,000 pairs": matrix(*["$range(400)"] * 3, coverage="pairwise"),
    "more than 100,000 rows": matrix("$range(500)", "$range(a0)", 1, coverage="pairwise"),
}


@pytest.mark.parametrize("message", PAST_A_LIMIT)
def test_a_plan_past_a_limit_is_refused(message):
    (found,) = problems(PAST_A_LIMIT[message])
    assert re.match(r"\d+:\d+: ", found)
    assert message in found


def test_a_file_that_is_too_large_is_refused(tmp_path):
    path = write_plan(tmp_path, with_plan_keys("#" * limits.FILE_BYTES))
    with pytest.raises(InvalidInput, match="1:1: this file is larger than 1 MiB"):
        load_plans([path])


def test_a_flood_of_errors_is_cut_short():
    found = problems(with_steps("- nonsense\n" * 500))
    assert len(found) == limits.PROBLEMS + 1
    assert any("stopped after 100 problems" in each for each in found)


def test_procedures_may_go_as_deep_as_the_limit():
    text = procedures(limits.PROCEDURE_DEPTH, calls=1).replace("[assert", "[call: p15, assert")
    assert load(text).tests[0].traits.call_depth == limits.PROCEDURE_DEPTH


def test_a_million_cases_are_allowed():
    assert len(suite(matrix("$range(1000)", "$range(1000)"))) == 1_000_000


@pytest.mark.parametrize("command", [["validate"], ["list", "--json", "--backend", "sim"]])
def test_validate_and_list_run_nothing_and_open_none_of_the_plans_files(command, tmp_path):
    steps = """
        - exec: [touch, ran]
        - kernel.compile: {source: "#error"}
        - kernel.compile: {file: missing.hip}
        - hip.module_load: missing.co
        """
    write_plan(tmp_path, with_steps(steps))
    assert planrunner(*command, "plan.yaml", cwd=tmp_path).returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["plan.yaml"]

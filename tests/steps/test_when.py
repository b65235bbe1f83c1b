"""`when` runs one of two lists of steps."""

import pytest

from planrunner.engine.timings import timed_metrics
from planrunner.plan.cases.overruns import overruns_without_machine
from tests.plan.helpers import load, problems, with_steps

EITHER = """
- when:
    condition: %s
    steps:
      - let: {taken: first}
    else:
      - let: {taken: second}
- assert: taken == '%s'
"""


@pytest.mark.parametrize(
    ("condition", "taken"),
    [("1 < 2", "first"), ("1 > 2", "second"), ("[true, true]", "first"),
     ("[false, 1 / 0 > 1]", "second")],
)  # fmt: skip
def test_one_branch_runs_and_its_names_stay(run, condition, taken):
    run(EITHER % (condition, taken)).passed()


def test_a_check_in_a_branch_that_is_not_taken_proves_nothing(run):
    run("- when: {condition: false, steps: [assert: true]}").erred("check")


def test_a_failure_in_or_after_else_is_at_its_own_step(run):
    steps = """
    - when:
        condition: false
        steps: [call: p]
        else:
          - call: p
          - assert: %s
    - assert: false
    """
    procedure = "procedures: {p: {steps: [assert: true, assert: true]}}"
    assert run(steps % "false", rest_of_plan=procedure).failed("false").failing_step == 6
    assert run(steps % "true", rest_of_plan=procedure).failed("false").failing_step == 7


@pytest.mark.parametrize(
    ("steps", "problem"),
    [
        ("- when: {condition: ready, steps: [let: {a: 1}], else: [sleep: $a]}", "unknown name 'a'"),
        ("- when: {condition: ready, steps: [barrier]}\n  else: [barrier]", "indent it under when"),
        ("- barrier:\n  when: ready", "write `if:` beside one step"),
        ("- when: {steps: [barrier]}", "when needs the argument 'condition'"),
        ("- when: {condition: [], steps: [barrier]}", "an empty list of conditions"),
        ("- when: {condition: ready, steps: [barrier], else: barrier}", "expected a list of steps"),
        ("- when: {condition: ready, steps: [{numa.alloc: 1, as: b}], "
         "else: [{numa.alloc: 2, as: b}]}\n- assert: b.sise > 0", "did you mean 'size'?"),
    ],
)  # fmt: skip
def test_a_mistake_is_found_before_anything_runs(steps, problem):
    (found,) = problems(with_steps(steps))
    assert problem in found


@pytest.mark.parametrize(
    ("condition", "otherwise", "warns"),
    [("ready", "1s", True), ("not ready", "1s", False), ("machine.gpus == []", "1s", False),
     ("machine.gpus == []", "3m", True)],
)  # fmt: skip
def test_only_a_wait_that_is_certain_counts_against_the_timeout(condition, otherwise, warns):
    step = f'- when: {{condition: "{condition}", steps: [sleep: 2m], else: [sleep: {otherwise}]}}'
    assert bool(overruns_without_machine(load(with_steps(step)), None)) == warns


def test_a_time_taken_in_either_branch_is_known_for_one():
    clock, plain = "[{timed: [barrier], as: t}]", "[let: {t: 1}]"
    for first, second, timed in ((clock, plain, 1), (plain, clock, 1), (plain, plain, 0)):
        steps = f"- when: {{condition: ready, steps: {first}, else: {second}}}\n"
        (test,) = load(with_steps(steps + "- metric: {name: m, value: $t}")).tests
        assert len(timed_metrics(test.steps)) == timed

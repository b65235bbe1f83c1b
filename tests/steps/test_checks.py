"""assert, expect_status, metric and exec."""

import sys

import pytest

from planrunner.core.records import Metric, Status


def test_every_false_condition_is_reported_with_its_operands(run):
    record = run("""
        - let: {a: 1, b: [2, 3]}
        - assert:
            that: [a == 1, a >= 2, "all(n < 3 for n in b)"]
            message: out of range
    """).record
    assert record.message.splitlines() == [
        "out of range: `a >= 2` is false: a is 1",
        "`all(n < 3 for n in b)` is false: n is 3",
    ]
    assert (record.failure.expected, record.failure.actual) == ("at least 2", "1")


def test_a_condition_must_be_a_boolean(run):
    run("- let: {n: $len(machine.gpus)}\n- assert: n").erred("gives 8, not true or false")


def test_a_false_condition_does_not_print_the_environment(run, monkeypatch):
    monkeypatch.setenv("A_TOKEN", "hunter2")
    assert "hunter2" not in run("- assert: '\"ABSENT\" in machine.env'").record.message


@pytest.mark.parametrize("expected", ["EINVAL", "einval", "[success, EINVAL]", "$'EINVAL'"])
def test_an_expected_status_is_a_check(run, expected):
    run(f"- numa.set_policy: {{mode: bind, nodes: 9}}\n  expect_status: {expected}").passed()


def test_success_fails_where_an_error_was_expected(run):
    ran = run("- {hip.malloc: 4, expect_status: hipErrorOutOfMemory}")
    ran.failed("the call succeeded, wanted hipErrorOutOfMemory")
    assert ran.record.failure.actual == "success"


def test_another_error_than_the_expected_one_fails(run):
    run("- {hip.malloc: 1TiB, expect_status: hipErrorInvalidValue}").failed(
        "hipMalloc gave hipErrorOutOfMemory"
    )


def test_an_unexpected_status_fails(run):
    run("- hip.malloc: 1TiB\n- assert: true").failed("hipErrorOutOfMemory")


def test_an_expected_status_does_not_excuse_a_mistake_in_the_plan(run):
    run("- {numa.set_policy: bind, expect_status: EINVAL}").erred("needs nodes")


def samples(values, bounds):
    step = f"metric: {{name: rate, value: $v, unit: GB/s, {bounds}}}"
    return f"- repeat: {{for: v, in: {values}, steps: [{step}]}}"


def test_a_metrics_value_is_the_median_and_one_bound_says_which_way_is_better(run):
    record = run(samples([1, 50, 60], "min: 40")).passed().record
    assert record.metrics == {"rate": Metric(50, "GB/s", 40, None, "higher", 3)}


@pytest.mark.parametrize(
    ("bounds", "wanted"), [("min: 40", "at least 40 GB/s"), ("max: 2", "at most 2 GB/s")]
)
def test_a_median_outside_its_bounds_fails_and_is_still_recorded(run, bounds, wanted):
    ran = run(samples([1, 2, 3, 100], bounds)).failed(f"rate is 2.5 GB/s, wanted {wanted}")
    assert ran.record.metrics["rate"].value == 2.5


def test_a_later_skip_does_not_hide_a_metric_out_of_bounds(run):
    run(samples([1], "min: 40") + "\n- skip: later").ended(Status.FAILED, "rate is 1 GB/s")


def test_a_metric_that_is_not_a_number_cannot_slip_past_its_bounds(run):
    run("""- metric: {name: rate, value: "$float('nan')", min: 1}""").erred("finite number")


def test_samples_of_one_metric_must_agree_on_its_bounds(run):
    run(samples([1, 2], "min: $v")).erred("other bounds")


def python(code):
    return f'[{sys.executable}, -c, "{code}"'


def test_exec_passes_words_as_typed_and_through_no_shell(run):
    run(f"""
        - exec: {python("import sys; print(*sys.argv[1:])")}, 6.10, 010, 4 KiB, True, "$$HOME; *"]
          as: done
        - assert: done.stdout == '6.10 010 4 KiB True $HOME; *\\n' and done.exit_code == 0
    """).passed()


def test_exec_fails_on_another_exit_code_and_quotes_the_program(run):
    argv = python("import sys; sys.exit('no fans')") + "]"
    run(f"- exec: {argv}").failed("exited with status 1, wanted status 0\nno fans")
    run(f"- exec: {{argv: {argv}, exit_code: 1}}").passed()


def test_exec_of_a_missing_program_is_an_error(run):
    run("- exec: [no-such-program]").erred("cannot run 'no-such-program'")


def test_exec_stops_a_program_that_prints_without_end(run):
    run("- exec: [yes]").erred("printed more than 16 MiB")


def test_a_bound_with_a_unit_must_be_in_the_metrics_own(run):
    run("- metric: {name: t, value: 0.004, unit: s, max: 5ms}").passed()
    run("- metric: {name: t, value: 4, unit: ms, min: 5ms}").erred("5ms stands for 0.005, not ms")


@pytest.mark.parametrize("condition", ["x < 1", "not x > 1", "max([0.0, abs(x)]) < 1"])
def test_nan_fails_an_assert(run, condition):
    run(f"- let: {{x: .nan}}\n- assert: {condition}").failed("(x is nan)")


def test_nan_does_not_switch_a_check_off(run):
    run("- let: {x: .nan}\n- {assert: false, if: x > 1}\n- assert: true").erred("met NaN")

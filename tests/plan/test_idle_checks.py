"""What `validate` says of checks that cannot fail, rows that would be lost and hopeless waits."""

import pytest

from planrunner.plan.cases.overruns import overruns_without_machine
from tests.plan.helpers import load, problems, rows, with_steps, with_test_keys
from tests.support import cli


@pytest.mark.parametrize(
    ("condition", "fragment"),
    [
        ("search('x', 'y') != 0", "gives text"),
        ("machine.env.HSA_XNACK == 1", "gives text"),
        ("len(d) >= 0", "no length is below 0"),
        ("machine.vendor != 'AMD'", "did you mean 'amd'?"),
        ("machine.backend in ['sim', 'emulator']", "did you mean 'emulated'?"),
        ("machine.runtime_version >= [6, 3, 3]", "use machine.rocm_version"),
    ],
)
def test_a_condition_with_one_answer_gets_a_warning(condition, fragment):
    (problem,) = problems(with_steps(f"- assert: {condition}"))
    assert problem.startswith("5:13: warning: ")
    assert fragment in problem


@pytest.mark.parametrize(
    "keys",
    [
        "include: [{v: 6.10}, {v: 6.1}]",
        "include: [{v: 6.10}]\nmatrix: {v: [6.1]}",
        "include: [{v: 1}, {v: '1'}]",
        "include: [{v: []}, {v: none}]",
        "matrix: {v: [[6.1], [6.10]]}",
        "matrix: {v: [{a: 6.1}, {a: 6.10}]}",
    ],
)
def test_two_rows_with_one_id_are_refused(keys):
    (problem,) = problems(with_test_keys(f"{keys}\nlet: {{w: $v}}"))
    assert problem.startswith("3:")
    assert "would both be v=" in problem


def test_a_row_that_is_only_repeated_counts_once():
    keys = "matrix: {v: [4MiB, 1s]}\ninclude: [{v: 4096KiB}, {v: 1000ms}, {v: 2}, {v: 2}]"
    assert rows(with_test_keys(keys)) == ["v=4MiB", "v=1s", "v=2"]


def test_an_exclude_takes_a_number_as_it_was_typed():
    assert rows(with_test_keys("matrix: {v: ['6.1', '6.10']}\nexclude: {v: 6.10}")) == ["v=6.1"]


def plan(steps, keys=""):
    return f"""
        params: {{length: 3h}}
        procedures:
          nap: {{params: {{d: 1s, gpu: 0}}, steps: [sleep: $d]}}
        tests:
          - {{name: t, steps: [{steps}, assert: true], {keys}}}
    """


def overruns(text, *settings, timeout=None):
    return [p.message for p in overruns_without_machine(load(text, *settings), timeout)]


BURN = "repeat: {duration: $length, steps: [assert: true]}"


@pytest.mark.parametrize(
    ("steps", "keys", "least"),
    [
        (f"parallel: {{for: g, in: $machine.gpus, steps: [{BURN}]}}", "", "10800s"),
        ("sleep: 30s, sleep: 30s", "", "60s"),
        ("repeat: {in: 10, steps: [repeat: {in: 1000000, steps: [sleep: 1ms]}]}", "", "10000s"),
        ("repeat: {for: d, in: [1s, 1m], steps: [sleep: $d]}", "", "61s"),
        ("repeat: {duration: 1s, steps: [sleep: 2m]}", "", "120s"),
        ("timed: {steps: [let: {d: $length / 2}]}, sleep: $d", "", "5400s"),
        ("call: {procedure: nap, with: {d: 2m, gpu: $machine.gpus}}", "", "120s"),
        ("repeat: {in: 61, steps: [call: nap]}", "", "61s"),
        ("sleep: $d", "matrix: {g: $machine.gpus, d: [1s, 5m]}", "300s"),
        ("sleep: $d", "include: [{g: $machine.gpus, d: 5m}]", "300s"),
        (BURN, "timeout: $length", "10800s"),
    ],
)
def test_waits_that_outlast_the_timeout_get_a_warning(steps, keys, least):
    (message,) = overruns(plan(steps, keys))
    assert f"take at least {least}," in message


@pytest.mark.parametrize(
    ("steps", "keys"),
    [
        (BURN, "timeout: $length + 1m"),
        (BURN, "timeout: $len(machine.gpus) * length"),
        (BURN, "skip: {if: length > 1h, reason: too long}"),
        (BURN, "xfail: {status: error, reason: hangs}"),
        ("parallel: {in: 8, steps: [sleep: 59s]}", ""),
        ("repeat: {in: 0, steps: [sleep: 1h]}", ""),
        ("repeat: {for: i, in: 1000, steps: [{sleep: 1s, if: i == 0}]}", ""),
        ("{sleep: 1h, if: len(machine.gpus) > 8}", ""),
        ("{let: {length: 1s}, if: len(machine.gpus) > 0}, sleep: $length", ""),
        ("{timed: {steps: [sleep: 1s]}, as: length}, sleep: $length", ""),
        ("sleep: $d", "matrix: {d: [1s, 5m]}, exclude: d > 1m"),
    ],
)
def test_waits_that_may_fit_get_none(steps, keys):
    assert overruns(plan(steps, keys)) == []


def test_set_and_timeout_count():
    assert overruns(plan(BURN), "length=2s") == []
    assert overruns(plan(BURN), timeout=4 * 3600) == []
    assert overruns(plan(BURN), "length=2s", timeout=1)[0].endswith("is 1s; raise --timeout")


def test_validate_warns_of_a_burn_in_under_the_default_timeout(tmp_path):
    cli.write_plan(tmp_path, plan(BURN))
    done = cli.planrunner("validate", "plan.yaml", cwd=tmp_path)
    assert done.returncode == 0
    assert "warning: plan/t will time out" in done.stderr
    assert not cli.planrunner("validate", "plan.yaml", "--timeout", "4h", cwd=tmp_path).stderr

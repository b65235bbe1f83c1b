"""`spawn`: what happens in the second process happens to the case."""

import signal

import pytest

from tests.executor.helpers import (
    descendants,
    linux_only,
    logged,
    run_lab,
    running,
    wait_until,
    wait_until_gone,
)
from tests.support import cli
from tests.support.rocm import emulated

PLAN = """\
params: {base: 40}
procedures:
  double:
    params: [n]
    steps:
      - spawn: {with: {n: $n}, steps: [assert: n < 100], result: $(2 * n)}
        as: doubled
    result: $doubled
tests:
  - name: data
    env: {FIRST: a}
    steps:
      - spawn:
          with: {more: {counts: [1, 2]}}
          env: {SECOND: b}
          steps:
            - lab.pid:
            - {call: {procedure: double, with: {n: "$base + more.counts[0]"}}, as: n}
          result: [$n, "$machine.env['FIRST'] + machine.env['SECOND']"]
        as: found
      - lab.pid:
      - assert: found == [82, 'ab'] and 'SECOND' not in machine.env
  - name: only-check
    steps: [spawn: {steps: [assert: base == 40]}]
  - name: no-check
    steps: [spawn: {steps: [{assert: base == 40, if: base == 0}]}]
  - name: failure
    steps: [{call: {procedure: double, with: {n: 100}}, label: outside}]
  - name: expected
    xfail: {reason: known, match: base == 0}
    steps: [spawn: {steps: [assert: base == 0]}]
  - name: skip
    steps: [spawn: {steps: [skip: not here]}, assert: base == 0]
  - name: metric
    steps:
      - metric: {name: m, value: 1, min: 3}
      - spawn: {steps: [metric: {name: m, value: 2, min: 3}]}
  - name: crash
    steps:
      - spawn:
          steps:
            - lab.fault: abort
  - name: exit
    steps: [spawn: {steps: [lab.fault_at_exit: abort]}]
  - name: handle
    steps:
      - {hip.malloc: 4, as: memory}
      - spawn: {with: {all: [$memory]}, steps: [assert: base == 40]}
  - name: handle-back
    steps: [spawn: {steps: [{hip.stream_create: , as: s}, assert: base == 40], result: $s}]
  - name: gpus
    steps:
      - spawn:
          visible_gpus: 1
          steps: [{hip.get_device_count: , as: n}]
          result: [$n, $machine.gpu(0).pci]
        as: seen
      - assert: seen == [1, machine.gpu(1).pci]
  - name: no-such-gpu
    steps: [spawn: {visible_gpus: 9, steps: [assert: base == 40]}]
"""
HANG = """\
tests:
  - name: hang
    timeout: %s
    steps:
      - spawn:
          steps:
            - lab.log: started
            - lab.fault: deadlock
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run_lab(PLAN, "--backend", "sim", cwd=tmp_path_factory.mktemp("spawn"))


def line_of(text):
    return PLAN[: PLAN.index(text)].count("\n") + 1


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [
        ("data", "passed", ""),
        ("only-check", "passed", ""),
        ("no-check", "error", "the case checked nothing"),
        ("failure", "failed", "outside: "),
        ("expected", "xfailed", "known"),
        ("skip", "skipped", "not here"),
        ("metric", "failed", "m is 1.5, wanted at least 3"),
        ("crash", "error", f"thread 0.spawn in lab.fault (line {line_of('lab.fault:')})"),
        ("exit", "error", "while exiting"),
        ("handle", "error", "with: all holds <device buffer of 4 bytes>, and a buffer or handle"),
        ("handle-back", "error", "spawn: result holds <stream"),
        ("gpus", "passed", ""),
        ("no-such-gpu", "error", "visible_gpus names GPU 9"),
    ],
)
def test_the_case_gets_the_second_processs_verdict(results, name, status, message):
    assert results[name]["status"] == status, results[name]
    assert message in results[name].get("message", "")


def test_a_failure_names_the_inner_step_and_keeps_the_output(results):
    failure = results["failure"]["failure"]
    assert (failure["line"], failure["thread"]) == (line_of("n < 100"), "thread 0.spawn")
    assert results["crash"]["failure"]["line"] == line_of("lab.fault:")
    assert "about to abort" in results["crash"]["output"]
    assert len({word for word in results["data"]["output"].split() if word.isdigit()} - {"0"}) == 2


def test_a_hang_is_a_timeout_at_the_inner_step(tmp_path):
    for timeout in ("3s", "15s", "60s"):  # On a busy machine, the process is slow to start.
        case = run_lab(HANG % timeout, cwd=tmp_path)["hang"]
        if "about to deadlock" in case.get("output", ""):
            break

    assert (case["status"], case["failure"]["line"]) == ("error", 8), case
    assert "thread 0.spawn in lab.fault (line 8)" in case["message"]
    assert "about to deadlock" in case["output"]


@linux_only
def test_the_second_process_does_not_outlive_a_killed_run(tmp_path):
    (tmp_path / "plan.yaml").write_text(HANG % "5m")
    with running("--backend", "none", cwd=tmp_path) as run:
        wait_until(lambda: logged(tmp_path))
        started = descendants(run.pid)
        run.send_signal(signal.SIGKILL)
    assert len(started) >= 2
    wait_until_gone(started)


def test_what_the_emulator_refuses_there_skips_the_case(tmp_path):
    plan = "tests: [{name: t, steps: [spawn: {steps: [lab.refuse: ]}]}]"
    case = run_lab(plan, "--backend", "emulated", cwd=tmp_path, env=emulated())["t"]

    assert (case["status"], case["message"]) == ("skipped", "the emulator cannot run v_nothing")


def test_validate_knows_what_the_second_process_can_see(tmp_path):
    (tmp_path / "plan.yaml").write_text("""\
tests:
  - name: t
    matrix: {size: [1, 2]}
    steps:
      - {hip.malloc: $size, as: memory}
      - spawn:
          with: {shared: $memory}
          steps:
            - hip.malloc: $size
            - let: {inner: 1}
      - assert: inner == 1
""")
    done = cli.planrunner("validate", "plan.yaml", cwd=tmp_path)

    problems = [line for line in done.stderr.splitlines() if line.startswith("plan.yaml:")]
    assert [line.split(":")[1] for line in problems] == ["7", "9", "11"], done.stderr
    assert "pass what hip.ipc_get_mem_handle" in problems[0]
    assert "give the spawn `with: {size: $size}`" in problems[1]

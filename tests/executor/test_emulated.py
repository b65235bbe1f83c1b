"""On the emulator, what it cannot run is a skip, and its timings are never judged."""

import pytest

from tests.executor.helpers import run_lab, statuses
from tests.support.rocm import emulated

REASON = "the emulator cannot run v_nothing"
REFUSALS = f"""
    tests:
      - {{name: worker, steps: [lab.refuse: ]}}
      - {{name: marked, xfail: {{reason: known, status: error}}, steps: [lab.refuse: ]}}
      - {{name: program, steps: [exec: [sh, -c, 'echo planrunner: {REASON} >&2; exit 77']]}}
      - {{name: other-program, steps: [exec: [sh, -c, 'exit 77']]}}
      - {{name: after-a-miss, steps: [metric: {{name: n, value: 1, min: 2}}, lab.refuse: ]}}
      - name: after-a-failure
        threads: 2
        steps:
          - {{lab.fail_together: wrong answer, if: thread == 0}}
          - lab.refuse: {{after_a_failure: true}}
    """


def test_a_refusal_skips_its_case_and_hides_no_failure(tmp_path):
    results = run_lab(REFUSALS, "--backend", "emulated", cwd=tmp_path, env=emulated())

    assert [(case["status"], case["message"]) for case in results.cases] == [
        *[("skipped", REASON)] * 3,
        ("failed", "sh exited with status 77, wanted status 0"),
        ("failed", "n is 1, wanted at least 2"),
        ("failed", "wrong answer"),
    ]


def test_no_other_backend_takes_that_for_a_refusal(tmp_path):
    emulated()
    assert not run_lab(REFUSALS, "--backend", "sim", cwd=tmp_path).having("skipped", "passed")


@pytest.mark.parametrize("backend", ["emulated", "sim"])
def test_bounds_on_timings_apply_everywhere_but_on_the_emulator(tmp_path, backend):
    plan = """
        tests:
          - name: only-a-timing
            steps: [{timed: [sleep: 1ms], as: took}, metric: {name: m, value: $took, max: 0}]
          - name: with-a-reading
            steps: [metric: {name: m, value: 1, unit: GB/s, min: 2}, metric: {name: n, value: 1}]
          - name: with-a-check
            steps: [metric: {name: m, value: 1, unit: GB/s, min: 2}, assert: 1 < 2]
          - name: with-a-count
            steps:
              - {timed: [metric: {name: n, value: 1, min: 1}], as: took}
              - metric: {name: m, value: $(1 / took), max: 0}
          - name: bad-count
            steps: [timed: [metric: {name: m, value: 1, unit: bytes, min: 2}]]
        """
    results = run_lab(plan, "--backend", backend, cwd=tmp_path, env=emulated())

    if backend == "sim":
        assert results.counts == {"failed": 5}
        return
    assert list(statuses(results).values()) == ["skipped", "skipped", "passed", "passed", "failed"]
    assert "timings are never judged" in results["only-a-timing"]["message"]
    assert "timings are never judged" in results["with-a-check"]["output"]
    recorded = results["with-a-check"]["metrics"]["m"]
    assert (recorded["value"], recorded["min"], recorded["better"]) == (1, None, None)


def test_a_worker_that_only_reads_facts_about_gpus_starts_no_runtime(tmp_path):
    plan = """
        tests:
          - name: t
            steps:
              - assert: len(machine.gpus) == 2
              - exec: {argv: [sh, -c, 'grep -q libamdhip64 /proc/$PPID/maps'], exit_code: 1}
        """
    results = run_lab(plan, "--backend", "emulated", cwd=tmp_path, env=emulated())

    assert results.counts == {"passed": 1}, results.cases


def test_the_real_runtime_exits_cleanly_from_a_worker(tmp_path):
    plan = """
        tests:
          - name: t
            matrix: {isolation: [process, shared]}
            isolation: $isolation
            threads: 2
            steps: [{hip.malloc: 4KiB, expect_status: success}, hip.stream_create: ]
        """
    results = run_lab(plan, "--backend", "emulated", cwd=tmp_path, env=emulated())

    assert results.counts == {"passed": 2}, results.cases

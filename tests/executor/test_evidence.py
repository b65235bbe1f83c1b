"""What a case had printed and measured is in its record, however it ends."""

import signal

from tests.executor.helpers import linux_only, run_lab, running, wait_until
from tests.support import cli

pytestmark = linux_only

# The lines are made at run time, so that the plan's own text cannot supply them.
PRINTS = "echo GPU $((1+2)) is bad; echo warning $((2+2)) >&2"


def test_a_program_that_fails_keeps_both_its_streams(tmp_path):
    plan = f"""
        tests:
          - {{name: status, steps: [exec: [sh, -c, '{PRINTS}; exit 1']]}}
          - {{name: signal, steps: [exec: [sh, -c, '{PRINTS}; kill -SEGV $$']]}}
          - {{name: long, steps: [exec: [sh, -c, '{PRINTS}; seq 100000; exit 1']]}}
          - {{name: passes, steps: [exec: [sh, -c, '{PRINTS}']]}}
        """
    results = run_lab(plan, cwd=tmp_path)

    for name in ("status", "signal"):
        assert results[name]["message"].endswith("wanted status 0\nGPU 3 is bad\nwarning 4")
    assert results["long"]["message"].endswith("100000\nwarning 4")
    assert results["long"]["output"].startswith("[stdout of the program on thread 0]\nGPU 3 is bad")
    assert "output" not in results["passes"]


def test_a_program_that_is_cut_short_keeps_what_it_had_printed(tmp_path):
    plan = f"""
        tests:
          - name: t
            matrix: {{by: [timeout, crash, sibling]}}
            threads: 2
            timeout: $("3s" if by == "timeout" else "60s")
            steps:
              - exec: [sh, -c, 'echo finished']
              - exec: [sh, -c, '{PRINTS}; touch $0; sleep 300', $by]
                if: thread == 0
              - exec: [sh, -c, 'until [ -e $0 ]; do sleep 0.01; done', $by]
              - {{lab.fault: abort, if: by == "crash"}}
              - assert: by != "sibling"
        """
    results = run_lab(plan, cwd=tmp_path)

    assert [case["status"] for case in results.cases] == ["error", "error", "failed"]
    for case in results.cases:
        assert case["output"].removeprefix("about to abort") == (
            "[stdout of the program on thread 0]\nGPU 3 is bad\n"
            "[stderr of the program on thread 0]\nwarning 4\n"
        )


def test_an_interrupted_run_says_what_its_program_last_printed(tmp_path):
    script = f"{PRINTS}; touch ready; sleep 300"
    cli.write_plan(tmp_path, f"tests: [{{name: t, steps: [exec: [sh, -c, '{script}']]}}]")
    with running("--backend", "none", cwd=tmp_path) as supervisor:
        wait_until((tmp_path / "ready").exists)
        supervisor.send_signal(signal.SIGTERM)
        assert supervisor.wait(60) == 143

    stopped = cli.Results(tmp_path / "results").lines[-1]["stopped"]
    assert "GPU 3 is bad" in stopped and "warning 4" in stopped


def test_a_crash_or_a_timeout_keeps_the_metrics_so_far_and_no_earlier_cases(tmp_path):
    plan = """
        tests:
          - {name: earlier, steps: [metric: {name: old, value: 1}]}
          - name: t
            matrix: {how: [segfault, deadlock]}
            timeout: $("2s" if how == "deadlock" else "60s")
            steps:
              - repeat:
                  for: n
                  in: [30, 10, 11]
                  steps: [metric: {name: bw, value: $n, unit: GB/s, min: 20}]
              - lab.fault: $how
        """
    errors = run_lab(plan, cwd=tmp_path).having("error")

    assert len(errors) == 2
    for case in errors:
        assert list(case["metrics"]) == ["bw"]
        assert (case["metrics"]["bw"]["value"], case["metrics"]["bw"]["samples"]) == (11, 3)
        assert case["message"].endswith("\nbw is 11 GB/s, wanted at least 20 GB/s")

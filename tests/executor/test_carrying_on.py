"""`--resume` and `--rerun-failed` run what is missing, and lose nothing."""

import pytest

from tests.executor.helpers import assert_reports, logged, notes, run_lab, statuses

PLAN = """
    params: {note: none}
    tests:
      - name: a
        matrix: {n: [1, 2, 3, 4]}
        steps: [lab.log: $n, lab.fail_at_first: {name: $n, times: $(1 - n % 2)}]
      - {name: b, steps: [lab.log: b]}
    """


@pytest.fixture
def run(tmp_path):
    """Gives the results, and what ran this time. In `PLAN`, 2 and 4 fail on their first try."""

    def run(*flags, plan=PLAN, env=None):
        (tmp_path / "log").unlink(missing_ok=True)
        results = run_lab(plan, *flags, cwd=tmp_path, env=env)
        assert results.lines[-1]["exit_code"] == results.exit_code
        assert_reports(results.out)
        return results, "".join(logged(tmp_path))

    return run


def test_resume_finishes_a_run_and_rerun_failed_mends_it(run):
    first, ran = run("--resume", "--fail-fast")
    assert (first.exit_code, ran) == (1, "12")

    second, ran = run("--resume")
    assert (second.exit_code, ran, second.counts) == (1, "34b", {"passed": 3, "failed": 2})
    assert second.cases[:2] == first.cases
    assert (second.out / "previous" / first.header["run_id"] / "junit.xml").exists()

    third, ran = run("--rerun-failed")
    assert (third.exit_code, ran, third.counts) == (0, "24", {"passed": 5})


def test_a_torn_last_line_costs_that_case_alone(run):
    journal = run()[0].out / "results.jsonl"
    whole = journal.read_text()
    journal.write_text(whole[: whole.rindex('"plan/b"')] + "\0" * 100)

    results, ran = run("--resume")
    assert (ran, len(results.cases)) == ("b", 5)


def test_a_selection_narrows_what_runs_and_loses_no_failure(run):
    run()
    results, ran = run("--rerun-failed", "--case", "plan/a[n=2]")
    assert (results.exit_code, ran, results.counts) == (1, "2", {"passed": 4, "failed": 1})
    assert "1 failure outside this selection" in notes(results)

    results, ran = run("--resume", "--case", "plan/b", "--set", "note=changed")
    assert (results.exit_code, statuses(results)) == (1, {"a[n=4]": "failed", "b": "passed"})

    results, ran = run("--rerun-failed", "--set", "note=changed")
    assert (results.exit_code, ran) == (0, "4")
    assert run("--resume", "--set", "note=changed", "-k", "misspelt")[0].exit_code == 5


def test_rerun_failed_adds_no_case_that_was_left_out_on_purpose_but_ends_a_cut_short_run(run):
    run("-k", "n=2")
    assert run("--rerun-failed")[1] == "2"

    run("--fail-fast")
    assert run("--rerun-failed")[1] == "4b"


def test_a_failure_in_a_later_round_is_rerun_without_repeating_the_flag(run):
    plan = "tests: [{name: t, steps: [lab.log: t, exec: [sh, -c, 'test $(wc -l <log) != 3']]}]"
    assert run("--repeat", 4, plan=plan)[0].counts == {"passed": 3, "failed": 1}

    results, ran = run("--rerun-failed", plan=plan)
    assert (ran, results.counts) == ("t", {"passed": 4})


def test_only_results_of_an_unchanged_test_are_reused(run):
    run()
    reworded = PLAN.replace("- name: a", "- name: a  # a comment").replace("log: b", "log: B")
    results, ran = run("--resume", plan=reworded)
    assert ran == "B"
    assert "1 other result run again: their tests, params or files have changed" in notes(results)

    assert run("--resume", "--set", "note=changed", plan=reworded)[1] == "1234B"


def test_results_from_another_machine_are_never_reused(run):
    run("--backend", "sim")
    results, ran = run("--rerun-failed")
    assert (ran, results.counts) == ("24", {"passed": 2})
    assert "3 other results left out: the backend and GPUs" in notes(results)

    assert run("--resume", env={"SLURMD_NODENAME": "elsewhere"})[1] == "1234b"


def test_no_skips_does_not_let_an_earlier_skip_through(run):
    plan = "tests: [{name: t, steps: [lab.log: t]}, {name: u, steps: [lab.log: u, skip: why]}]"
    assert run(plan=plan)[0].exit_code == 0

    results, ran = run("--resume", "--no-skips", plan=plan)
    assert (results.exit_code, ran) == (1, "u")


def test_a_driver_that_is_down_for_a_while_costs_no_result(run, tmp_path):
    run("--backend", "sim", "--fail-fast")

    for _ in range(2):
        down = {"ROCM_PATH": tmp_path, "HIP_VISIBLE_DEVICES": ""}
        results, ran = run("--backend", "hip", "--resume", env=down)
        assert (results.exit_code, ran, results.header["planned"]) == (3, "", 6)
        assert results.counts == {"passed": 1, "failed": 1, "error": 1}

    results, ran = run("--backend", "sim", "--resume")
    assert (ran, results.counts) == ("34b", {"passed": 3, "failed": 2})

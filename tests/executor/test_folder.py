"""The output folder and the standard streams, when they are full, taken, forbidden or closed."""

import pytest

from tests.executor.helpers import (
    AS_A_USER,
    PASSING,
    WITH_PRIVATE_MOUNTS,
    assert_reports,
    linux_only,
    logged,
    run_lab,
    running,
    shell,
    wait_until,
)
from tests.support import cli

pytestmark = linux_only

MANY = "tests: [{name: t, matrix: {n: $range(3000)}, steps: [assert: n >= 0]}]"
RUN = "planrunner run plan.yaml --backend none"


def names_in(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ".lock")


def test_an_earlier_run_moves_aside_even_for_a_plan_that_cannot_run(tmp_path):
    first = run_lab(PASSING, cwd=tmp_path)
    archive = first.out / "previous" / first.header["run_id"]
    (first.out / ".junit.xml.123.tmp").write_text("left by a run that was killed")

    assert run_lab("tests: [{name: t, steps: [asert: x]}]", cwd=tmp_path).exit_code == 2
    assert names_in(first.out) == ["previous"]
    reports = ["bad-hosts.txt", "junit.xml", "report.html", "results.jsonl", "verdict.txt"]
    assert names_in(archive) == reports
    assert cli.Results(archive).lines == first.lines


def test_a_refused_run_removes_the_folders_that_it_made_and_no_others(tmp_path):
    (tmp_path / "mine").mkdir()
    done = cli.planrunner("run", "absent.yaml", "--out", "mine/results/rerun", cwd=tmp_path)
    assert done.returncode == 2
    assert list(tmp_path.rglob("*")) == [tmp_path / "mine"]


def test_a_second_run_into_the_same_folder_is_refused_and_harms_nothing(tmp_path):
    plan = """
        tests:
          - name: t
            steps: [lab.log: started, exec: [sh, -c, 'until [ -e go ]; do sleep 0.05; done']]
        """
    cli.write_plan(tmp_path, plan)
    with running("--backend", "none", cwd=tmp_path) as first:
        wait_until(lambda: logged(tmp_path))
        second = cli.run("plan.yaml", cwd=tmp_path)
        (tmp_path / "go").touch()
        assert first.wait(60) == 0

    assert second.exit_code == 4
    assert "another planrunner is writing to results" in second.done.stderr
    assert cli.Results(second.out).counts == {"passed": 1}


def test_a_full_disk_leaves_no_old_verdict_and_the_run_resumes_once_there_is_room(tmp_path):
    cli.write_plan(tmp_path, PASSING, "green.yaml")
    cli.write_plan(tmp_path, MANY)
    script = f"""
        mkdir results; mount -t tmpfs -o size=300k none results
        planrunner run green.yaml --backend none >/dev/null; echo $?
        {RUN} >/dev/null; echo $? $(ls results)
        {RUN} --resume >/dev/null; echo $? $(ls results)
        mount -o remount,size=20m results
        {RUN} --resume >/dev/null; echo $?
        cp -r results kept
        """
    done = shell(script, tmp_path, WITH_PRIVATE_MOUNTS)

    assert done.stdout.splitlines() == ["0", *["4 previous results.jsonl"] * 2, "0"]
    assert done.stderr.count("No space left on device; free some space") == 2
    resumed = cli.Results(tmp_path / "kept")
    assert 100 < int(resumed.header["notes"][0].split()[0].replace(",", "")) < 3000
    assert assert_reports(resumed.out)["tests"] == resumed.counts["passed"] == 3000


def test_no_room_for_a_report_is_not_a_success(tmp_path):
    cli.write_plan(tmp_path, PASSING)
    done = shell(f"ulimit -f 20; {RUN}", tmp_path)

    assert done.returncode == 4
    assert "File too large; raise `ulimit -f`" in done.stderr
    assert names_in(tmp_path / "results") == ["junit.xml", "results.jsonl"]


def test_an_unwritable_folder_is_named_with_the_old_verdict_in_it(tmp_path):
    out = run_lab(PASSING, cwd=tmp_path).out
    out.chmod(0o555)
    script = f"for out in results results/new plan.yaml; do {RUN} --out $out; echo $?; done"
    done = shell(script, tmp_path, AS_A_USER)
    out.chmod(0o755)

    assert done.stdout.split() == ["4"] * 3
    old, new, a_file = done.stderr.splitlines()
    assert "Permission denied" in old and "junit.xml there is from an earlier run" in old
    assert new.endswith("check that you may write there, or choose another --out")
    assert "move the file that is in the way" in a_file


def test_running_out_of_descriptors_still_writes_the_reports(tmp_path):
    cli.write_plan(tmp_path, MANY)
    done = shell(f"ulimit -n 40; {RUN} --jobs 100", tmp_path)

    assert done.returncode == 4
    assert "cannot start a worker process: Too many open files" in done.stderr
    assert assert_reports(tmp_path / "results")["errors"] == 1


@pytest.mark.parametrize("streams", ["| true", ">/dev/full", "<&- >&- 2>&-"])
def test_a_run_outlives_its_standard_streams(tmp_path, streams):
    cli.write_plan(tmp_path, "tests: [{name: t, matrix: {n: [1, 2]}, steps: [assert: n == 1]}]")
    done = shell(f"set -o pipefail; {RUN} {streams}", tmp_path)

    assert (done.returncode, done.stderr) == (1, "")
    assert cli.Results(tmp_path / "results").counts == {"passed": 1, "failed": 1}
    assert assert_reports(tmp_path / "results")["failures"] == 1


def test_a_listing_that_was_not_delivered_does_not_succeed(tmp_path):
    cli.write_plan(tmp_path, MANY)
    listing = "planrunner list plan.yaml --backend none"
    script = f"set -o pipefail; {listing} | true; echo $?; {listing} >/dev/full; echo $?"
    done = shell(script, tmp_path)

    assert done.stdout.split() == ["141", "4"]
    assert done.stderr.endswith("No space left on device\n") and done.stderr.count("\n") == 1

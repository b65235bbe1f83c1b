import errno
import subprocess
import sys
import tempfile

import pytest
from markupsafe import escape

from planrunner.core.records import Attempt, Failure, Run, RunEnd, Status
from planrunner.reports.write import write_reports
from tests.support.needs import ROOT
from tests.support.records import case, header, matrix, misplaced, run


@pytest.mark.parametrize(
    ("statuses", "exit_code", "verdict"),
    [
        (["passed", "skipped"], 0, "Passed"),
        (["xfailed"], 0, "Passed"),
        (["passed", "failed"], 1, "Failed"),
        (["skipped", "error"], 1, "Failed"),
        (["skipped"], 5, "Nothing ran"),
        ([], 5, "Nothing ran"),
    ],
)
def test_the_verdict_follows_the_cases(report, statuses, exit_code, verdict):
    reports = report(run([case(f"p/{status}", status) for status in statuses]))
    assert reports.summary.exit_code == exit_code
    assert f"<h1>{verdict}</h1>" in reports.page
    assert f"\n{verdict.upper()}: " in reports.terminal


def test_a_case_without_an_outline_reruns_the_whole_plan(report):
    unmet = case("numa/expect_machine[len(machine.gpus) == 8]", "failed", message="7 GPUs")
    reports = report(run([unmet], tests=[], end=RunEnd(3)))
    assert reports.summary.exit_code == 3
    assert "rerun     planrunner run plans/numa.yaml\n" in reports.terminal


def test_the_journal_is_read_once(report):
    cases = matrix(lambda row: row["gpu"] == 3)
    assert report(Run(header(cases), iter(cases), RunEnd(1))).counts["tests"] == len(cases)


def test_a_write_that_fails_leaves_neither_a_draft_nor_the_old_verdict(tmp_path):
    def cases():
        yield misplaced()
        raise OSError(errno.ENOSPC, "No space left on device")

    write_reports([run([case()])], tmp_path)
    with pytest.raises(OSError, match="No space"):
        write_reports([Run(header(), cases(), RunEnd(1))], tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_template_cache_does_no_harm(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    write_reports([run([case()])], tmp_path / "first")
    cached = list(tmp_path.rglob("*.cache"))
    assert cached
    for file in cached:
        file.write_bytes(file.read_bytes()[:20])
    write_reports([run([case()])], tmp_path / "second")
    first, second = ((tmp_path / name / "report.html").read_bytes() for name in ("first", "second"))
    assert first == second


def test_a_plain_run_imports_neither_rich_nor_the_analyses(tmp_path):
    script = """if True:
        import pathlib, sys
        from planrunner.reports import progress, terminal, write
        from tests.support.records import case, run
        out, passing = pathlib.Path(sys.argv[1]), run([case()])
        with progress.open_progress(passing.header, sys.stdout):
            pass
        terminal.print_summary(write.write_reports([passing], out), out, sys.stdout)
        assert not {"rich", "numpy", "planrunner.reports.analysis.fleet"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script, tmp_path], cwd=ROOT, check=True)


@pytest.mark.parametrize("value", [0, 7, 1.5, False, [1, 2], {"node": 1}])
def test_a_record_may_hold_other_things_where_text_belongs(report, value):
    failure, attempts = Failure(expected=value, actual=value), [Attempt(Status.FAILED, value)]
    reports = report(run([misplaced(message=value, failure=failure, attempts=attempts)]))
    assert f"  {value}\n  expected  {value}\n  found     {value}\n" in reports.terminal
    assert f"try 1: failed: {value}" in reports.junit.find(".//failure").text
    assert f"<dd>{escape(value)}</dd>" in reports.page

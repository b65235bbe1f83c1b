import pytest

from planrunner.core.records import Attempt, Run, RunEnd, Status
from planrunner.reports.write import write_reports
from tests.support.junit import need_junit_schema
from tests.support.records import (
    HOSTILE_SHOWN,
    PINNED,
    bandwidth,
    case,
    every_outcome,
    header,
    hostile_run,
    misplaced,
    outline,
    run,
)


def test_every_outcome_validates_against_the_schema(report):
    need_junit_schema()
    assert report(run(every_outcome())).counts["tests"] == 7


def test_each_outcome_has_its_element(report):
    reports = report(run(every_outcome()))
    assert reports.counts == {"tests": 7, "failures": 2, "errors": 1, "skipped": 2}
    assert {name: [e.tag for e in entry] for name, entry in reports.junit_cases.items()} == {
        "p/passes": [],
        "p/fails": ["failure", "system-out"],
        "p/crashes": ["error", "system-out"],
        "p/skips": ["skipped"],
        "p/xfails": ["skipped"],
        "p/flakes": ["system-out", "flakyFailure", "flakyError"],
        "p/keeps-failing": ["failure", "system-out", "rerunFailure", "rerunError"],
    }


def test_a_failure_says_what_where_and_how_to_rerun(report):
    entry = report(run([misplaced(row={"gpu": 3})])).junit_cases["numa/pinned[gpu=3]"]
    assert entry.get("classname") == "numa.pinned"
    assert entry.find("failure").text.splitlines() == [
        "1 of 1,024 pages on node 0, wanted node 2; first at page 1,023",
        "on: GPU 3 (0000:cd:00.0)",
        "expected: 1,024 pages on node 2",
        "found: 1,023 on node 2",
        "at: plans/numa.yaml:25 numa.expect, in thread 1",
        "rerun: planrunner run plans/numa.yaml --case 'numa/pinned[gpu=3]'",
    ]


def test_a_skip_has_its_reason_in_both_places(report):
    skipped = report(run(every_outcome())).junit_cases["p/skips"].find("skipped")
    assert skipped.get("message") == skipped.text == "no GPU"


@pytest.mark.parametrize("message", ["", " \n", "\x00"])
def test_a_failure_without_a_message_is_still_a_failure(report, message):
    assert report(run([case(status="failed", message=message)])).counts["failures"] == 1


def test_times_have_three_decimals(report):
    reports = report(run([case("p/a", duration_s=4e-05), case("p/b", duration_s=12345.6789)]))
    assert [e.get("time") for e in reports.junit_cases.values()] == ["0.000", "12345.679"]
    assert reports.junit.get("time") == "12345.679"


def test_repetitions_have_names_of_their_own(report):
    reports = report(run([case(), case(repetition=2)]))
    assert list(reports.junit_cases) == ["numa/pinned", "numa/pinned #2"]


def test_a_simulated_run_and_its_figures_say_so(report):
    reports = report(run(bandwidth(), simulated=True))
    properties = {p.get("name"): p.get("value") for p in reports.junit.iter("property")}
    assert properties["simulated"] == "true"
    assert reports.junit.find("testsuite").get("name") == "node1 (simulated)"
    assert next(reports.junit.iter("system-out")).text == "bandwidth = 25 GB/s (simulated)"


def test_hostile_text_stays_text(report):
    entry = report(hostile_run()).junit_cases[f"p/{HOSTILE_SHOWN}[v={HOSTILE_SHOWN}]"]
    assert entry.find("failure").get("message") == HOSTILE_SHOWN
    assert entry.find("system-out").text == HOSTILE_SHOWN


def test_a_hundred_thousand_wordy_failures_fit_in_gitlab(tmp_path):
    wordy = {
        "message": '<"&\u20ac>' * 80,
        "output": "line\n" * 200,
        "attempts": [Attempt(Status.FAILED, "x" * 300)],
    }
    row = {"policy": "preferred", "node": 3, "gpu": 7, "flags": "mapped+numa_user", "threads": 64}
    test = "numa/pinned-follows-policy"
    cases = (misplaced(test, row | {"round": number}, **wordy) for number in range(100_000))
    write_reports([Run(header(planned=100_000, tests=[outline(test)]), cases, RunEnd(1))], tmp_path)
    text = (tmp_path / "junit.xml").read_bytes()
    assert len(text) < 30_000_000
    assert text.count(b"<failure ") == 100_000
    assert b"rerun: planrunner run" in text[:10_000]


def test_a_late_test_is_told_in_full_after_a_flood_of_failures(report):
    flood = [misplaced(row={"i": i}, message="x" * 10_000) for i in range(500)]
    late = misplaced("numa/late")
    reports = report(run([*flood, late], planned=100_000))
    assert "rerun:" not in reports.junit_cases[f"{PINNED}[i=499]"].find("failure").text
    assert "rerun:" in reports.junit_cases["numa/late"].find("failure").text

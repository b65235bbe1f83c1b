"""A run too large for GitLab shares entries among its cases, and hides no failure."""

import re

import pytest

from planrunner.reports.junit import folding, writer
from tests.support.records import case, matrix, misplaced, run


@pytest.fixture(autouse=True)
def _small_limit(monkeypatch):
    monkeypatch.setattr(writer, "_MOST_CASES", 100)


def host(name, fails=lambda row: False, *more):
    return run([*matrix(fails, gpu=range(8), i=range(40)), *more], name)


def test_failures_keep_their_entries_and_the_rest_are_counted(report):
    skips = [case("p/b", "skipped", {"i": i}, message="no peer") for i in range(2)]
    reports = report(host("n1"), host("n2", lambda row: row == {"gpu": 3, "i": 9}, *skips))
    assert {name: entry[0].text.splitlines()[0] for name, entry in reports.junit_cases.items()} == {
        "n1: numa/pinned[other passes]": "320 cases in one entry",
        "n2: numa/pinned[gpu=3,i=9]": misplaced().message,
        "n2: numa/pinned[other passes]": "319 cases in one entry",
        "n2: p/b[other skipped cases]": "2 cases in one entry, starting with p/b[i=0]: no peer",
    }
    assert "rerun: " in next(reports.junit.iter("failure")).text
    assert float(reports.junit.get("time")) == pytest.approx(642 * 0.004)


@pytest.mark.parametrize("most_groups", [4000, 1], ids=["by test", "by host"])
def test_once_the_file_is_full_every_failure_is_still_counted(report, monkeypatch, most_groups):
    monkeypatch.setattr(writer, "_SLACK", 10_000 - writer._ROOM_FOR_NOTABLE)
    monkeypatch.setattr(folding, "_MOST_GROUPS", most_groups)
    late = host("n2", lambda row: row["gpu"] == 3, misplaced("p/late"))
    reports = report(host("n1", lambda row: True), late)
    failed = {}
    for suite in reports.junit:
        shared = [re.match(r"(\d+) cases? in one", f.text) for f in suite.iter("failure")]
        failed[suite.get("name")] = sum(int(match[1]) if match else 1 for match in shared)
    assert failed == {"n1": 320, "n2": 41}
    assert reports.counts["failures"] < 110
    assert any("p/late" in failure.text for failure in reports.junit.iter("failure"))

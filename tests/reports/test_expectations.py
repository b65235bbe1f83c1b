"""Expectations over several hosts, and the draft from results that are not plain."""

from dataclasses import replace

import yaml

from planrunner.core.expectations import Expectation, Sighting
from planrunner.core.records import Attempt, CaseRecord, Status
from planrunner.reports.draft import draft_expectations
from planrunner.reports.write import write_reports
from tests.support import records

TEST = records.PINNED


def case(n, status=Status.PASSED, message="", **changes):
    return CaseRecord(f"{TEST}[n={n}]", status, {"n": n}, message, **changes)


def bad(n, **changes):
    return case(n, Status.FAILED, f"the page at 0x7f{n} is on the wrong node", **changes)


def drafted(*runs):
    return yaml.safe_load(draft_expectations(runs).text) or []


def test_an_entry_that_one_host_uses_is_not_unmatched(tmp_path):
    entry = Expectation.of(f"{TEST}[n=7]", "fail", "bug", "", "", "k.yaml:1")
    idle, used = replace(entry, complaint="no case has such an id"), replace(entry, applies=True)
    runs = [
        records.run([case(1)], "a", expectations=[idle]),
        records.run([bad(7, expectations={entry.key: Sighting.PASSED})], "b", expectations=[used]),
        records.run([bad(7, expectations={entry.key: Sighting.MET})], "c", expectations=[used]),
    ]
    found = write_reports(runs, tmp_path).expectations
    assert found.unmatched == []
    assert [each.advice for each in found.now_passing] == [
        "1 case passed on b and 1 did not; narrow it"
    ]
    assert write_reports(runs[:1], tmp_path).expectations.unmatched == [idle]


def test_a_draft_widens_only_whole_results():
    (whole,) = drafted(records.run([bad(1), bad(2)]))
    assert (whole["case"], whole["match"]) == (TEST, "is on the wrong node")
    for changes in ({"left_out": 1}, {"shard": (1, 2)}, {"end": None}):
        entries = drafted(records.run([bad(1), bad(2)], **changes))
        assert [each["case"] for each in entries] == [f"{TEST}[n=1]", f"{TEST}[n=2]"]


def test_a_case_that_also_passed_on_its_host_is_flaky():
    retried = case(2, attempts=[Attempt(Status.ERROR, "the worker was killed by SIGSEGV, with")])
    entries = drafted(records.run([bad(1), case(1, repetition=2), retried]))
    assert [(each["expect"], each["match"]) for each in entries] == [
        ("flaky", "is on the wrong node"),
        ("flaky", "the worker was killed by SIGSEGV"),
    ]


def test_a_sick_node_is_not_drafted_as_a_known_failure():
    runs = [records.run([bad(1)], "sick"), records.run([case(1)], "well")]
    assert drafted(*runs) == [] and "it passed on well" in draft_expectations(runs).text

    other = records.machine(rocm_version=(9, 1))
    (entry,) = drafted(records.run([bad(1)], "new", machine=other), runs[1])
    assert entry["if"].endswith("machine.rocm_version == [9, 1]")

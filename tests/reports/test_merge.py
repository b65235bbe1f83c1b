import pytest

from planrunner.core.records import MissingRun, RunEnd
from tests.support.records import PINNED, case, misplaced, outline, run

KILLED = "the runner was killed, or is still going"


def shard(index, total, host="node1", **changes):
    return run([case(row={"i": index})], host, shard=(index, total), **changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"end": None, "planned": 9}, f"1 of 9 cases recorded: {KILLED}"),
        ({"end": None}, f"1 of 1 case recorded: {KILLED}"),
        ({"end": RunEnd(130, stopped="SIGINT"), "planned": 2}, "1 of 2 cases recorded: SIGINT"),
        ({"planned": 2}, "1 of 2 cases recorded: its journal lacks records"),
    ],
)
def test_an_incomplete_run_says_so_everywhere(report, changes, message):
    reports = report(run([case()], **changes))
    assert reports.junit_errors == {"planrunner/run[incomplete run]": message}
    assert f"INCOMPLETE: {message}" in reports.terminal
    assert f"<strong>Incomplete</strong> <span>{message}" in reports.page
    assert (reports.summary.exit_code, reports.summary.verdict) == (1, "Incomplete")


def test_a_bad_exit_status_is_never_reported_as_green(report):
    reports = report(run([case()], end=RunEnd(4)))
    assert list(reports.junit_errors.values()) == ["the run ended with exit status 4"]


def test_the_shards_of_a_host_become_one_run(report):
    reports = report(shard(2, 2), shard(1, 2))
    assert sorted(reports.junit_cases) == ["numa/pinned[i=1]", "numa/pinned[i=2]"]
    assert (reports.summary.exit_code, reports.summary.banners) == (0, [])


def test_shards_may_run_on_different_hosts_and_be_empty(report):
    reports = report(shard(1, 3, "a"), shard(2, 3, "b"), run([], "c", shard=(3, 3)))
    assert reports.summary.exit_code == 0


def test_a_shard_can_report_on_itself(report):
    reports = report(shard(1, 4))
    assert reports.summary.exit_code == 0
    assert "NOTE: ran shard 1/4 only" in reports.terminal
    assert report(shard(1, 4), all_shards=True).summary.exit_code == 1


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([shard(1, 3), shard(3, 3)], "shard 2/3 is missing"),
        ([shard(1, 5, "a"), shard(5, 5, "b")], "shards 2-4 of 5 are missing"),
        ([shard(1, 2), shard(2, 2), shard(1, 2, "node2")], "shard 2/2 is missing"),
        ([shard(1, 2), shard(2, 2), shard(2, 2)], "shard 2/2 of node1 is repeated"),
        ([shard(1, 2, "a"), shard(2, 2, "b"), shard(2, 2, "c")], "shard 2/2 is repeated"),
        ([shard(1, 2, "a"), shard(2, 3, "b")], "they are out of 2 and 3"),
        ([shard(1, 2), shard(2, 2, tests=[outline(PINNED, "f2")])], "different versions of"),
        ([shard(1, 2), shard(2, 2, end=None)], "1 of 1 case of shard 2/2 recorded"),
        ([run([case()]), run([case()])], "host node1 is repeated"),
        ([run([case()]), shard(1, 1)], "host node1 is repeated"),
        ([run([case()]), run([case(status="skipped")], "node2")], "nothing ran here"),
    ],
)
def test_results_that_do_not_add_up_are_an_error(report, runs, message):
    reports = report(*runs)
    (error,) = reports.junit_errors.values()
    assert message in error
    assert message in reports.terminal
    assert message in reports.page
    assert reports.summary.exit_code == 1


def test_a_repeated_host_loses_no_failure(report):
    assert report(run([case()]), run([misplaced()])).counts["failures"] == 1


def test_each_name_in_a_fleet_has_its_host(report):
    reports = report(run([case()], "b"), run([case()], "a"))
    assert list(reports.junit_cases) == ["a: numa/pinned", "b: numa/pinned"]
    assert reports.summary.exit_code == 0


def test_a_host_that_never_reported_is_an_error(report):
    reports = report(run([case()], "a"), MissingRun("b", "it is down"))
    assert reports.junit_errors == {"b: planrunner/run[no results]": "no results: it is down"}
    assert reports.summary.exit_code == 1


@pytest.mark.parametrize("hosts", ["a", "ab"])
def test_a_fleet_in_which_no_host_reported_still_has_reports(report, hosts):
    reports = report(*(MissingRun(host, "it is down") for host in hosts))
    assert reports.counts["errors"] == len(hosts)
    assert "<h1>Incomplete</h1>" in reports.page


def test_a_fleet_in_which_everything_skipped_ran_nothing(report):
    runs = [run([case(status="skipped")], host) for host in "ab"]
    assert report(*runs).summary.exit_code == 5

"""A fleet's folder remembers `--fail-outliers`."""

from dataclasses import replace

import pytest

from planrunner.core.waivers import Waiver
from planrunner.executor.folder import OutputFolder
from planrunner.fleet.folder import FleetFolder
from planrunner.fleet.gather import gather
from planrunner.fleet.resume import carry_over
from planrunner.fleet.roster import Member, Roster
from tests.fleet.journals import write_journal
from tests.support.records import bandwidth, run

SPEEDS = {"a": 25, "b": 25, "c": 25, "slow": 12, "excused": 12}


def roster(home, run_id):
    members = {name: Member(name) for name in SPEEDS}
    waivers = [Waiver("*", "a riser is on order", ("excused",))]
    return Roster(home, run_id, "same", False, False, members, fail_outliers=True, waivers=waivers)


@pytest.fixture
def earlier(tmp_path):
    finished = replace(roster(tmp_path, "first"), finished=True)
    for name, speed in SPEEDS.items():
        write_journal(finished.journal(name), run(bandwidth(lambda _, speed=speed: speed), name))
    finished.save()
    return Roster.load(tmp_path)


def test_a_later_report_fails_the_same_hosts(earlier):
    results = gather([earlier.home])
    assert [r.header.host for r in results if any(c.status.is_bad for c in r.cases)] == ["slow"]


@pytest.mark.parametrize(("rerun", "visited"), [(True, ["slow"]), (False, [])])
def test_an_outlier_stands_until_it_is_tested_afresh(earlier, rerun, visited):
    later = roster(earlier.home, "second")
    assert carry_over(FleetFolder(OutputFolder(earlier.home)), earlier, later, rerun) == visited
    assert [name for name in SPEEDS if not later.journal(name).exists()] == visited

"""What two real nodes cannot show, on a make-believe controller and clock."""

import io
import math

import pytest

from planrunner.executor.interrupts import Interrupts
from planrunner.fleet.progress import FleetProgress
from planrunner.fleet.results import fleet_results
from planrunner.fleet.roster import Member, Roster
from planrunner.fleet.slurm import SlurmNode, SlurmRefused
from planrunner.fleet.states import JobState, Phase, unlisted
from planrunner.fleet.watch import Patience, Watch
from planrunner.reports.screen import Screen
from tests.fleet.journals import write_journal
from tests.support import records

IDLE = SlurmNode("IDLE", "", 64, 8)


class Controller:
    """Each job runs for `takes` seconds, and its journal shows `lag` seconds after that."""

    most_at_once = None

    def __init__(self, home, nodes, takes=100, lag=0, most_queued=math.inf, waits=lambda name: 0):
        self.nodes = {f"n{number}": IDLE for number in range(nodes)}
        members = {name: Member(name) for name in self.nodes}
        self.roster = Roster(home, "run1", "", True, True, members)
        self.takes, self.lag, self.most_queued, self.waits = takes, lag, most_queued, waits
        self.now, self.queries, self.cancelled = 0.0, 0, []
        self.starts, self.unwritten = {}, []
        self.outage = (0, 0)
        self.forgets = lambda age: False

    def watch(self, queue=600):
        with FleetProgress(Screen(io.StringIO()), len(self.nodes)) as progress:
            patience, interrupts = Patience(queue, silence=300), Interrupts()
            Watch(
                *(self.roster, self, lambda name: [], patience, progress, interrupts),
                *(dict(self.nodes), self.describe_nodes, self),
            ).run(list(self.nodes))
        results = fleet_results(self.roster)
        return {name: r.reason for name, r in results.items() if hasattr(r, "reason")}

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        while self.unwritten and self.unwritten[0][0] <= self.now:
            _, name = self.unwritten.pop(0)
            write_journal(self.roster.journal(name), records.run([records.case()], name))

    def describe_nodes(self):
        self.queries += 1
        return dict(self.nodes)

    def obstacle(self, name, node):
        return str(node) if node.is_down else None

    def start(self, name, node, command, log):
        if sum(start + self.takes > self.now for start in self.starts.values()) >= self.most_queued:
            raise SlurmRefused("sbatch: error: QOSMaxSubmitJobPerUserLimit")
        self.starts[name] = self.now + self.waits(name)
        self.unwritten.append((self.starts[name] + self.takes + self.lag, name))
        self.unwritten.sort()

    def states(self):
        self.queries += 1
        if self.outage[0] <= self.now < self.outage[1]:
            raise SlurmRefused("Unable to contact slurm controller")
        return {name: self._state(self.now - start) for name, start in self.starts.items()}

    def _state(self, age):
        if self.forgets(age):
            return unlisted("7")
        if age < self.takes:
            return JobState(Phase.QUEUED if age < 0 else Phase.RUNNING, "it was there")
        return JobState(Phase.ENDED, "it ended", 0)

    def cancel(self, names):
        self.cancelled += names

    def cancel_all(self):
        pass


def test_a_thousand_nodes_are_submitted_gently_and_cost_few_queries(tmp_path):
    controller = Controller(tmp_path, 1000, takes=200)
    assert controller.watch() == {}
    assert max(controller.starts.values()) > 1000 / 25
    assert controller.queries < 60


def test_a_limit_on_queued_jobs_is_waited_out(tmp_path):
    assert Controller(tmp_path, 30, most_queued=4).watch(queue=60) == {}


def test_a_limit_that_never_lifts_is_an_error(tmp_path):
    lost = Controller(tmp_path, 3, most_queued=0).watch()
    assert len(lost) == 3 and "QOSMaxSubmitJobPerUserLimit" in lost["n2"]


def test_time_spent_behind_our_own_jobs_is_not_held_against_a_node(tmp_path):
    controller = Controller(tmp_path, 10, waits=lambda name: 100 * int(name[1:]))
    assert controller.watch(queue=60) == {}


def test_a_node_that_goes_down_while_queued_is_not_waited_for(tmp_path):
    def waits(name):
        controller.nodes[name] = SlurmNode("DOWN", "fan", 64, 8)
        return math.inf

    controller = Controller(tmp_path, 1, waits=waits)
    assert controller.watch(queue=3600) == {"n0": "Slurm has the node as DOWN (fan)"}
    assert controller.cancelled == ["n0"] and controller.now < 100


def test_a_journal_that_nfs_shows_late_is_waited_for(tmp_path):
    assert Controller(tmp_path, 2, lag=60).watch() == {}


def test_a_journal_that_never_shows_points_at_the_file_system(tmp_path):
    assert "shared file system" in Controller(tmp_path, 1, lag=math.inf).watch()["n0"]


def test_a_job_that_the_controller_has_forgotten_is_given_time_for_its_journal(tmp_path):
    controller = Controller(tmp_path, 2, lag=50)
    controller.forgets = lambda age: age >= controller.takes
    assert controller.watch() == {}


def test_a_job_that_is_missing_from_one_listing_is_not_lost(tmp_path):
    controller = Controller(tmp_path, 2, takes=200)
    controller.forgets = lambda age: 20 < age < 40
    assert controller.watch() == {}


def test_a_forgotten_job_without_a_journal_is_lost(tmp_path):
    controller = Controller(tmp_path, 1, lag=math.inf)
    controller.forgets = lambda age: True
    assert "has left the queue" in controller.watch()["n0"]


@pytest.mark.parametrize("until", [50, math.inf])
def test_jobs_outlive_their_controller(tmp_path, until):
    controller = Controller(tmp_path, 3)
    controller.outage = (10, until)
    assert controller.watch() == {}
    assert not controller.cancelled

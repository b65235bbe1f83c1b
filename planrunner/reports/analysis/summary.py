"""What the reports say about the results as a whole, gathered in one pass over the cases."""

from __future__ import annotations

from bisect import insort
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from planrunner.core.errors import ExitCode
from planrunner.core.records import RUNNER_TEST, CaseRecord, Status
from planrunner.core.text import shorten
from planrunner.reports.analysis.banners import Banner, banners, cases_left_out
from planrunner.reports.analysis.expectations import ExpectationResults
from planrunner.reports.analysis.explain import Explanation
from planrunner.reports.analysis.gpus import Part, gpus_in, gpus_of
from planrunner.reports.analysis.merge import Host, total_left_out
from planrunner.reports.analysis.results import TestResults
from planrunner.reports.analysis.tally import ERROR, FLAKY, Tally
from planrunner.reports.analysis.trends import Trends
from planrunner.reports.analysis.troubles import Troubles

if TYPE_CHECKING:
    from planrunner.reports.analysis.diagnosis import Diagnosis
    from planrunner.reports.analysis.findings import Finding
    from planrunner.reports.analysis.fleet import Fleet

_MOST_EXAMPLES = 10
_MOST_REASONS = 200
_MOST_HOSTS_EXPLAINED = 10


@dataclass
class SkipReason:
    reason: str
    cases: int = 0
    tests: dict[str, None] = field(default_factory=dict)


class Example(NamedTuple):
    explanation: Explanation
    position: int
    """The case's place in its test's results."""


class FailingGpu(NamedTuple):
    host: Host
    part: Part
    failures: int


class Summary:
    """The summary of a run. For each host, `add` its cases and `finish` it, before reading."""

    def __init__(self, hosts: Sequence[Host]) -> None:
        self.hosts = hosts
        self.tests: dict[str, TestResults] = {}
        self.expectations = ExpectationResults(hosts)
        self.trends = Trends()
        self.troubles = [Troubles(host) for host in hosts]
        self.diagnoses: dict[int, Diagnosis] = {}
        """The diagnosis of each host that has failures, by its index."""
        self.flaky: list[Example] = []
        self._skips: dict[str, SkipReason] = {}
        self._examples: list[tuple[tuple[int, int], Example]] = []
        self._kinds_seen: Counter[object] = Counter()
        self._kinds_on_host: Counter[int] = Counter()
        for index, host in enumerate(hosts):
            if any(run.header.shuffle is not None for run in host.runs):
                self._add_tests_of(index)  # in the plan's order

    def add(self, case: CaseRecord, host: int, note: int) -> None:
        test = self.tests.get(case.test) or self._add_test(case.test, host)
        if case.status is not Status.PASSED or case.attempts:
            self._notice(Example(Explanation(case, self.hosts[host]), len(test.outcomes)), host)
        if case.metrics:
            self.trends.add(case, host, len(test.outcomes))
        if case.expectations:
            self.expectations.add(case, self.hosts[host])
        test.add(case, host, note)

    def finish(self, host: int) -> str:
        """Gives the host's own finding, or nothing if none of its cases failed."""
        if self.hosts[host].is_lost:
            self._add_tests_of(host)
        if not self.troubles[host].cases:
            return ""
        from planrunner.reports.analysis.diagnosis import diagnose

        self.diagnoses[host] = diagnose(self.troubles[host], self.tests, host)
        return self.diagnoses[host].text

    @cached_property
    def finding(self) -> str:
        """One finding that accounts for all the failures. Empty if there are none."""
        if not self.diagnoses:
            return ""
        from planrunner.reports.analysis.diagnosis import across_hosts

        return across_hosts(list(self.diagnoses.values()), len(self.hosts))

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(b"".join(test.outcomes for test in self.tests.values()))

    @property
    def case_tally(self) -> Tally:
        """The tally without the errors that stand for gaps, which the banners report."""
        tally = Tally(self.tally)
        tally[ERROR] -= sum(host.gap_errors for host in self.hosts)
        return tally

    @property
    def cases_not_run(self) -> int:
        return sum(gap.cases_not_run for host in self.hosts for gap in host.gaps.values())

    @property
    def exit_code(self) -> ExitCode:
        """The exit status of all the results together.

        A report is green only if every case of the whole plan has a fresh passing result, or the
        report says plainly what was left out.

        A run keeps no stale result, and counts in its header the cases that it leaves out. The
        verdict and the banners pass that on. Any other want of a result is a gap, and so an error.
        """
        ends = [run.end for host in self.hosts for run in host.runs if run.end]
        if any(end.exit_code == ExitCode.WRONG_MACHINE for end in ends):
            return ExitCode.WRONG_MACHINE
        if self.tally.bad:
            return ExitCode.FAILED
        return ExitCode.OK if self.tally.ran else ExitCode.NOTHING_RAN

    @property
    def verdict(self) -> str:
        if self.exit_code == ExitCode.WRONG_MACHINE:
            return "Wrong machine"
        if self.exit_code == ExitCode.FAILED:
            return "Failed" if self.failure_count else "Incomplete"
        if self.exit_code == ExitCode.NOTHING_RAN:
            return "Nothing ran"
        passed = "Passed, but flaky" if self.tally[FLAKY] else "Passed"
        left_out = total_left_out([run for host in self.hosts for run in host.runs])
        return passed if left_out == 0 else f"{passed}, with {cases_left_out(left_out)} left out"

    @property
    def failure_count(self) -> int:
        """Failures and errors, apart from those that stand for gaps."""
        return self.case_tally.bad

    @property
    def failures(self) -> list[Example]:
        """The failures to show: all if few, or else a sample that covers each kind and host."""
        few = self.failure_count <= _MOST_EXAMPLES
        return [example for (repeats, _), example in self._examples if few or repeats < 2]

    @property
    def skips(self) -> list[SkipReason]:
        return sorted(self._skips.values(), key=lambda skip: -skip.cases)

    @property
    def duration_s(self) -> float:
        """The duration of the longest run, since hosts and shards run side by side."""
        ends = (run.end for host in self.hosts for run in host.runs if run.end)
        return max((end.duration_s for end in ends), default=0.0)

    @cached_property
    def banners(self) -> list[Banner]:
        return banners(self.hosts)

    @cached_property
    def unfinished(self) -> dict[str, list[int]]:
        """For each test, the lost hosts that did not get to its end.

        A journal has no count of cases for each test, so the other hosts are the measure.
        """
        lost = [index for index, host in enumerate(self.hosts) if host.is_lost]
        return {
            test.id: self._short_of_cases(test, lost) if lost and test.outline else []
            for test in self.tests.values()
        }

    @cached_property
    def fleet(self) -> Fleet | None:
        if len(self.hosts) < 2:
            return None
        from planrunner.reports.analysis.fleet import survey

        found = map(self.diagnoses.get, range(len(self.hosts)))
        places = [each.whereabouts if each else "" for each in found]
        return survey(self.troubles, list(self.tests.values()), places)

    @cached_property
    def findings(self) -> list[Finding]:
        """The patterns in each test's matrix."""
        if not self.failure_count:
            return []
        from planrunner.reports.analysis.factors import common_factors

        tests = [test for test in self.tests.values() if test.id != RUNNER_TEST]
        names = [host.name for host in self.hosts]
        if not self.fleet or len(self.diagnoses) > _MOST_HOSTS_EXPLAINED:
            return common_factors(tests, names)
        # A few bad hosts probably have a fault each. Many probably share one.
        failing = sorted(self.diagnoses, key=lambda host: -self.diagnoses[host].cases)
        return [finding for host in failing for finding in common_factors(tests, names, host)]

    @cached_property
    def failing_gpus(self) -> list[FailingGpu]:
        """The GPUs that are worth a look, host by host."""
        found = []
        for index, diagnosis in self.diagnoses.items():
            host, counts = diagnosis.host, Counter({p.number: n for p, n in diagnosis.gpus})
            for fault in self.troubles[index].faults:
                counts.update(part.number for part in gpus_in(fault, host))
            found += [
                FailingGpu(host, Part(n, gpus_of(host)[n]), c) for n, c in counts.most_common()
            ]
        return found

    def _add_test(self, test_id: str, host: int) -> TestResults:
        test = self.tests[test_id] = TestResults(test_id, self.hosts[host].outlines.get(test_id))
        return test

    def _short_of_cases(self, test: TestResults, lost: Sequence[int]) -> list[int]:
        cases = Counter(test.hosts)
        most = max(cases.values(), default=1)
        is_sure = not cases.keys() <= set(lost)
        return [
            index
            for index in lost
            if cases[index] < most or (not is_sure and test.id in self.hosts[index].stopped_in)
        ]

    def _notice(self, example: Example, host: int) -> None:
        case = example.explanation.case
        if case.status.is_bad:
            self.troubles[host].add(case)
        if case.status is Status.SKIPPED:
            self._add_skip(case)
        elif case.status.is_bad and not self.hosts[host].is_gap(case):
            self._offer(example, host)
        if case.flaky and len(self.flaky) < _MOST_EXAMPLES:
            self.flaky.append(example)

    def _add_tests_of(self, host: int) -> None:
        for test_id in self.hosts[host].outlines:
            if test_id not in self.tests:
                self._add_test(test_id, host)

    def _add_skip(self, case: CaseRecord) -> None:
        reason = shorten(case.message.strip(), 500) or "no reason given"
        if reason not in self._skips and len(self._skips) >= _MOST_REASONS:
            reason = "other reasons"
        skip = self._skips.setdefault(reason, SkipReason(reason))
        skip.cases += 1
        skip.tests[case.test] = None

    def _offer(self, example: Example, host: int) -> None:
        case = example.explanation.case
        kind = (host, case.test, case.status, case.failure and case.failure.step)
        rank = (self._kinds_seen[kind], self._kinds_on_host[host])
        self._kinds_on_host[host] += kind not in self._kinds_seen
        self._kinds_seen[kind] += 1
        insort(self._examples, (rank, example), key=lambda ranked: ranked[0])
        del self._examples[_MOST_EXAMPLES:]

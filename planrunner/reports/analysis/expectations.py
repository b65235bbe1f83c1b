"""What became of each entry of `--expectations`, over all the hosts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from planrunner.core.expectations import Expectation, Sighting
from planrunner.core.records import CaseRecord
from planrunner.core.text import count
from planrunner.reports.analysis.merge import Host
from planrunner.reports.wording import listing


@dataclass
class Standing:
    entry: Expectation
    met: int = 0
    passed: int = 0
    passed_on: dict[str, None] = field(default_factory=dict)
    """In a fleet, the hosts on which a case passed."""

    @property
    def effect(self) -> str:
        """Describe what an entry did to the cases that met it."""
        if self.entry.expect == "flaky":
            return f"flaky: {self.met:,} of {self.met + self.passed:,} failed"
        words = {"fail": "failed", "error": "erred", "skip": "skipped"}
        return f"{self.met:,} {words.get(self.entry.expect, 'met')}"

    @property
    def advice(self) -> str:
        """Advise what to do about an entry whose cases passed."""
        hosts = f" on {listing(list(self.passed_on), 3)}" if self.passed_on else ""
        remedy = f" and {self.met:,} did not; narrow it" if self.met else ""
        return f"{count(self.passed, 'case')} passed{hosts}{remedy}"


class ExpectationResults:
    def __init__(self, hosts: Sequence[Host]) -> None:
        self._is_fleet = len(hosts) > 1
        self._standings: dict[str, Standing] = {}
        headers = [run.header for host in hosts for run in host.runs]
        self._plans = {test.id.partition("/")[0] for header in headers for test in header.tests}
        for entry in (entry for header in headers for entry in header.expectations):
            standing = self._standings.setdefault(entry.key, Standing(entry))
            # One host that has a use for an entry is enough.
            if _usefulness(entry) > _usefulness(standing.entry):
                standing.entry = entry

    def __bool__(self) -> bool:
        return bool(self._standings)

    def add(self, case: CaseRecord, host: Host) -> None:
        for key, sighting in case.expectations.items():
            if standing := self._standings.get(key):
                standing.met += sighting is Sighting.MET
                standing.passed += sighting is Sighting.PASSED
                if sighting is Sighting.PASSED and self._is_fleet:
                    standing.passed_on[host.name] = None

    @property
    def met(self) -> list[Standing]:
        return sorted((s for s in self._standings.values() if s.met), key=lambda s: -s.met)

    @property
    def now_passing(self) -> list[Standing]:
        return [s for s in self._standings.values() if s.passed and s.entry.expect != "flaky"]

    @property
    def unmatched(self) -> list[Expectation]:
        """The entries that matched nothing. Other plans' come last, as one file may serve many."""
        entries = [s.entry for s in self._standings.values() if s.entry.complaint]
        return sorted(entries, key=self._names_another_plan)

    def _names_another_plan(self, entry: Expectation) -> bool:
        plan = entry.case.partition("/")[0]
        return "*" not in plan and plan not in self._plans

    def __str__(self) -> str:
        entries = [standing.entry for standing in self._standings.values()]
        passing = f" ({len(self.now_passing):,} now passing)" if self.now_passing else ""
        parts = [
            (sum(entry.applies for entry in entries), f"applied{passing}"),
            (sum(not (e.applies or e.complaint) for e in entries), "with a false condition"),
            (len(self.unmatched), "unmatched"),
        ]
        counts = ", ".join(f"{number:,} {words}" for number, words in parts if number)
        return f"{count(len(entries), 'entry', 'entries')}: {counts}"


def _usefulness(entry: Expectation) -> tuple[bool, bool]:
    return entry.applies, not entry.complaint

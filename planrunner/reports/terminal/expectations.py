"""The known failures that a run met, and the entries that need tidying."""

from __future__ import annotations

from planrunner.reports.analysis.expectations import ExpectationResults
from planrunner.reports.screen import Screen


def print_expectations(screen: Screen, results: ExpectationResults) -> None:
    screen.section(
        "Known failures",
        [[s.effect, f"{s.entry.reason} ({s.entry.place})"] for s in results.met],
    )
    screen.section(
        "Expectations that matched nothing",
        [[entry.place, f"{entry.case}: {entry.complaint}"] for entry in results.unmatched],
    )
    screen.section(
        "Expectations that now pass",
        [
            [s.entry.place, f"{s.entry.case} ({s.entry.reason}): {s.advice}"]
            for s in results.now_passing
        ],
    )

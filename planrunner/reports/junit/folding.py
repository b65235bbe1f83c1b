"""One entry for many cases, where a run has more than GitLab can take one by one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from planrunner.core.records import RUNNER_TEST, CaseRecord, Status
from planrunner.core.text import count, shorten
from planrunner.reports.wording import first_line

_MOST_GROUPS = 4_000
_LONGEST_EXAMPLE = 200
_WORDS = {Status.ERROR: "errors", Status.FAILED: "failures", Status.PASSED: "passes"}


@dataclass
class _Fold:
    first: CaseRecord
    tests: Counter[str] = field(default_factory=Counter)
    seconds: float = 0.0


class Folds:
    """Groups a host's cases by status, and by test too while that makes few enough entries."""

    def __init__(self, tests_on_all_hosts: int) -> None:
        self._by_test = tests_on_all_hosts <= _MOST_GROUPS
        self._folds: dict[tuple[str, Status], _Fold] = {}

    def add(self, case: CaseRecord) -> None:
        key = (case.test if self._by_test else RUNNER_TEST, case.status)
        fold = self._folds.get(key) or self._folds.setdefault(key, _Fold(case))
        fold.tests[case.test] += 1
        fold.seconds += case.duration_s

    def take(self) -> Iterator[CaseRecord]:
        """A record for each group. Its id has no count, so that CI can follow it between runs."""
        folds, self._folds = self._folds, {}
        for (test, status), fold in folds.items():
            name = f"{test}[other {_WORDS.get(status, f'{status.value} cases')}]"
            yield CaseRecord(name, status, {}, _describe(fold), fold.seconds)


def _describe(fold: _Fold) -> str:
    first = fold.first
    lines = [f"{count(fold.tests.total(), 'case')} in one entry"]
    if first.status is not Status.PASSED:
        example = shorten(f"{first.name}: {first_line(first.message)}", _LONGEST_EXAMPLE)
        lines[0] += f", starting with {example}"
    if first.status.is_bad and len(fold.tests) > 1:
        lines += [f"{test}: {cases:,}" for test, cases in fold.tests.items()]
    return "\n".join(lines)

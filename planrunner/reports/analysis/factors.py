"""Works out from the matrix what the failures have in common.

Every sentence is a count over the cases that passed or failed, so it is true whatever the cause.
Skipped and xfailed cases are no evidence either way.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from operator import and_

from planrunner.reports.analysis.findings import Condition, Finding
from planrunner.reports.analysis.results import TestResults
from planrunner.reports.analysis.tally import ERROR, FAILED, FLAKY, PASSED
from planrunner.reports.wording import label_order, listing, magnitude

HOST_AXIS = "host"
_MOST_LABELS_NAMED = 8
_MOST_SEPARATE_CAUSES = 3
_COINCIDENCE = math.log(0.05)
"""A pattern that scattered failures would show more often than this is not worth a sentence."""

Mask = bytes
"""A 0 or 1 for each case."""
_IS_BAD = bytes(outcome in (FAILED, ERROR) for outcome in range(256))
_IS_EVIDENCE = bytes(outcome in (FAILED, ERROR, FLAKY, PASSED) for outcome in range(256))
_NOT = bytes([1]) + bytes(255)


@dataclass
class _Evidence:
    bad: Mask = b""
    columns: dict[str, list[str | None]] = field(default_factory=dict)

    def meeting(self, conditions: Sequence[Condition], among: Mask) -> Mask:
        for condition in conditions:
            meets = map(condition.labels.__contains__, self.columns[condition.axis])
            among = bytes(map(and_, among, meets))
        return among

    def passes(self, conditions: Sequence[Condition]) -> int:
        return self.meeting(conditions, self.bad.translate(_NOT)).count(1)


def common_factors(
    tests: Sequence[TestResults], host_names: Sequence[str], host: int | None = None
) -> list[Finding]:
    """What holds across the failing tests, then in each. With `host`, on that host alone."""
    fleet = host_names if host is None and len(host_names) > 1 else ()
    failing = [test for test in tests if (test.axes or fleet) and test.tally(host).bad]
    explained = [([test], _explain(_gather([test], host, fleet))) for test in failing]
    if len(failing) > 1:
        explained.insert(0, (failing, _shared_cause(_gather(failing, host, fleet))))
    name = None if host is None else host_names[host]
    return [
        replace(finding, tests=tuple(test.id for test in group), host=name)
        for group, findings in explained
        for finding in findings
    ]


def _gather(tests: Sequence[TestResults], host: int | None, fleet: Sequence[str]) -> _Evidence:
    shared = [axis for axis in tests[0].axes if all(axis in test.axes for test in tests)]
    evidence = _Evidence()
    for test in tests:
        outcomes = test.outcomes[test.span(host)]
        counts = outcomes.translate(_IS_EVIDENCE)
        evidence.bad += bytes(compress(outcomes.translate(_IS_BAD), counts))
        if fleet and HOST_AXIS not in shared:
            names = map(fleet.__getitem__, compress(test.hosts, counts))
            evidence.columns.setdefault(HOST_AXIS, []).extend(names)
        for axis in shared:
            evidence.columns.setdefault(axis, []).extend(compress(test.column(axis, host), counts))
    return evidence


def _explain(evidence: _Evidence) -> list[Finding]:
    failures = evidence.bad.count(1)
    if failures == len(evidence.bad):
        return [Finding((), failures, failures, 0)] if failures > 1 else []
    whole = _describe(evidence, evidence.bad)
    if whole and not whole.passed:
        return [whole]
    return ([whole] if whole else []) + _separate_causes(evidence)


def _shared_cause(evidence: _Evidence) -> list[Finding]:
    """A loose list of labels would only join up what the tests' own findings say better."""
    whole = _describe(evidence, evidence.bad) if 0 in evidence.bad else None
    if whole and (not whole.passed or any(len(c.labels) == 1 for c in whole.conditions)):
        return [whole]
    return []


def _describe(evidence: _Evidence, chosen: Mask) -> Finding | None:
    """The tightest conditions that all the chosen failures meet, if they say anything."""
    found = (_condition(axis, column, chosen) for axis, column in evidence.columns.items())
    candidates = [condition for condition in found if condition]
    tightest = _finding(evidence, candidates)
    if not tightest.passed and _is_a_pattern(tightest, len(evidence.bad)):
        return tightest
    finding = _finding(evidence, [c for c in candidates if c.striking or len(c.labels) == 1])
    return finding if any(condition.striking for condition in finding.conditions) else None


def _finding(evidence: _Evidence, conditions: list[Condition]) -> Finding:
    passed = evidence.passes(conditions)
    # Where one axis depends on another, a list of labels may merely follow from the real cause.
    for wide in sorted((c for c in conditions if len(c.labels) > 1), key=lambda c: -len(c.labels)):
        others = [condition for condition in conditions if condition is not wide]
        if evidence.passes(others) == passed:
            conditions = others
    narrow_first = sorted(conditions, key=lambda condition: len(condition.labels) > 1)
    failures = evidence.meeting(conditions, evidence.bad).count(1)
    return Finding(tuple(narrow_first), failures, evidence.bad.count(1), passed)


def _is_a_pattern(finding: Finding, cases: int) -> bool:
    """Whether conditions that no pass meets do more than list the failures one by one."""
    conditions = finding.conditions
    if all(len(condition.labels) == 1 for condition in conditions):
        return finding.failures > 1 or len(conditions) == 1
    ways = sum(condition.ways for condition in conditions)
    return ways - _log_choose(cases, finding.failures) < _COINCIDENCE


def _condition(axis: str, column: Sequence[str | None], chosen: Mask) -> Condition | None:
    found = set(compress(column, chosen))
    if None in found:
        return None
    cases = Counter(column)
    labels = frozenset(label for label in found if label is not None)
    spared = {label for label in cases if label is not None} - labels
    if not spared:
        return None
    share = sum(cases[label] for label in labels) / len(column)
    text, ways = _spell(axis, labels, spared, everywhere=None not in cases)
    chance = ways + chosen.count(1) * math.log(share)
    # Scattered failures spare some label of some axis quite often, so a list needs more proof.
    limit = _COINCIDENCE if len(labels) == 1 else 2 * _COINCIDENCE
    return Condition(axis, labels, text, ways, striking=chance < limit)


def _spell(
    axis: str, labels: frozenset[str], spared: set[str], everywhere: bool
) -> tuple[str, float]:
    """Give a condition's text and its `ways`."""
    total = len(labels) + len(spared)
    ordered = sorted(labels, key=label_order)
    if len(labels) > 2 and (bound := _threshold(ordered, spared)):
        return axis + bound, math.log(2 * total)
    ways = _log_choose(total, len(labels))
    if everywhere and len(labels) > 3 and len(spared) < min(len(labels), _MOST_LABELS_NAMED):
        others = listing(sorted(spared, key=label_order), _MOST_LABELS_NAMED, "or")
        return f"{axis} other than {others}", ways
    return f"{axis}={listing(ordered, _MOST_LABELS_NAMED, 'or')}", ways


def _threshold(ordered: Sequence[str], spared: set[str]) -> str | None:
    lowest, highest = magnitude(ordered[0]), magnitude(ordered[-1])
    others = [number for number in map(magnitude, spared) if number is not None]
    if lowest is None or highest is None or len(others) < len(spared):
        return None
    if max(others) < lowest:
        return f">={ordered[0]}"
    return f"<={ordered[-1]}" if min(others) > highest else None


def _separate_causes(evidence: _Evidence) -> list[Finding]:
    """Two faults at once share nothing. Peel off the labels that never passed, largest first."""
    findings: list[Finding] = []
    left = evidence.bad
    while len(findings) < _MOST_SEPARATE_CAUSES and left.count(1) > 1:
        finding = _describe(evidence, left) if findings else None
        if not finding or finding.passed:
            finding = _worst_label(evidence, left) or finding
        if not finding or finding.failures == finding.out_of:
            break
        findings.append(finding)
        explained = evidence.meeting(finding.conditions, left)
        left = bytes(map(and_, left, explained.translate(_NOT)))
    return findings


def _worst_label(evidence: _Evidence, left: Mask) -> Finding | None:
    good = evidence.bad.translate(_NOT)
    failure_rate = evidence.bad.count(1) / len(evidence.bad)
    best: tuple[int, str, str] | None = None
    for axis, column in evidence.columns.items():
        passing = set(compress(column, good)) - {None}
        for label, failures in Counter(compress(column, left)).items():
            chance = math.log(len(passing) + 1) + failures * math.log(failure_rate)
            if passing and label is not None and label not in passing and chance < _COINCIDENCE:
                best = max(best or (0, "", ""), (failures, axis, label))
    if best is None or best[0] < 2:
        return None
    _, axis, label = best
    condition = Condition(axis, frozenset([label]), f"{axis}={label}")
    failures = evidence.meeting([condition], evidence.bad).count(1)
    return Finding((condition,), failures, evidence.bad.count(1), 0)


def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)

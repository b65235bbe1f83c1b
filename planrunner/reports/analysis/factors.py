"""Finds from the matrix what the failures have in common.

Every finding is a count, so it is true whatever the cause. Most of the work is in leaving out
patterns that could be chance. Probabilities here are logarithms.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

from planrunner.reports.analysis.conditions import Condition, condition, log_choose
from planrunner.reports.analysis.evidence import Box, Evidence, Mask
from planrunner.reports.analysis.findings import Finding
from planrunner.reports.analysis.results import TestResults

_COINCIDENCE = math.log(0.05)
"""The significance level: a pattern that random failures show more often is not reported."""
_SOUGHT_COINCIDENCE = 2 * _COINCIDENCE
"""The stricter level for a pattern that was picked out of many."""
_MAJORITY = 0.75
_MOST_POCKETS = 4


def common_factors(
    tests: Sequence[TestResults], host_names: Sequence[str], host: int | None = None
) -> list[Finding]:
    """What holds across the failing tests, then in each. With `host`, on that host alone."""
    fleet = host_names if host is None and len(host_names) > 1 else ()
    failing = [test for test in tests if (test.axes or fleet) and test.tally(host).bad]
    if len(failing) > 1 and (shared := _shared_cause(Evidence.gather(failing, host, fleet))):
        # Labels with which every case of every test fails need not be given again for each.
        explained = [(failing, [shared])]
    else:
        explained = [([test], _explain(test, host, fleet)) for test in failing]
    name = None if host is None else host_names[host]
    return [
        replace(finding, tests=tuple(test.id for test in group), host=name)
        for group, findings in explained
        for finding in findings
    ]


def shared_labels(tests: Sequence[TestResults], host: int) -> Sequence[Condition]:
    """What every failure of these tests has, where that sets it apart from the passes."""
    evidence = Evidence.gather(tests, host, ())
    whole = _describe(evidence, evidence.bad) if 1 in evidence.good else None
    return whole.conditions if whole else ()


def _explain(test: TestResults, host: int | None, fleet: Sequence[str]) -> list[Finding]:
    evidence = Evidence.gather([test], host, fleet)
    failures = evidence.bad.count(1)
    if failures == len(evidence.bad):
        return [_all_that_ran(test, host, evidence)] if failures > 1 else []
    leads = filter(None, [_describe(evidence, evidence.bad), _describe_majority(evidence)])
    lead = max(leads, key=lambda finding: finding.failures * finding.failure_rate, default=None)
    left, rate = evidence.bad, failures / len(evidence.bad)
    if lead and lead.passed:
        rate = lead.failure_rate
    elif lead:
        left = evidence.outside(lead.box, left)
    pockets = sorted(_pockets(evidence, left, rate), key=lambda finding: -finding.failures)
    return [lead, *pockets] if lead else pockets


def _all_that_ran(test: TestResults, host: int | None, evidence: Evidence) -> Finding:
    """A finding that names the labels of the cases that ran, where the others were skipped."""
    conditions = tuple(
        _condition(evidence, axis, labels.keys())
        for axis, labels in evidence.totals.items()
        if axis in test.axes and list(labels.values()) == [len(evidence.bad)]
        if len(set(test.column(axis, host))) > 1
    )
    return Finding(conditions, len(evidence.bad), len(evidence.bad), 0, others_ran=False)


def _shared_cause(evidence: Evidence) -> Finding | None:
    """The labels that all the tests' failures share, but only if no case with them passed."""
    whole = _describe(evidence, evidence.bad) if 1 in evidence.good else None
    return whole if whole and not whole.passed else None


def _describe(evidence: Evidence, chosen: Mask) -> Finding | None:
    """The tightest box around the chosen failures, if it says anything."""
    failures = chosen.count(1)
    found = {axis: evidence.labels(axis, chosen) for axis in evidence.columns}
    box = {
        axis: set(labels)
        for axis, labels in found.items()
        if labels.total() == failures and len(labels) < len(evidence.totals[axis])
    }
    tightest = _finding(evidence, box)
    if not tightest.passed and _is_a_pattern(tightest, len(evidence.bad)):
        return tightest
    striking = {axis for axis in box if _is_striking(evidence, axis, box[axis], failures)}
    kept = {axis: labels for axis, labels in box.items() if axis in striking or len(labels) == 1}
    return _finding(evidence, kept) if striking else None


def _describe_majority(evidence: Evidence) -> Finding | None:
    """Describe what most failures share, so that a few stray ones do not hide it."""
    failures = evidence.bad.count(1)
    for axis in evidence.columns:
        for label, hits in evidence.labels(axis, evidence.bad).most_common(1):
            chance = log_choose(failures, hits) + _chance(evidence, axis, {label}, hits)
            if hits >= _MAJORITY * failures and chance < _SOUGHT_COINCIDENCE:
                return _describe(evidence, evidence.inside({axis: {label}}, evidence.bad))
    return None


def _is_a_pattern(finding: Finding, cases: int) -> bool:
    """Whether a box without a pass does more than list the failures one by one."""
    if all(len(labels) == 1 for labels in finding.box.values()):
        return finding.failures > 1 or len(finding.conditions) == 1
    return finding.ways - log_choose(cases, finding.failures) < _COINCIDENCE


def _is_striking(evidence: Evidence, axis: str, labels: Set[str], failures: int) -> bool:
    limit = _COINCIDENCE if len(labels) == 1 else _SOUGHT_COINCIDENCE
    return _chance(evidence, axis, labels, failures) < limit


def _chance(evidence: Evidence, axis: str, labels: Set[str], failures: int) -> float:
    """The log probability that so many random failures all meet some condition like this one."""
    share = sum(evidence.totals[axis][label] for label in labels) / len(evidence.bad)
    return _condition(evidence, axis, labels).ways + failures * math.log(share)


def _pockets(evidence: Evidence, left: Mask, failure_rate: float) -> Iterator[Finding]:
    """Find boxes in which every case failed, which is how two faults at once show."""
    for _ in range(_MOST_POCKETS):
        if left.count(1) < 2 or not (box := _narrow(evidence, left)):
            return
        finding = _finding(evidence, _widen(evidence, box))
        explained = evidence.inside(finding.box, left).count(1)
        if finding.ways + explained * math.log(failure_rate) >= _SOUGHT_COINCIDENCE:
            return
        yield finding
        left = evidence.outside(finding.box, left)


def _narrow(evidence: Evidence, failures: Mask) -> Box | None:
    """Add the label that best parts failures from passes (FOIL's gain), until no pass is left."""
    box: dict[str, Set[str]] = {}
    passes = evidence.good
    while 1 in passes:
        purity = failures.count(1) / (failures.count(1) + passes.count(1))
        gains = []
        for axis in evidence.columns:
            passing = evidence.labels(axis, passes)
            gains += [
                (hits * math.log(hits / (hits + passing[label]) / purity), axis, label)
                for label, hits in evidence.labels(axis, failures).items()
                if len(evidence.totals[axis]) > 1
            ]
        gain, axis, label = max(gains, default=(0.0, "", ""))
        if gain <= 0:
            return None
        box[axis] = {label}
        failures, passes = (evidence.inside({axis: {label}}, mask) for mask in (failures, passes))
    return box


def _widen(evidence: Evidence, box: Box) -> Box:
    """Extend a box with every label that adds failures and no pass."""
    for axis in list(box):
        others = {other: labels for other, labels in box.items() if other != axis}
        passing = evidence.labels(axis, evidence.inside(others, evidence.good))
        labels = evidence.labels(axis, evidence.inside(others, evidence.bad)).keys() - passing
        if not evidence.passes(others):
            box = others
        elif len(labels) < len(evidence.totals[axis]):
            box = {**box, axis: labels}
    return box


def _finding(evidence: Evidence, box: Box) -> Finding:
    passed = evidence.passes(box)
    # Where one axis depends on another, a list of labels may merely follow from the real cause.
    for wide in sorted((axis for axis in box if len(box[axis]) > 1), key=lambda a: -len(box[a])):
        others = {axis: labels for axis, labels in box.items() if axis != wide}
        if evidence.passes(others) == passed:
            box = others
    conditions = [_condition(evidence, axis, box[axis]) for axis in evidence.columns if axis in box]
    conditions.sort(key=lambda condition: len(condition.labels) > 1)
    failures = evidence.inside(box, evidence.bad).count(1)
    return Finding(tuple(conditions), failures, evidence.bad.count(1), passed)


def _condition(evidence: Evidence, axis: str, labels: Set[str]) -> Condition:
    totals = evidence.totals[axis]
    return condition(axis, labels, totals.keys() - labels, totals.total() == len(evidence.bad))

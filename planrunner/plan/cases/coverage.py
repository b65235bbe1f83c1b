"""`--coverage`: more rows of each matrix than its plan asks for, or fewer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from planrunner.expressions import Scope
from planrunner.plan.cases.expansion import Expansion
from planrunner.plan.matrix import Matrix, Row
from planrunner.plan.plan import Plan

Labels = tuple[str, ...]


def in_full(plan: Plan) -> Plan:
    """Turn off pairwise in every test. This widens the plan, so it is not a selection."""
    tests = [replace(test, matrix=replace(test.matrix, pairwise=False)) for test in plan.tests]
    return plan._replace(tests=tests)


def thinned(
    matrix: Matrix, scope: Scope, coverage: str, is_skipped: Callable[[Row], bool]
) -> set[Labels]:
    """Choose rows of the matrix that cover every pair of values, or `each` value."""
    if coverage == "pairwise":
        return {row.labels for row in Expansion(replace(matrix, pairwise=True), scope).rows()}
    expansion = Expansion(matrix, scope)
    chosen: set[Labels] = {()}
    seen: set[str] = set()
    skipped: dict[Labels, None] = {}
    # Rows in which every value is new come first, so that the axes advance together.
    for wanted in range(len(matrix.names), 0, -1):
        has_unseen = False
        for row in expansion.rows():
            if row.empty_axis or seen.issuperset(row.labels) or row.labels in skipped:
                continue
            if len(set(row.labels) - seen) < wanted:
                has_unseen = True
            elif is_skipped(row):
                skipped[row.labels] = None
            else:
                chosen.add(row.labels)
                seen.update(row.labels)
        if not has_unseen:
            break
    # A skipped row tests nothing, so it is kept only to show why a value never runs.
    for labels in skipped:
        if not seen.issuperset(labels):
            chosen.add(labels)
            seen.update(labels)
    return chosen

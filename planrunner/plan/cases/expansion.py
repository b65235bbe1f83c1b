"""Expands a matrix to its product or a pairwise cover, with includes and excludes."""

from collections.abc import Iterable, Iterator
from itertools import chain

from planrunner.core import limits
from planrunner.core.errors import InvalidInput, Position, Problem
from planrunner.expressions import Scope
from planrunner.plan.cases import pairwise
from planrunner.plan.ids import label
from planrunner.plan.matrix import (
    Axis,
    Exclusion,
    Inclusion,
    Matrix,
    Product,
    Row,
    check_same,
    located,
)

UNMATCHED_EXCLUDE = "this exclude matches no row, so it does nothing"


class Expansion:
    """A matrix's rows. Raises `InvalidInput` if an expression fails or there are too many."""

    def __init__(self, matrix: Matrix, scope: Scope) -> None:
        self._matrix = matrix
        self._scope = scope
        self._matched: set[Exclusion] = set()
        self._met_empty_axis = False
        self._has_product = not matrix.inclusions or any(not axis.ask for axis in matrix.axes)
        self._product = Product(matrix.axes if self._has_product else [], scope)
        self._cover = self._pairwise() if matrix.pairwise and len(matrix.axes) > 2 else None
        self.size = self._product.size() if self._cover is None else len(self._cover)
        if self.size > limits.CASES:
            raise InvalidInput.at(
                matrix.position,
                f"this matrix has more than {limits.CASES:,} rows; "
                "use fewer values, or `coverage: pairwise`",
            )

    def rows(self) -> Iterator[Row]:
        extra: dict[tuple[str, ...], tuple[Row, Position]] = {}
        for inclusion in self._matrix.inclusions:
            for row in self._valid(self._with_inner_tests(self._included(inclusion))):
                first, _ = extra.setdefault(row.labels, (row, inclusion.position))
                _check_same_rows(first, row, inclusion.position)
        if self._has_product:
            for row in self._valid(self._product.rows()) if self._cover is None else self._cover:
                if row.labels in extra:
                    if row.empty_axis:
                        continue
                    _check_same_rows(row, *extra.pop(row.labels))
                yield row
        yield from (row for row, _ in extra.values())

    def warnings(self) -> list[Problem]:
        """Warn of excludes that matched nothing. Call this after iterating over the rows."""
        idle = [] if self._met_empty_axis else self._matrix.exclusions
        return [
            Problem(e.position, UNMATCHED_EXCLUDE, True) for e in idle if e not in self._matched
        ]

    def _included(self, inclusion: Inclusion) -> Row:
        axes = self._matrix.axes
        order = {axis.name: len(axes) + 1 if axis.ask else at for at, axis in enumerate(axes)}
        names = sorted(inclusion.values, key=lambda name: order.get(name, len(order)))
        with located(inclusion.position):
            values = {name: inclusion.values[name].evaluate(self._scope) for name in names}
        return Row(values, tuple(f"{name}={label(value)}" for name, value in values.items()))

    def _with_inner_tests(self, row: Row) -> Iterator[Row]:
        """Expand an included row over all the suite's tests, unless it names one."""
        axes = [a for a in self._matrix.axes if a.ask and a.name not in row.values]
        product = Product(
            [a._replace(depends_on=()) for a in axes], Scope(self._scope | row.values)
        )
        return (Row(row.values | each.values, row.labels + each.labels) for each in product.rows())

    def _valid(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            self._met_empty_axis |= row.empty_axis is not None
            excluded = False
            for exclusion in self._matrix.exclusions:
                if not (excluded and exclusion in self._matched):
                    excluded |= self._matches(exclusion, row, excluded)
            if not excluded:
                yield row

    def _matches(self, exclusion: Exclusion, row: Row, already_excluded: bool) -> bool:
        try:
            with located(exclusion.position):
                matches = exclusion.matches(self._scope, row.values)
        except InvalidInput:
            # An earlier exclude may be there to keep this row from this one.
            if already_excluded:
                return False
            raise
        if matches:
            self._matched.add(exclusion)
        return matches

    def _pairwise(self) -> list[Row]:
        skipped: dict[tuple[str, ...], Row] = {}
        # One group at a time, so that too many pairs are refused before all are in memory.
        groups = (self._group(axes, skipped) for axes in self._linked_axes())
        with located(self._matrix.position):
            cover = pairwise.cover(groups)
        return [*skipped.values(), *map(self._join, cover)]

    def _group(self, axes: list[Axis], skipped: dict[tuple[str, ...], Row]) -> list[Row]:
        """The valid rows of some axes. `skipped` gains those that meet an empty axis."""
        product = Product(axes, self._scope)
        if product.size(limits.PAIRWISE_LINKED_ROWS) > limits.PAIRWISE_LINKED_ROWS:
            raise InvalidInput.at(
                axes[0].position,
                f"the axis {axes[0].name}, with those tied to it by excludes or dependencies, has "
                f"more than {limits.PAIRWISE_LINKED_ROWS:,} rows; use fewer values",
            )
        rows = list(self._valid(product.rows()))
        skipped.update((row.labels, row) for row in rows if row.empty_axis)
        return [row for row in rows if not row.empty_axis]

    def _linked_axes(self) -> list[list[Axis]]:
        """Split the axes into independent groups, whose rows can be combined freely."""
        axes = self._matrix.axes
        group_of = {axis.name: {axis.name} for axis in axes}
        links = [{axis.name, *axis.depends_on} for axis in axes]
        links += [e.axes & group_of.keys() for e in self._matrix.exclusions]  # type: ignore[misc]
        for link in links:
            merged = set().union(*(group_of[name] for name in link))
            group_of.update(dict.fromkeys(merged, merged))
        distinct = dict.fromkeys(frozenset(group) for group in group_of.values())
        return [[axis for axis in axes if axis.name in group] for group in distinct]

    def _join(self, parts: list[Row]) -> Row:
        values = {name: value for part in parts for name, value in part.values.items()}
        labels = dict(zip(values, chain.from_iterable(part.labels for part in parts), strict=True))
        names = [axis.name for axis in self._matrix.axes]
        return Row({name: values[name] for name in names}, tuple(labels[name] for name in names))


def _check_same_rows(first: Row, second: Row, position: Position) -> None:
    for name, labelled in zip(first.values, first.labels, strict=True):
        check_same(first.values[name], second.values[name], labelled, position)

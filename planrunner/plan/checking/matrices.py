"""Checks a test's `matrix`, `include` and `exclude`."""

from planrunner.core import limits
from planrunner.core.errors import Position
from planrunner.core.text import unknown
from planrunner.core.values import describe
from planrunner.expressions.templates import Literal, Template, names_in
from planrunner.plan.cases.expansion import UNMATCHED_EXCLUDE
from planrunner.plan.checking import dataflow
from planrunner.plan.checking.checker import Checker
from planrunner.plan.checking.names import Names, Symbol
from planrunner.plan.matrix import Axis, Exclusion, Inclusion, Matrix, is_match
from planrunner.plan.models import TEST_AXIS
from planrunner.plan.yaml import Node

_LATER_AXIS = "an axis may use only the axes above it, and an included row none"
_TOO_EARLY = "`let` is worked out after the matrix; to leave out cases by it, use `skip`"


class MatrixBuilder:
    """Builds a matrix. Check every use of `axes` before `build`, which depends on those uses."""

    def __init__(self, checker: Checker, test: Node, shared: Names) -> None:
        self._checker = checker
        blank = Node([], test.position)
        self._matrix = self._axes_only(test.entries.get("matrix", blank))
        self._include = test.entries.get("include", blank).one_or_many
        self._exclude = test.entries.get("exclude", blank).one_or_many
        self._declared: dict[str, Position] = {}
        for mapping in (self._matrix, *self._include):
            for name in mapping.entries:
                self._declared.setdefault(name, mapping.key_positions[name])
        self.axes: Names = {
            name: Symbol() for name, where in self._declared.items() if checker.name(name, where)
        }
        if "suite" in test.entries:
            self.axes[TEST_AXIS] = Symbol(used=True)
        self._shared = (
            dict.fromkeys(test.entries.get("let", blank).entries, Symbol(out_of_reach=_TOO_EARLY))
            | dict.fromkeys(self.axes, Symbol(out_of_reach=_LATER_AXIS))
            | shared
        )

    def _axes_only(self, matrix: Node) -> Node:
        """Report and drop `include` and `exclude` inside the matrix, as in GitHub Actions."""
        misplaced = matrix.entries.keys() & {"include", "exclude"}
        for key in misplaced:
            message = f"{key} is not an axis; move it out, level with `matrix`"
            self._checker.error(matrix.key_positions[key], message)
        return matrix.only(matrix.entries.keys() - misplaced)

    @property
    def names_for_suite(self) -> Names:
        """The names that `suite` may use. It is the last axis, so they include the other axes."""
        return self._shared | {name: each for name, each in self.axes.items() if name != TEST_AXIS}

    def build(self, pairwise: bool, suite: Axis | None = None) -> Matrix:
        if len(self.axes) > limits.AXES:
            self._checker.error(self._matrix, f"a matrix may have at most {limits.AXES} axes")
            return Matrix(self._matrix.position)
        axes: list[Axis] = []
        for name in filter(self.axes.__contains__, self._matrix.entries):
            axes.append(self._axis(name, [axis.name for axis in axes]))
        if suite:
            axes.append(self._suite_axis(suite, axes))
        inclusions = [self._inclusion(row) for row in self._include]
        for name in (name for name, symbol in self.axes.items() if not symbol.used):
            message = f"nothing uses the axis {name}, so its cases all do the same; write ${name}"
            self._checker.warn(self._declared[name], f"{message} somewhere, or remove it")
        exclusions = [self._exclusion(rule, axes, inclusions) for rule in self._exclude]
        return Matrix(self._matrix.position, axes, inclusions, exclusions, pairwise)

    def _value(self, name: str, node: Node, names: Names, is_axis: bool) -> Template:
        fed = {feed._replace(by_item=is_axis) for feed in self.axes[name].onward_feeds}
        node = dataflow.respell(node, fed)
        value = self._checker.template(node, names)
        dataflow.follow(self._checker, node, value, fed, names)
        return value

    def _axis(self, name: str, earlier: list[str]) -> Axis:
        node = self._matrix.entries[name]
        if node.is_blank or node.value == []:
            self._checker.error(self._declared[name], f"the axis {name} has no values")
        names = self._shared | {each: self.axes[each] for each in earlier}
        values = self._value(name, node, names, is_axis=True)
        if isinstance(values, Literal) and not node.quoted and "," in node.typed:
            message = f"this is one value; for several write [{node.typed}], or else quote it"
            self._checker.warn(node, message)
        used = set(names_in(values))
        return Axis(name, values, tuple(each for each in earlier if each in used), node.position)

    def _suite_axis(self, suite: Axis, others: list[Axis]) -> Axis:
        if TEST_AXIS in self._matrix.entries:
            message = f"`suite` adds the axis {TEST_AXIS}; choose its tests with `filter`"
            self._checker.error(self._declared[TEST_AXIS], message)
        used = set(names_in(suite.values))
        return suite._replace(depends_on=tuple(axis.name for axis in others if axis.name in used))

    def _inclusion(self, row: Node) -> Inclusion:
        if not row.entries:
            self._checker.error(row, f"include: expected a row, not {describe(row.data())}")
        lacking = [
            name
            for name in self._matrix.entries.keys() & self.axes.keys()
            if self.axes[name].used and name not in row.entries and self._shared[name].out_of_reach
        ]
        if lacking:
            names = ", ".join(sorted(lacking))
            self._checker.warn(row, f"this row has no {names}; an included row is never merged")
        values = {
            name: self._value(name, node, self._shared, is_axis=False)
            for name, node in row.entries.items()
            if name in self.axes
        }
        return Inclusion(values, row.position)

    def _exclusion(self, rule: Node, axes: list[Axis], inclusions: list[Inclusion]) -> Exclusion:
        names = self._shared | self.axes
        if not isinstance(rule.value, dict):
            condition = self._checker.condition(rule, names)
            return Exclusion(condition, condition.names.intersection(self.axes), rule.position)
        if not rule.entries:
            self._checker.error(rule, "an empty mapping would exclude every row")
        pattern = {}
        for name, node in rule.entries.items():
            if name in self.axes:
                respelt = dataflow.respell(node, self.axes[name].feeds)
                pattern[name] = self._checker.template(respelt, names)
            else:
                self._checker.error(rule.key_positions[name], unknown("axis", name, self.axes))
        if any(_never_matches(name, value, axes, inclusions) for name, value in pattern.items()):
            self._checker.warn(rule, UNMATCHED_EXCLUDE)
        used = {*pattern, *(name for value in pattern.values() for name in names_in(value))}
        return Exclusion(pattern, frozenset(used & self.axes.keys()), rule.position)


def _never_matches(
    name: str, pattern: Template, axes: list[Axis], inclusions: list[Inclusion]
) -> bool:
    """Whether the pattern can match no value of the axis, on any machine."""
    values: list[object] = []
    for template, is_axis in (
        *((axis.values, True) for axis in axes if axis.name == name),
        *((row.values[name], False) for row in inclusions if name in row.values),
    ):
        if not isinstance(template, Literal):
            return False
        many = is_axis and isinstance(template.value, list)
        values += template.value if many else [template.value]
    return isinstance(pattern, Literal) and not any(is_match(v, pattern.value) for v in values)

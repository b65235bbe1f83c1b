"""Checks: conditions and measurements."""

from typing import Annotated

from planrunner.core import units
from planrunner.core.errors import CheckFailed, PlanMistake
from planrunner.core.records import Metric
from planrunner.core.spelling import Vocabulary
from planrunner.engine.arguments import Bound, Number, Text, word_kind
from planrunner.engine.context import Context
from planrunner.engine.kinds import Form, Kind
from planrunner.expressions import Expression
from planrunner.expressions.comparisons import NotANumber
from planrunner.expressions.explain import Explanation, explain, explain_nan
from planrunner.steps.registry import step

_CONDITION = {"type": ["string", "boolean"]}
Conditions = Annotated[
    list[Expression],
    Kind(
        "A condition, or a list of them.",
        {"anyOf": [_CONDITION, {"type": "array", "items": _CONDITION, "minItems": 1}]},
        form=Form.CONDITIONS,
    ),
]
_UNITS_OF: dict[type, tuple[str, ...]] = {
    units.Duration: ("", "s", "seconds"),
    units.Size: ("", "B", "B/s", "bytes"),
    units.Percent: ("",),
}
"""For each kind of quantity, the metric units in which it can be used as a bound."""
Direction = Annotated[str, word_kind("", Vocabulary("direction", ("higher", "lower")))]


@step("assert", check=True, has_status=False)
def assert_(context: Context, that: Conditions, message: Text = "") -> None:
    """Fail unless every condition holds. Each false one is reported, with its operands.

    message: Text to report if a condition is false.
    """
    explanations = []
    for condition in that:
        try:
            if not condition.holds(context.scope):
                explanations.append(explain(condition, context.scope))
        except NotANumber as error:
            explanations.append(explain_nan(condition, context.scope, error))
        except PlanMistake as mistake:
            # In `[node != null, node > 0]` the second cannot be evaluated if the first is false.
            if not explanations:
                raise
            explanations.append(Explanation(str(mistake), None, None))
    if explanations:
        details = "\n".join(explanation.text for explanation in explanations)
        raise CheckFailed(
            f"{message}: {details}" if message else details,
            expected=explanations[0].expected,
            actual=explanations[0].actual,
        )


@step("metric", check=True, has_status=False)
def metric(
    context: Context,
    name: Text,
    value: Number,
    unit: Text = "",
    min: Bound | None = None,
    max: Bound | None = None,
    better: Direction | None = None,
    min_slope: Bound | None = None,
    max_slope: Bound | None = None,
) -> None:
    """Record a measurement. Values with the same name are samples, and their median is reported.

    name: What is measured.
    unit: The unit, such as GB/s.
    min: The case fails if the median is lower.
    max: The case fails if the median is higher.
    better: The direction that `compare` treats as an improvement. Giving only `min` or only `max`
        implies it.
    min_slope: The case fails if the least-squares slope, per sample, is lower.
    max_slope: The case fails if that slope is higher, as it is when something leaks.
    """
    for bound in (min, max, min_slope, max_slope):
        if unit not in _UNITS_OF.get(type(bound), (unit,)):
            raise PlanMistake(
                f"{bound} stands for {+(bound or 0):g}, not {unit}; write a bare number"
            )
    min, max, min_slope, max_slope = (
        None if bound is None else +bound for bound in (min, max, min_slope, max_slope)
    )
    if better is None and (min is None) != (max is None):
        better = "higher" if max is None else "lower"
    sample = Metric(value, unit, min, max, better, min_slope=min_slope, max_slope=max_slope)
    context.case.metrics.add(name, sample, context.step, context.trail)

"""Which metrics are timings."""

import pytest

from planrunner.engine.program import flatten
from planrunner.engine.timings import is_unit_of_time_or_rate, timed_metrics
from planrunner.plan.loader import load_plans
from planrunner.steps.plugins import load_steps
from tests.support.cli import write_plan


@pytest.mark.parametrize(
    "unit", ["s", "µs", "ms", "ns/load", "GB/s", "calls per second", "Gbps", "MHz", "TFLOPS"]
)
def test_units_of_time_or_rate(unit):
    assert is_unit_of_time_or_rate(unit)


@pytest.mark.parametrize("unit", ["", "B", "bytes", "MiB", "pages", "%", "errors/GiB", "threads"])
def test_other_units(unit):
    assert not is_unit_of_time_or_rate(unit)


def test_a_clocks_reading_is_followed_through_names_loops_and_procedures(tmp_path):
    plan = """
        procedures:
          clock: {steps: [{timed: [sleep: 1ms], as: t}], result: $t}
          record:
            params: [a, b]
            steps: [metric: {name: timing, value: $a}, metric: {name: count, value: $b}]
        tests:
          - name: t
            steps:
              - {hip.malloc: 4KiB, as: buffer}
              - {measure.copy: {dst: $buffer, src: $buffer}, as: rate}
              - metric: {name: timing, value: $rate.gb_per_s}
              - {timed: [let: {n: 3}], as: took}
              - metric: {name: count, value: $n}
              - let: {each: $(round(took / n))}
              - metric: {name: timing, value: $each}
              - {repeat: {in: 2, steps: [{call: clock, as: t}], result: $t}, as: all_}
              - parallel: {for: t, in: $all_, steps: [metric: {name: timing, value: $t}]}
              - call: {procedure: record, with: {a: $took, b: $n}}
              - {let: {took: 1}, if: n > 5}
              - metric: {name: timing, value: $took}
              - let: {took: 1}
              - metric: {name: count, value: $took}
        """
    load_steps([])
    (test,) = load_plans([write_plan(tmp_path, plan)])[0].tests
    outline = enumerate(flatten(test.outline))
    timings = {place for place, step in outline if "name: timing" in step.arguments}

    assert len(timings) == 5
    assert timed_metrics(test.steps) == timings

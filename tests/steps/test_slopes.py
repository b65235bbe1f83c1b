"""A metric's slope, and the series that it keeps."""

import pytest

from planrunner.core.records import CaseRecord


def loop(times, value, keys="", last=""):
    metric = f"{{name: used, value: '{value}', unit: B{keys and ', '}{keys}}}"
    return f"- repeat: {{for: i, in: $range({times}), steps: [metric: {metric}{last}]}}"


@pytest.mark.parametrize(
    ("value", "keys", "message"),
    [
        (
            "$(10**11 + 8 * i)",
            "max_slope: 7",
            "the slope of used is 8 B a sample, wanted at most 7",
        ),
        ("$(5 - 2 * i)", "min_slope: -1", "is -2 B a sample, wanted at least -1 B a sample"),
        ("$(2048 * max(i - 80, 0))", "max_slope: 64", "over 100 samples"),
        ("$(2048 * (i // 10))", "max_slope: 100B", "the slope of used is 202."),
        ("$(i * 1MiB)", "max_slope: 1KiB", "is 1,048,576 B a sample, wanted at most 1,024 B"),
    ],
    ids=["on-a-large-total", "falling", "late", "in-chunks", "in-whole-bytes"],
)
def test_a_leak_fails(run, value, keys, message):
    run(loop(100, value, keys)).failed(message)


@pytest.mark.parametrize(
    ("value", "keys"),
    [("$(0.1 + 0 * i)", "min_slope: 0, max_slope: 0"), ("$(1000 * (i % 2))", "max_slope: 1")],
    ids=["level", "noisy"],
)
def test_a_steady_figure_passes(run, value, keys):
    run(loop(100, value, keys)).passed()


def test_a_slope_with_too_few_samples_proves_nothing(run):
    run(loop(2, "$i", "max_slope: 5")).erred("used has 2 samples, and a slope needs 3")
    assert "slope" not in run(loop(9, "$i", "max_slope: 5", ", assert: i > 0")).record.message


def test_the_series_is_bounded_and_keeps_a_spike(run):
    record = run(loop(1050, "$(i + 9000 * (1 if i == 500 else 0))")).passed().record
    metric = CaseRecord.from_json(record.to_json()).metrics["used"]
    assert (len(metric.series), metric.series[0]) == (100, [0, 4.5, 9])
    assert metric.series[-1][2] == 1049 and max(high for _, _, high in metric.series) == 9500
    assert metric.slope == pytest.approx(1, abs=0.01)

    assert "series" not in run(loop(19, "$i")).record.to_json()["metrics"]["used"]

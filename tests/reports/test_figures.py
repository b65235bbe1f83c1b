"""A figure never reads as the bound that it missed, or as the figure that it differs from."""

import random

import pytest

from planrunner.core.records import Metric
from planrunner.core.units import format_amount
from planrunner.reports.compare import compare, write_comparison
from planrunner.reports.wording import figure
from tests.reports.printing import printed
from tests.support.records import bandwidth, case, run


def measured(value, host="node1", **traits):
    return run([case(metrics={"rate": Metric(value, "GB/s", **traits)})], host)


@pytest.mark.parametrize("spell", [figure, format_amount])
def test_a_figure_and_its_bound_read_in_their_true_order(spell):
    chance = random.Random(1)
    for _ in range(3000):
        bound = round(chance.uniform(-10, 10), chance.randrange(6)) * 10 ** chance.randint(-6, 16)
        value = bound * (1 + chance.choice([-1, 1]) * 10 ** -chance.uniform(0, 15))
        low, high = sorted([value, bound])
        shown = [spell(one, "", [other]) for one, other in [(low, high), (high, low)]]
        shown_low, shown_high = (float(text.replace(",", "")) for text in shown)
        assert low == high or (shown_low < min(high, shown_high) and low < shown_high), shown


def test_a_figure_far_from_its_bounds_or_equal_to_one_stays_short():
    assert figure(24.98, "GB/s", [20, None]) == "25.0 GB/s"
    assert figure(1 / 3, apart_from=[1 / 3]) == "0.333"
    assert format_amount(1234.56789, "us", [2000]) == "1,234.57 us"


@pytest.mark.parametrize(
    "cases", [bandwidth(lambda row: 24.98, least=25), measured(24.98, min=25).cases]
)
def test_a_near_miss_shows_in_every_report(report, cases):
    reports = report(run(cases))
    junit = "".join(reports.junit.itertext())
    assert "24.98" in reports.terminal and "24.98 GB/s" in junit
    assert "25.0" not in reports.terminal + junit


def test_an_outlier_is_not_rounded_to_its_bound(report):
    hosts = [measured(value, f"n{n}", min=25) for n, value in enumerate([50, 50, 50, 24.98])]
    reports = report(*hosts)
    assert "rate 24.98 GB/s against a median of 50" in reports.terminal
    assert ">24.98 GB/s<" in reports.page


@pytest.mark.parametrize(
    ("old", "new", "traits", "tolerance", "words"),
    [
        (30, 24.98, {"min": 25}, 0.05, "24.98 GB/s"),
        (25.01, 25.004, {"better": "higher"}, 0, "25.00 GB/s"),
        (25.01, 25.004, {"better": "higher"}, 0, "-0.02%"),
        (100, 94.97, {"better": "higher"}, 0.05, "-5.03%"),
    ],
)
def test_a_comparison_shows_the_digits_that_decided_it(
    tmp_path, old, new, traits, tolerance, words
):
    comparison = compare([measured(old, **traits)], [measured(new, **traits)], tolerance)
    write_comparison(comparison, tmp_path / "compare.html")
    assert words in printed(comparison)
    assert words in (tmp_path / "compare.html").read_text(encoding="utf-8")

"""A metric's series in the page, the terminal and junit.xml."""

import io

from playwright.sync_api import expect

from planrunner.core.records import CaseRecord, Metric, Status
from planrunner.engine import trends
from planrunner.reports.terminal import print_summary
from planrunner.reports.write import write_reports
from tests.support import records
from tests.support.browser import chromium, wait_until_ready


def leaking(rate):
    samples = [1e10 + rate * number for number in range(500)]
    slope, series = trends.slope(samples), trends.series(samples)
    metric = Metric(1e10, "B", samples=500, max_slope=7.0, slope=slope, series=series)
    status = Status.FAILED if metric.breaks_slope else Status.PASSED
    case_id = f"{records.PINNED}[rate={rate}]"
    return CaseRecord(case_id, status, {"rate": rate}, metrics={"<b>used</b>": metric})


def test_the_steepest_series_are_drawn_and_told(tmp_path):
    summary = write_reports([records.run([leaking(rate) for rate in range(9)])], tmp_path)
    print_summary(summary, tmp_path, terminal := io.StringIO())
    told = "+8 B a sample, over 500 samples"
    assert f"[rate=8]  <b>used</b>  {told}" in terminal.getvalue()
    assert told in (tmp_path / "junit.xml").read_text(encoding="utf-8")

    with chromium() as browser:
        page, errors = browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto((tmp_path / "report.html").as_uri())
        wait_until_ready(page)
        expect(page.locator(".trends h3")).to_contain_text("<b>used</b>, sample by sample")
        figures = page.locator(".trends figure")
        expect(figures).to_have_count(6)
        expect(page.locator(".trends .outcome.failed")).to_have_text(told)
        fit, bound = (figures.first.locator(f"line.{kind}") for kind in ("fit", "bound"))
        # Pixels count downwards: the fit rises, and ends above its bound.
        heights = [float(e.get_attribute(y)) for e, y in ((fit, "y2"), (bound, "y2"), (fit, "y1"))]
        assert heights == sorted(set(heights))

        figures.last.get_by_role("button").click()
        expect(page.locator("#drawer")).to_contain_text("+3 B a sample, over 500 samples; wanted")
        assert errors == []

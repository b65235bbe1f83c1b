"""Drives the pages in headless Chromium."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from planrunner.core.records import Metric, MissingRun, RunEnd
from planrunner.reports.compare import compare, write_comparison
from planrunner.reports.wording import figure
from planrunner.reports.write import write_reports
from tests.support.browser import wait_until_ready
from tests.support.records import (
    HOSTILE_SHOWN,
    bandwidth,
    between_peers,
    by_size,
    case,
    every_outcome,
    hostile_run,
    machine,
    matrix,
    misplaced,
    outline,
    rates,
    rows,
    run,
)


def on_gpu_3_when_mapped(row):
    return row["gpu"] == 3 and row["flags"] == "mapped+numa_user"


@pytest.fixture(scope="module")
def faulted_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulted")
    write_reports([run(matrix(on_gpu_3_when_mapped) + every_outcome())], folder)
    return folder / "report.html"


@pytest.fixture
def faulted(faulted_page, visit):
    wait_until_ready(page := visit(faulted_page))
    return page


def test_the_grid_starts_on_the_axes_of_the_fault_and_pivots(faulted):
    test = faulted.locator("details.test", has_text="numa/pinned")
    failing = test.locator(".cell.failed")
    expect(failing).to_have_attribute("aria-label", "flags=mapped+numa_user, gpu=3: 24 failed")
    test.get_by_label("Rows").select_option(label="node")
    expect(failing).to_have_text(["6/18"] * 4)
    test.get_by_label("Columns").select_option(label="node")
    expect(test.locator("th.axis")).to_have_text("gpu")


def test_a_cell_opens_its_cases_and_a_case_tells_all(faulted):
    faulted.locator(".cell.failed").click()
    drawer = faulted.get_by_role("dialog")
    expect(drawer.locator(".case-row")).to_have_count(24)
    drawer.locator(".case-row").first.click()
    expect(drawer.locator("[aria-current=step]")).to_contain_text("numa.expect")
    expect(drawer.locator(".versus pre")).to_have_text(["1,024 pages on node 2", "1,023 on node 2"])
    expect(drawer.locator(".legend")).to_contain_text("node 0: 1 page (not wanted)")
    expect(drawer).to_contain_text("cancelled at line 24, buffer.fill")
    expect(drawer).to_contain_text("runtime: pinning 4 MiB")
    expect(drawer.locator(".command code")).to_have_text(
        "planrunner run plans/numa.yaml --case "
        "'numa/pinned[policy=bind,node=0,gpu=3,flags=mapped+numa_user,threads=1]'"
    )
    drawer.get_by_role("button", name="Back").click()
    expect(drawer.locator(".case-row").first).to_be_focused()


def test_the_keyboard_reaches_a_failure_and_returns(faulted):
    faulted.get_by_label("Columns").focus()
    for key in ["Tab", "ArrowDown", "ArrowDown", *["ArrowRight"] * 3, "Enter"]:
        faulted.keyboard.press(key)
    expect(faulted.get_by_role("dialog")).to_contain_text("24 cases: 24 failed")
    faulted.keyboard.press("Escape")
    expect(faulted.locator(".cell.failed")).to_be_focused()
    faulted.keyboard.press("/")
    expect(faulted.get_by_label("Search cases")).to_be_focused()


def test_search_and_filters_narrow_the_cases(faulted):
    found = faulted.locator("#cases [role=status]")
    for query, result in {
        "gpu=3 policy=bind": "24 cases: 8 failed, 16 passed",
        "sigsegv": "1 case: 1 error",
        "numa/pinned[policy=bind,node=0,gpu=3,flags=numa_user,threads=1]": "1 case: 1 passed",
        "nowhere": "No case matches.",
        "gpu=3": "72 cases: 24 failed, 48 passed",
    }.items():
        faulted.get_by_label("Search cases").fill(query)
        expect(found).to_have_text(result)
    faulted.locator(".filters .failed").first.click()
    expect(found).to_have_text("24 cases: 24 failed")
    faulted.locator("#cases .more").click()
    expect(faulted.locator("#cases .case-row")).to_have_count(24)


def test_a_finding_opens_the_cases_that_it_speaks_of(faulted):
    faulted.locator(".finding button").click()
    expect(faulted.get_by_role("dialog")).to_contain_text("24 cases: 24 failed")


def test_the_topology_shows_which_gpu_hangs_where(faulted):
    branch = faulted.locator(".branch", has_text="Node 1")
    expect(branch.locator(".gpu b")).to_have_text(["GPU 2", "GPU 3"])
    expect(branch.locator(".gpu.failed")).to_contain_text("24 failures")


def test_metrics_are_mapped_and_plotted_against_their_bounds(show):
    cases = bandwidth(lambda row: 12.5 if row["gpu"] == 5 else 25, least=20)
    page = show(run(cases, simulated=True))
    expect(page.locator("#metrics figcaption")).to_have_text(["direction=h2d", "direction=d2h"])
    expect(page.locator("#metrics .badge")).to_have_text("Simulated")
    expect(page.locator(".heat.failed")).to_have_text(["\u2715 12.5"] * 8)
    expect(page.locator(".plot .bound")).to_have_count(16)
    page.locator(".plot .point.failed").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("12.5 GB/s; wanted at least 20 GB/s")


def test_peers_get_a_map_and_sizes_a_curve(show):
    page = show(run(between_peers() + by_size(gpus=2)))
    peers, sizes = (page.locator(".metric", has_text=test) for test in ("peer/pairs", "by-size"))
    expect(peers.locator(".grid tr").nth(3).locator(".heat")).to_have_text(["10", "12"])
    expect(peers.locator(".curve")).to_have_count(0)
    expect(sizes.locator("th[scope=col]")).to_have_text(["64KiB", "512KiB", "1GiB"])
    expect(sizes.locator(".swatch")).to_have_text(["gpu=0", "gpu=1"])
    points = sizes.locator(".curve").first.get_attribute("points").split()
    (x0, y0), (x1, y1), (x2, y2) = (map(float, point.split(",")) for point in points)
    assert (x1 - x0) / (x2 - x0) == pytest.approx(3 / 14, abs=0.001)  # In doublings.
    assert (y0 - y1) / (y0 - y2) == pytest.approx((16 - 6) / (24 - 6))


def test_curves_that_a_far_higher_one_flattens_are_drawn_again(show):
    peaks = {"to_device": 55, "to_host": 50, "within": 1800}
    shares = {"64KiB": 0.25, "1GiB": 1}
    every = rows(direction=peaks, size=shares)
    page = show(run(rates("p/t", lambda r: peaks[r["direction"]] * shares[r["size"]], every)))
    whole, enlarged = page.locator(".metric .plot").all()
    expect(whole.locator(".curve")).to_have_count(3)
    expect(enlarged.locator(".curve")).to_have_count(2)
    expect(enlarged.locator("text").nth(2)).to_have_text("55")
    named = page.locator(".key", has_text="Enlarged").locator(".swatch")
    expect(named).to_have_text(["direction=to_device", "direction=to_host"])


def test_a_fleet_page_starts_with_the_bad_hosts(show):
    runs = [run(matrix(lambda _, n=n: n == 27, gpu=range(2)), f"n{n:02}") for n in range(30)]
    page = show(*runs, MissingRun("n99", "it is down"))
    hosts = page.locator("#host-grid th[scope=row]")
    assert hosts.all_inner_texts()[:3] == ["n27", "n99", "n00"]
    page.locator("#host-grid .more").click()
    expect(hosts).to_have_count(31)
    page.locator("#suspects button").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("n27: numa/pinned[gpu=1]")


def test_what_a_lost_host_did_not_finish_is_never_green(show):
    cases = [case("p/first"), *matrix(test="p/second", gpu=range(4)), case("p/third")]
    whole = run(cases, "a")
    cut = run(cases[:3], "b", planned=6, tests=whole.header.tests, end=None)
    page = show(whole, cut, MissingRun("c", "it is down", "Kernel panic"))
    cells = page.locator("#host-grid tr", has_text="2").locator(".cell")
    expect(cells).to_have_text(["1", "1", "2", "not run"])
    expect(cells).to_contain_class(["error", "passed", "partial", "absent"])
    expect(page.locator("#host-grid .absent")).to_have_count(4)
    expect(page.locator(".banner")).to_have_text("Incomplete 2 of 3 hosts did not finish: b and c")
    expect(page.locator("#suspects .outcome.error")).to_have_text(["b", "c"])
    expect(page.locator(".counts li")).to_have_text(["9 passed", "3 not run"])
    expect(page.locator("#cases [role=status]")).to_contain_text("2 errors")
    page.get_by_text("The end of its log").click()
    expect(page.get_by_text("Kernel panic")).to_be_visible()


def test_a_killed_run_marks_the_test_that_it_was_in_and_those_to_come(show):
    tests = [outline(f"p/{name}") for name in ("first", "second", "third")]
    page = show(run([case("p/first"), case("p/second")], planned=9, tests=tests, end=None))
    for state, text in {"passed": "p/first", "partial": "cut short", "absent": "not run"}.items():
        expect(page.locator(f".test > summary:has(.outcome.{state})")).to_contain_text(text)
    page.locator(".test .absent").click()


def test_one_gpu_on_one_node_is_mapped_over_the_axes_that_vary(show):
    page = show(run([c for c in bandwidth() if c.params["gpu"] == c.params["node"] == 0]))
    expect(page.locator("#metrics figure")).to_have_count(1)
    expect(page.locator("#metrics .cell")).to_have_count(2)


def test_a_very_long_axis_shows_its_failures_first(show):
    page = show(run(matrix(lambda row: row["i"] == 4500, node=range(2), i=range(5000))))
    expect(page.locator(".test th[scope=row]").first).to_have_text("4500")
    expect(page.locator(".test .cell.failed")).to_have_count(2)
    expect(page.locator(".test .more")).to_contain_text("4,976 rows")


def test_names_are_rebuilt_exactly_for_odd_rows(show):
    cases = [
        case(row={"a": 1, "b": 2}),
        case(row={"b": 3, "a": 4}, repetition=2),
        case(row={"c": ""}),
        case(),
        case("p/expect_machine[x == 8]"),
    ]
    page = show(run(cases))
    expect(page.locator("#cases .case-row code")).to_have_text([c.name for c in cases])


@pytest.mark.parametrize("system", ["linux", "windows"])
def test_the_page_quotes_a_command_as_the_terminal_does(show, system):
    failing = run([misplaced(row={"v": "it's $HOME"})], machine=machine(os=system))
    page = show(failing)
    page.get_by_role("button", name="Open case").click()
    command = failing.header.rerun_command(failing.cases[0].id)
    expect(page.locator("#drawer .command code")).to_have_text(command)


@pytest.mark.parametrize("hosts", ["a", "ab"])
def test_hostile_text_stays_text(show, hosts):
    page = show(*map(hostile_run, hosts))
    page.get_by_role("button", name="Open case").first.click()
    expect(page.locator("#drawer .message")).to_have_text(HOSTILE_SHOWN)
    expect(page.locator(".banner.note")).to_contain_text(HOSTILE_SHOWN)
    expect(page.locator("img")).to_have_count(0)


def test_hostile_text_stays_text_in_a_comparison(visit, tmp_path):
    new = hostile_run("b")
    old = replace(
        hostile_run("a"), cases=[replace(new.cases[1], id=new.cases[0].id)], end=RunEnd(0)
    )
    write_comparison(compare([old], [new], 0.05), tmp_path / "compare.html")
    page = visit(tmp_path / "compare.html")
    expect(page.locator("h1")).to_have_text("Regressed")
    expect(page.locator(".change summary").first).to_have_text(HOSTILE_SHOWN)
    expect(page.locator("img")).to_have_count(0)


def test_without_scripts_the_page_still_gives_the_verdict_and_why(report, visit):
    reports = report(run(matrix(on_gpu_3_when_mapped), simulated=True, end=None))
    text = visit(reports.out / "report.html", java_script_enabled=False).inner_text("body")
    assert "Failed (simulated)" in text
    assert "576 of 576 cases recorded: the runner was killed" in text
    assert (
        "all 24 cases run with gpu=3 and flags=mapped+numa_user failed, and no others did" in text
    )
    assert "plans/numa.yaml:25 numa.expect" in text
    assert "Show cases" not in text


def test_nothing_overflows_a_phone(show):
    cases = matrix(on_gpu_3_when_mapped) + bandwidth() + every_outcome()
    page = show(run(cases, "a"), run(cases, "b"), viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_figures_are_spelled_as_elsewhere_and_none_is_clipped(show):
    figures = {9.59e-6: "9.59e-6", 0.000123: "1.23e-4", 0.00123: "0.00123", -2.5e-12: "-2.50e-12"}
    figures |= {0: "0", 25.04: "25.0", 123456789: "123,456,789", 2e15: "2.00e+15"}
    cases = [case(row={"gpu": n}, metrics={"trim": Metric(v)}) for n, v in enumerate(figures)]
    page = show(run(cases), viewport={"width": 1200, "height": 800})
    assert [figure(value) for value in figures] == list(figures.values())
    expect(page.locator("#metrics .cell")).to_have_text(list(figures.values()))
    for box in page.locator("#metrics .scroll").all():
        assert box.evaluate("box => box.scrollWidth <= box.clientWidth")
    starts = page.locator(".plot text").evaluate_all("all => all.map(text => text.getBBox().x)")
    assert min(starts) >= 0


def test_a_figure_that_just_misses_its_bound_is_never_rounded_to_it(show):
    page = show(run(bandwidth(lambda row: 24.98 if row["gpu"] == 5 else 30, least=25)))
    expect(page.locator(".heat.failed")).to_have_text(["\u2715 24.98"] * 8)
    expect(page.locator(".plot .point.failed").first).to_contain_text("24.98 GB/s")
    page.locator(".plot .point.failed").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("24.98 GB/s; wanted at least 25 GB/s")


def test_the_page_tells_figures_from_their_bounds_as_the_terminal_does(show):
    pairs = [(1234.56, 1234.6), (99.96, 100), (-5.001, -5), (1.0004e-5, 1e-5), (24.9999999, 25)]
    metrics = [{"m": Metric(value, min=bound)} for value, bound in pairs]
    page = show(run([case(row={"gpu": n}, metrics=each) for n, each in enumerate(metrics)]))
    spelled = [figure(value, apart_from=[bound]) for value, bound in pairs]
    assert spelled == ["1,234.56", "99.96", "-5.001", "1.0004e-5", "24.9999999"]
    cells = page.locator("#metrics .cell").all_inner_texts()
    assert [cell.removeprefix("\u2715 ") for cell in cells] == spelled


def test_emulated_figures_are_neither_shaded_nor_judged_nor_mixed_with_real_ones(show):
    slow = bandwidth(lambda row: 1 + row["gpu"], least=5)
    emulated = run(slow, "laptop", backend="emulated", simulated=True)
    page = show(emulated, run(bandwidth(), "node1"))
    unjudged, real = page.locator(".metric").all()
    expect(unjudged.locator(".badge")).to_have_text("Emulated, timings not judged")
    expect(unjudged.locator(".failed, .plot")).to_have_count(0)
    expect(unjudged).not_to_contain_text("is better")
    colours = "cells => cells.map(cell => getComputedStyle(cell).backgroundColor)"
    assert len(set(unjudged.locator(".cell").evaluate_all(colours))) == 1
    assert set(real.locator(".cell").all_inner_texts()) == {"25"}
    unjudged.locator(".cell").first.click()
    expect(page.locator("#drawer .badge")).to_have_text("Real runtime, emulated GPUs")
    expect(page.get_by_role("dialog")).to_contain_text("1 GB/s; timings not judged")
    assert "simulated" not in page.inner_text("body").lower()


def test_a_command_in_a_note_is_set_as_code(show):
    page = show(run([case()], notes=["try `run <b>` first, or a lone ` mark"]))
    expect(page.locator(".banner span")).to_have_text("try run <b> first, or a lone ` mark")
    expect(page.locator(".banner code")).to_have_text("run <b>")

"""The page's address, its keys and its drawer."""

import re

import pytest
from playwright.sync_api import expect

from tests.reports.sample import LINKS
from tests.support.browser import wait_until_ready
from tests.support.records import matrix, misplaced, run


def panel(page, test):
    return page.locator("details.test", has=page.get_by_text(test, exact=True))


def test_another_reader_gets_the_same_view_and_back_undoes_each_step(sample):
    page = sample()
    page.get_by_label("Search cases").press_sequentially("node 0")
    page.locator(".filters .failed").first.click()
    page.get_by_label("Test", exact=True).select_option("p/copy")
    panel(page, "peer/pairs").locator(".name").click()
    page.locator(".metric", has_text="peer/pairs").get_by_label("Rows").select_option("peer")
    panel(page, "p/copy").get_by_label("Rows").select_option("size")
    panel(page, "p/copy").get_by_label(re.compile("size=4MiB, gpu=7")).click()
    page.locator("#drawer .case-row").nth(1).click()
    expect(page.locator("#drawer .chips")).to_contain_text("gpu=7node=1size=4MiB")

    other = sample("#" + page.url.partition("#")[2])
    expect(other.locator("#drawer .chips")).to_contain_text("gpu=7node=1size=4MiB")
    other.get_by_role("button", name="Back").click()
    expect(other.locator("#drawer [role=status]")).to_have_text("4 cases: 4 failed")
    other.keyboard.press("Escape")
    expect(panel(other, "p/copy").locator("th.axis")).to_have_text("size")
    expect(panel(other, "p/copy").locator(".grid")).to_be_in_viewport()
    expect(panel(other, "peer/pairs").locator(".grid")).to_be_visible()
    expect(other.locator(".metric", has_text="peer/pairs").locator("th.axis")).to_have_text("peer")
    expect(other.get_by_label("Search cases")).to_have_value("node 0")
    expect(other.get_by_label("Test", exact=True)).to_have_value("p/copy")
    expect(other.locator(".filters [aria-pressed=true]")).to_have_text("failed")
    expect(other.locator("#cases [role=status]")).to_have_text("4 cases: 4 failed")

    page.go_back()
    expect(page.locator("#drawer .case-row")).to_have_count(4)
    page.go_back()
    expect(page.locator("#drawer")).to_be_hidden()
    for _ in range(6):
        page.go_back()
    assert page.url.endswith("report.html")
    expect(page.get_by_label("Search cases")).to_have_value("")
    expect(panel(page, "p/copy").get_by_label("Rows")).not_to_have_value("size")
    expect(panel(page, "peer/pairs").locator(".grid")).to_be_hidden()


def test_the_menu_keeps_the_view_and_a_bad_address_does_no_harm(sample):
    page = sample("#grid:p/copy=gone,gpu&q=%E0%A4&outcome=odd&finding=x&case=p/gone")
    expect(page.get_by_role("dialog")).to_contain_text("This report has no such case.")
    page.get_by_role("button", name="Back").click()
    expect(page.get_by_role("dialog")).to_contain_text("No case matches.")
    page.goto(page.url.partition("#")[0] + "#q=doorbell")
    expect(page.locator("#cases .case-row")).to_be_in_viewport()
    page.get_by_role("link", name="Machine").click()
    assert page.url.endswith("#q=doorbell&at=machine")
    page.reload()
    wait_until_ready(page)
    expect(page.locator("#machine h2")).to_be_in_viewport()


@pytest.mark.parametrize(
    ("control", "shown"),
    [
        ("#findings button", "failed"),
        (".trends figcaption button", "+8 B a sample"),
        (".metric:has-text('by-size') .point", "24 GB/s"),
        (".metric:has-text('peer/pairs') .cell", "gpu=0peer=1"),
    ],
)
def test_whatever_opens_the_drawer_survives_a_reload(sample, control, shown):
    page = sample()
    page.locator(control).first.click()
    expect(page.get_by_role("dialog")).to_contain_text(shown)
    text = page.get_by_role("dialog").text_content()
    page.reload()
    expect(page.get_by_role("dialog")).to_have_text(text)


def test_a_link_tells_hosts_and_repetitions_apart(show):
    cases = matrix(test="p/t", i=[1, 11])
    again = [misplaced("p/t", {"i": 1}, repetition=2)]
    page = show(run(cases, "n1"), run(cases + again, "n11"))
    page.get_by_label("Search cases").fill("n11: p/t[i=1] #2")
    expect(page.locator("#cases .case-row .outcome")).to_have_text(["failed"])
    page.locator("#cases .case-row").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.reload()
    expect(page.locator("#drawer .chips")).to_contain_text("failedi=1on n11")
    page.keyboard.press("Escape")
    page.locator("#host-grid .cell.failed").click()
    expect(page.locator("#drawer h2")).to_have_text("p/t[host=n11]")
    expect(page.locator("#drawer [role=status]")).to_have_text("3 cases: 1 failed, 2 passed")


@pytest.mark.parametrize("rows", ["node", "gpu"])
def test_the_arrows_reach_every_cell_of_a_grid_with_gaps(sample, rows):
    page = sample(f"#grid:p/link={rows},{'gpu' if rows == 'node' else 'node'}")
    cells = panel(page, "p/link").locator(".cell")

    def walk(key):
        cells.first.focus()
        reached = set()
        for _ in LINKS:
            reached.add(page.evaluate("document.activeElement.ariaLabel"))
            page.keyboard.press(key)
        return reached

    assert len(walk("ArrowRight")) == len(LINKS)
    assert len(walk("ArrowDown")) == {"node": 4, "gpu": 8}[rows]
    expect(panel(page, "p/link").locator(".cell[tabindex='0']")).to_be_focused()


def test_a_double_click_or_a_drag_leaves_the_drawer_open(sample):
    page = sample()
    mouse = page.mouse
    cell, drawer = panel(page, "p/link").locator(".cell.failed"), page.get_by_role("dialog")
    cell.click(position={"x": 5, "y": 5})
    expect(drawer).to_be_visible()
    mouse.move(20, 300)
    mouse.down(click_count=2)
    mouse.up(click_count=2)
    command = drawer.locator(".command code").first
    command.scroll_into_view_if_needed()
    box = command.bounding_box()
    mouse.move(box["x"] + box["width"] - 1, box["y"] + box["height"] - 5)
    mouse.down()
    mouse.move(20, box["y"] + 5, steps=3)
    mouse.up()
    assert page.evaluate("document.querySelector('dialog').open")
    assert "p/link" in page.evaluate("getSelection().toString()")
    mouse.click(20, 300)
    expect(drawer).to_be_hidden()
    expect(cell).to_be_focused()


def test_the_theme_follows_the_system_until_it_is_switched_and_then_lasts(sample):
    page = sample(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
    page.locator("#theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")

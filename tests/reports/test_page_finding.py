"""Finding things in the two pages, on a desk and on a phone."""

from playwright.sync_api import expect

from planrunner.core.records import Metric
from planrunner.reports.compare import compare, write_comparison
from planrunner.reports.page.excerpt import excerpt
from tests.reports.sample import LONG_NAMES
from tests.support.browser import wait_until_ready
from tests.support.records import case, matrix, run

PHONE = {"width": 390, "height": 800}
ONE_ID = "p/copy[gpu=7,node=0,size=4MiB]"
SEARCHES = {
    "wanted node 0": "2 cases: 2 failed",
    "wanted node 9": "No case matches.",
    "\u201con node 1, wanted\u201d size=4MiB": "1 case: 1 failed",
    '"wanted pages"': "No case matches.",
    "wanted pages": "9 cases: 9 failed. No case has that phrase; these have each of its words.",
    "failed": "12 cases: 12 failed",
    '"failed"': "1 case: 1 failed",
    "GPU 6": "9 cases: 9 passed",
    "hipMalloc failed: no memory": "1 case: 1 failed",
    "gpu=7 and node=2": "3 cases: 3 failed",
    ONE_ID: "1 case: 1 failed",
    f"planrunner run plans --case '{ONE_ID}'": "1 case: 1 failed. Only the id matches.",
    "p/exit[after p/copy[gpu=1]]": "1 case: 1 error",
    "p/copy": "64 cases: 8 failed, 56 passed",
    "the doorbell never rang": "1 case: 1 flaky",
    "peer/pairs GPU 2": "4 cases: 4 passed",
    "since ROCm 6.3": "1 case: 1 xfailed",
    "resident": "2 cases: 2 passed",
    "hipErrorOutOfMemory": "1 case: 1 failed",
    "(\\": "No case matches.",
    "Which is: 3": "1 case: 1 failed",
}


def test_a_search_finds_what_was_meant_and_the_box_stays_still(sample):
    page = sample()
    box = page.get_by_label("Search cases")
    page.evaluate("document.getElementById('search').scrollIntoView()")
    place = box.bounding_box()
    for query, result in SEARCHES.items():
        box.fill(query)
        expect(page.locator("#cases [role=status]"), query).to_have_text(result)
        assert box.bounding_box() == place
    expect(page.locator("#cases .gist")).to_have_text("Which is: 3")


def test_a_count_leads_to_its_cases(sample):
    page = sample("#q=doorbell")
    found = page.locator("#cases [role=status]")
    page.locator(".counts .failed a").click()
    expect(found).to_have_text("12 cases: 12 failed")
    expect(found).to_be_in_viewport()
    page.get_by_role("link", name="1 failed, 7 passed").click()
    expect(found).to_have_text("8 cases: 1 failed, 7 passed")


def test_steps_are_shown_as_written_with_those_that_ran(sample):
    page = sample("#case=p/steps[n=1]")
    steps = page.locator("#drawer .steps")
    expect(steps.locator(".option")).to_have_text(
        ["if: len(machine.gpus) < 2", "expect_status: any_error", "as: passes"]
    )
    expect(steps.locator(".state")).to_have_text(
        [
            *("not run: the condition was false", "ran", "ran as compiled code", "not recorded"),
            *("ran", "not reached", "ran", "here", "not reached"),
        ]
    )
    expect(page.locator("#drawer .calls .here")).to_contain_text("hipErrorOutOfMemory")
    page.evaluate("location.hash = 'case=p/steps[n=2]'")
    expect(steps.locator("[aria-current=step]")).to_contain_text("skip: needs two GPUs")
    page.evaluate("location.hash = 'case=p/steps[n=3]'")
    expect(steps.locator(".state")).to_have_text([""] * 8 + ["here"])


def test_a_gpu_that_gave_no_figure_keeps_its_column(sample):
    page = sample()
    first_map = page.locator(".metric", has_text="p/copy").locator("figure").first
    expect(first_map.locator("th[scope=col]")).to_have_text([str(gpu) for gpu in range(8)])
    marked = first_map.locator("td:last-child .unmeasured.failed")
    expect(marked).to_have_count(4)
    expect(marked.first).to_have_attribute("title", "node=0, gpu=7: 1 failed with no figure")
    marked.first.click()
    expect(page.locator("#drawer .message")).to_contain_text("wanted node 0")
    page.evaluate("location.hash = 'map:p/copy:bandwidth=node,size'")
    only_failures = page.locator(".metric figure", has_text="gpu=7").locator(".cell.unmeasured")
    expect(only_failures).to_have_count(8)


def test_a_phone_shows_the_whole_menu_and_whole_labels(sample):
    page = sample("#open:p/suite=yes&open:peer/pairs=yes", viewport=PHONE)
    page.evaluate("scrollTo(0, 0)")
    for link in page.locator("nav a").all():
        expect(link).to_be_in_viewport(ratio=1)
    labels = page.locator(".test", has_text="p/suite").locator("th[scope=row]")
    expect(labels).to_have_text(LONG_NAMES)
    too_wide = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.textContent)"
    assert page.locator("html, .grid th, .scroll").evaluate_all(too_wide) == []
    for name in ("p/steps[n=1]", f"p/suite[test={LONG_NAMES[0]}]", "p/leak[rate=8]"):
        page.evaluate("name => location.hash = `case=${name}`", name)
        expect(page.locator("#drawer h2")).to_have_text(name.partition("[")[0])
        assert page.locator("#drawer").evaluate_all(too_wide) == []


def test_a_comparison_names_its_folders_and_hides_no_failure(visit, tmp_path):
    def side(is_new):
        speed = {"rate": Metric(10.0 - is_new, better="higher")}
        lone = case(
            "z/lone",
            "failed" if is_new else "passed",
            message="the only one wanted node 0" * is_new,
        )
        return [run([*matrix(lambda _: is_new, i=range(520)), case("p/m", metrics=speed), lone])]

    comparison = compare(side(False), side(True), 0.05)
    comparison.old.folder, comparison.new.folder = "/runs/before", "/runs/after"
    write_comparison(comparison, tmp_path / "compare.html")
    page = visit(tmp_path / "compare.html", viewport=PHONE)
    wait_until_ready(page)
    expect(page.locator(".sides code")).to_have_text(["/runs/before", "/runs/after"])
    expect(page.locator(".by-test li")).to_have_text(["520 in numa/pinned", "1 in z/lone"])
    expect(page.locator(".change", has_text="z/lone")).to_contain_text("the only one")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    page.get_by_label("Search cases").fill("i=519")
    page.reload()
    expect(page.get_by_role("status")).to_have_text("1 change found")
    expect(page.locator(".rest pre")).to_contain_text("numa/pinned[i=519]")
    expect(page.locator("[data-change]:visible")).to_have_count(0)
    page.get_by_label("Search cases").fill("wanted node 0")
    expect(page.get_by_role("status")).to_have_text("1 change found")
    page.get_by_label("Search cases").fill("worse rate")
    expect(page.locator("[data-change]:visible")).to_contain_text("p/m")


def test_tests_take_turns_in_an_excerpt_whatever_their_hosts():
    names = [f"n{host}: p/many #2" for host in range(50_600)] + ["n1: p/one[a=1]"]
    shown = excerpt([case(name) for name in names], "id")
    assert [each.id for each in shown.rows] == [*names[:499], names[-1]]
    assert (len(shown.lines), shown.left_out) == (50_000, 101)
    assert shown.by_test == {"p/many": 50_600, "p/one": 1}

"""The top of the page and its diagram, in a browser."""

import pytest

from planrunner.reports.compare import write_comparison
from planrunner.reports.write import write_reports
from tests.reports import test_diagnosis as samples
from tests.support.browser import chromium, wait_until_ready
from tests.support.records import run


@pytest.fixture(scope="module")
def page():
    with chromium() as browser:
        yield browser.new_page()


@pytest.fixture
def opened(page, tmp_path):
    def open_report(results):
        write_reports([results], tmp_path)
        page.goto((tmp_path / "report.html").as_uri())
        wait_until_ready(page)
        return page

    return open_report


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def test_a_bad_node_is_marked_and_its_gpus_are_not(opened):
    page = opened(samples.bad_node())
    assert texts(page, "#machine .failed > b") == ["Node 3"]
    assert texts(page, "#machine .outcome") == ["16 failures"]
    borders = page.eval_on_selector_all(".node", "n => n.map(e => getComputedStyle(e).borderColor)")
    assert borders[0] == borders[1] == borders[2] != borders[3]
    assert not page.locator("#failing-gpus").count()


def test_a_bad_gpu_is_marked_and_the_first_screen_accounts_for_every_failure(opened):
    page = opened(samples.bad_gpu())
    assert texts(page, "#machine .failed > b") == ["GPU 7"]
    assert texts(page, ".counts .failed b") == ["10"]
    assert texts(page, ".verdict .diagnosis") == [samples.FINDINGS["a GPU"][1]]
    assert page.locator(".diagnosis").bounding_box()["y"] < page.viewport_size["height"] / 2


def test_a_bug_on_every_gpu_marks_none(opened):
    page = opened(run(samples.per_gpu("p/bug", *range(8))))
    assert not page.locator("#machine .failed").count()


def test_a_wrong_machine_gives_its_reason(opened):
    verdict = opened(samples.wrong_machine()).inner_text(".verdict")
    assert verdict.startswith("Wrong machine")
    assert "found 7 GPUs, and --expect-gpus wants 8" in verdict


def test_fail_fast_counts_no_error(opened):
    page = opened(samples.failed_fast())
    assert texts(page, ".counts li") == ["1 failed", "1 passed", "6 not run"]
    assert texts(page, "#tests summary") == ["p/a 1 failed, 1 passed; cut short", "p/b not run"]


def test_the_rerun_command_names_its_folder(opened):
    page = opened(run(samples.per_gpu("p/a", 2), cwd="/home/qa/my tests"))
    command = "cd '/home/qa/my tests' && planrunner run plans/numa.yaml --case 'p/a[gpu=2]'"
    assert texts(page, "#failures .command code") == [command]
    page.click("#failures button[data-case]")
    assert command in page.locator("#drawer .command code").first.inner_text()


def test_a_comparison_has_a_finding_for_worse_metrics(page, tmp_path):
    write_comparison(samples.slower_gpu(), tmp_path / "compare.html")
    page.goto((tmp_path / "compare.html").as_uri())
    assert texts(page, ".verdict .diagnosis") == [samples.WORSE]

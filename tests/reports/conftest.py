from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from xml.etree import ElementTree

import pytest

from planrunner.reports.analysis.summary import Summary
from planrunner.reports.terminal import print_summary
from planrunner.reports.write import write_reports
from tests.reports.sample import sample_run
from tests.support.browser import chromium, wait_until_ready
from tests.support.junit import assert_valid_junit


@dataclass
class Reports:
    summary: Summary
    out: Path
    terminal: str
    counts: dict

    @property
    def page(self):
        return (self.out / "report.html").read_text(encoding="utf-8")

    @property
    def junit(self):
        return ElementTree.parse(self.out / "junit.xml").getroot()

    @property
    def junit_cases(self):
        return {case.get("name"): case for case in self.junit.iter("testcase")}

    @property
    def junit_errors(self):
        errors = {name: case.find("error") for name, case in self.junit_cases.items()}
        return {name: error.get("message") for name, error in errors.items() if error is not None}


@pytest.fixture
def report(tmp_path):
    """Write every report for some runs. The JUnit file is checked each time."""

    def write(*runs, **options):
        summary = write_reports(runs, tmp_path, **options)
        terminal = StringIO()
        print_summary(summary, tmp_path, terminal)
        counts = assert_valid_junit(tmp_path / "junit.xml")
        return Reports(summary, tmp_path, terminal.getvalue(), counts)

    return write


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Open a page as a file. Any console message or request fails the test."""
    contexts, incidents = [], []

    def open_page(path, fragment="", **options):
        contexts.append(browser.new_context(**options))
        page, address = contexts[-1].new_page(), path.as_uri()
        page.on("console", lambda message: incidents.append(message.text))
        page.on("pageerror", incidents.append)
        page.on("dialog", incidents.append)
        page.on("request", lambda sent: sent.url == address or incidents.append(sent.url))
        page.goto(address + fragment)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert incidents == []


@pytest.fixture
def show(report, visit):
    def open_report(*runs, **options):
        page = visit(report(*runs).out / "report.html", **options)
        wait_until_ready(page)
        return page

    return open_report


@pytest.fixture(scope="session")
def sample_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    write_reports([sample_run()], folder)
    return folder / "report.html"


@pytest.fixture
def sample(sample_page, visit):
    def open_sample(fragment="", **options):
        wait_until_ready(page := visit(sample_page, fragment, **options))
        return page

    return open_sample

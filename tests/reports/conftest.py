from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from xml.etree import ElementTree

import pytest

from planrunner.reports.analysis.summary import Summary
from planrunner.reports.terminal import print_summary
from planrunner.reports.write import write_reports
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

"""GoogleTest."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from planrunner.steps.suites.framework import Framework, Listing, Verdict

_SHARDING = ("GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX")
_NEVER_STARTED = ("1969-", "1970-")
"""How the timestamp of a test that never started begins."""


class GoogleTest(Framework):
    title = "GoogleTest"

    def __init__(
        self, path: str, cwd: str | None, args: Sequence[str], env: Mapping[str, str]
    ) -> None:
        super().__init__(path, cwd, args, {n: v for n, v in env.items() if n not in _SHARDING})

    def list_tests(self, pattern: str) -> Listing:
        flags = ("--gtest_list_tests", f"--gtest_filter={pattern or '*'}")
        start = (str(self.path), *self.args, *flags)
        listing = self.ask_for_xml(*start, output_flag="--gtest_output=xml:")
        return Listing([name for name, _ in _tests_in(listing)], [self.path])

    def command(self, test: str, report: Path) -> list[str]:
        # A filter has no escapes, so each special character becomes a one-character wildcard.
        only = f"--gtest_filter={re.sub('[-:*]', '?', test)}"
        return [str(self.path), *self.args, only, f"--gtest_output=xml:{report}"]

    def verdict(self, test: str, report: Element, printed: str) -> Verdict | None:
        tests = dict(_tests_in(report))
        if (run := tests.get(test)) is None:
            return None
        # Newer releases report a failure in a suite's set-up or tear-down as a nameless test.
        nameless = [each for each in tests.values() if not each.get("name")]
        if failures := [failure for each in (run, *nameless) for failure in each.iter("failure")]:
            return Verdict([(each.text or "failed").replace("\n", ": ", 1) for each in failures])
        if run.get("status") == "notrun":
            return Verdict(skip_reason="the test is disabled")
        if run.get("result") == "skipped":
            return Verdict(skip_reason=run.findtext("skipped", "").partition("\n")[2])
        if run.get("timestamp", "").startswith(_NEVER_STARTED):
            # Older releases report it as passed.
            return Verdict(skip_reason="the program's global set-up skipped every test")
        return Verdict()


def _tests_in(report: Element) -> list[tuple[str, Element]]:
    return [
        (f"{suite.get('name')}.{test.get('name')}", test)
        for suite in report.iter("testsuite")
        for test in suite.iter("testcase")
    ]

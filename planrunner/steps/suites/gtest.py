"""GoogleTest."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from planrunner.steps.suites.framework import Framework, Listing, Verdict

_SHARDING = ("GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX")
_NEVER_STARTED = ("1969-", "1970-")
"""How the timestamp of a test that never started begins."""
_OPERAND = r"\n  (\S.*)(?:\n    Which is: (.*))?"
_UNEQUAL = re.compile(f"Expected equality of these values:{_OPERAND}{_OPERAND}")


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
            return Verdict([_message(each.text or "failed") for each in failures])
        if run.get("status") == "notrun":
            return Verdict(skip_reason="the test is disabled")
        if run.get("result") == "skipped":
            return Verdict(skip_reason=run.findtext("skipped", "").partition("\n")[2])
        if run.get("timestamp", "").startswith(_NEVER_STARTED):
            # Older releases report it as passed.
            return Verdict(skip_reason="the program's global set-up skipped every test")
        return Verdict()


def _message(failure: str) -> str:
    """Bring the place and the values to the first line, which is all that a summary shows."""

    def on_one_line(match: re.Match[str]) -> str:
        left, right = (match[n] + (f" ({match[n + 1]})" if match[n + 1] else "") for n in (1, 3))
        return f"Expected equality of {left} and {right}"

    return _UNEQUAL.sub(on_one_line, failure.replace("\n", ": ", 1), count=1)


def _tests_in(report: Element) -> list[tuple[str, Element]]:
    return [
        (f"{suite.get('name')}.{test.get('name')}", test)
        for suite in report.iter("testsuite")
        for test in suite.iter("testcase")
    ]

"""CTest, from CMake 3.21. It runs each test itself, so that fixtures and properties hold."""

import json
import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from planrunner.core import limits
from planrunner.core.errors import PlanMistake
from planrunner.steps.suites.framework import Framework, Listing, Verdict

_QUOTED_CHARACTERS = 1_000
_WHOLE_OUTPUT = ("--test-output-size-passed", str(limits.EXEC_OUTPUT_BYTES // 2))


class CTest(Framework):
    title = "CTest"

    def _ctest(self, pattern: str) -> list[str]:
        return [
            "ctest",
            "--test-dir",
            str(self.path),
            *self.args,
            *(["-R", pattern] * bool(pattern)),
        ]

    def list_tests(self, pattern: str) -> Listing:
        if not self.path.is_dir():
            raise PlanMistake(f"for ctest, path is the build folder, and {self.name} is a file")
        answer = self.ask(*self._ctest(pattern), "--show-only=json-v1")
        try:
            tests = json.loads(answer.stdout)["tests"]
        except (ValueError, KeyError):
            raise self.gave_no_list(answer) from None
        definitions = [
            (test["name"], test.get("command"), test.get("properties")) for test in tests
        ]
        files = [file for test in tests for file in self._files_named_by(test)]
        return Listing([test["name"] for test in tests], files, json.dumps(definitions))

    def _files_named_by(self, test: dict[str, Any]) -> list[Path]:
        properties = {each["name"]: each["value"] for each in test.get("properties", ())}
        folder = self.path / properties.get("WORKING_DIRECTORY", "")
        return [folder / word.rpartition("=")[2] for word in test.get("command", ())]

    def command(self, test: str, report: Path) -> list[str]:
        only = "^" + re.sub(r"([][\\^$.|()?*+])", r"\\\1", test) + "$"
        # Verbose, so that a test which hangs has shown what it printed.
        return [*self._ctest(only), "--verbose", *_WHOLE_OUTPUT, "--output-junit", str(report)]

    def verdict(self, test: str, report: Element, printed: str) -> Verdict | None:
        """The test's verdict. If tests in several folders share its name, the worst one counts."""
        runs = [run for run in report.iter("testcase") if run.get("name") == test]
        verdicts = [_verdict(run, printed) for run in runs]
        return max(verdicts, key=_gravity, default=None)


def _gravity(verdict: Verdict) -> tuple[bool, ...]:
    return bool(verdict.crash), bool(verdict.failures), verdict.skip_reason is not None


def _verdict(run: Element, printed: str) -> Verdict:
    status, output = run.get("status"), run.findtext("system-out", "").strip()
    end = output[-_QUOTED_CHARACTERS:]
    if status == "run":
        return Verdict(output=output)
    if status == "disabled":
        return Verdict(skip_reason="the test is disabled")
    if status == "notrun":
        # The report also calls a test skipped if it was not built, or if its fixture failed.
        if not any(each.get("message", "").startswith("SKIP_") for each in run.iter("skipped")):
            raise PlanMistake(f"ctest could not run the test: {end}")
        return Verdict(skip_reason=end.rpartition("\n")[2])
    name = re.escape(run.get("name", ""))
    found = re.search(rf"Test +#\d+: {name} \.*\*\*\*(.+?) +[\d.]+ sec$", printed, re.MULTILINE)
    how = found[1] if found else "Failed"
    if how.startswith("Timeout"):
        return Verdict(crash=f"timed out after the time that CTest allows it\n{end}".strip())
    if not how.startswith("Failed"):
        return Verdict(crash=f"the test program crashed: {how}\n{end}".strip())
    return Verdict([f"the test failed{how.removeprefix('Failed')}\n{end}".strip()])

"""Catch2, versions 2 and 3."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from planrunner.steps.suites.framework import Framework, Listing, Verdict

_VERSION = re.compile(r"^framework: +Catch.*\nversion: +(\d+)", re.MULTILINE)
_NAME_AND_PLACE = re.compile(r"^(.+)\t@.+[:(]\d+\)?$", re.MULTILINE)
_ALL_SKIPPED = 4
"""Version 3's exit status when every test was skipped."""
_WORDING = {"Failure": "failed", "Exception": "threw", "FatalErrorCondition": "crashed here"}


class Catch2(Framework):
    title = "Catch2"

    def list_tests(self, pattern: str) -> Listing:
        # A GoogleTest program ignores unknown flags, and would run all its tests.
        answer = self.ask(str(self.path), "--libidentify", GTEST_FILTER="-*")
        if not (version := _VERSION.search(answer.stdout)):
            raise self.gave_no_list(answer)
        start = [str(self.path), *self.args, *([pattern] if pattern else [])]
        if int(version[1]) < 3:
            return Listing(self._names_in_version_2(start), [self.path])
        listing = self.ask_for_xml(*start, "--list-tests", "-r", "xml", output_flag="--out=")
        return Listing([name.text or "" for name in listing.iter("Name")], [self.path])

    def _names_in_version_2(self, start: list[str]) -> list[str]:
        """List tests with Catch2 2.

        It lists only to stdout, so names are told from other output by the source location that
        follows each.
        """
        answer = self.ask(*start, "--list-test-names-only", "--verbosity", "high")
        names = _NAME_AND_PLACE.findall(answer.stdout)
        # It exits with the number of tests, which most releases cap.
        if answer.exit_code not in (len(names), min(len(names), 255), len(names) % 256):
            raise self.gave_no_list(answer)
        return [name[1:-1] if re.fullmatch('"#.*"', name) else name for name in names]

    def command(self, test: str, report: Path) -> list[str]:
        return [str(self.path), *self.args, self._only(test), "-r", "xml", f"--out={report}"]

    def _only(self, test: str) -> str:
        """A test spec that selects only this test.

        A star at either end of a name cannot be escaped, so the other tests that it matches are
        excluded.
        """
        spec = _spec(test)
        if not (spec.startswith('"*') or spec.endswith('*"')):
            return spec
        others = (name for name in self.list_tests(spec).names if not _would_match(name, test))
        return " ~".join([spec, *map(_spec, others)])

    def verdict(self, test: str, report: Element, printed: str) -> Verdict | None:
        runs = [run for run in report.iter("TestCase") if run.get("name") == test.strip()]
        results = [result for run in runs for result in run.findall("OverallResult")]
        if not results:
            return None
        output = "\n".join(_text(stream) for result in results for stream in result)
        if any(result.get("success") != "true" for result in results):
            failures = [failure for run in runs for failure in _failures(run, ())]
            place = f"{runs[0].get('filename')}:{runs[0].get('line')}"
            return Verdict(failures or [f"{place}: failed, with no false assertion"], output=output)
        skips = [_text(skip) for run in runs for skip in run.iter("Skip")]
        if not skips:
            return Verdict(output=output)
        return Verdict(skip_reason=skips[0], output=output, exit_code=_ALL_SKIPPED)


def _spec(name: str) -> str:
    """Quote a name as a test spec. A leading `exclude:` is an operator even in quotes."""
    return '"' + re.sub(r'([\\",])', r"\\\1", re.sub("^e(?=xclude:)", "*", name)) + '"'


def _would_match(pattern: str, name: str) -> bool:
    middle = re.escape(pattern.removeprefix("*").removesuffix("*"))
    whole = ".*" * pattern.startswith("*") + middle + ".*" * pattern.endswith("*")
    return bool(re.fullmatch(whole, name, re.IGNORECASE))


def _text(element: Element | None) -> str:
    return "" if element is None else (element.text or "").strip()


def _failures(parent: Element, sections: tuple[str, ...]) -> Iterator[str]:
    notes: list[str] = []
    for each in parent:
        if each.tag == "Section":
            yield from _failures(each, (*sections, each.get("name", "")))
        elif each.tag == "Info":
            notes.append(_text(each))
        elif each.tag in _WORDING or (each.get("success") == "false" and each.tag == "Expression"):
            context = [f"in {' / '.join(sections)}"] if sections else []
            place = f"{each.get('filename')}:{each.get('line')}"
            yield "; ".join([f"{place}: {_describe(each)}", *context, *notes])
            notes = []
        elif each.tag == "Expression":
            notes = []


def _describe(failure: Element) -> str:
    if failure.tag in _WORDING:
        return ": ".join(filter(None, (_WORDING[failure.tag], _text(failure))))
    written, values = _text(failure.find("Original")), _text(failure.find("Expanded"))
    assertion = f"{failure.get('type', '')}({written})"
    if causes := [_describe(cause) for cause in failure if cause.tag in _WORDING]:
        return f"{assertion} {causes[0]}"
    return f"{assertion} failed" + (f", with {values}" if values != written else "")

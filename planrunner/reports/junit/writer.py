"""junit.xml, streamed: a flat suite for each host, within the 30 MB that GitLab takes.

junit-xml builds the cases, a chunk at a time, because its whole-document path needs hundreds of
megabytes. Its suite attributes and times break the JUnit schema, so those are written here.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import BinaryIO
from xml.etree.ElementTree import Element, SubElement, tostring

from junit_xml import TestCase, TestSuite

from planrunner.core.records import CaseRecord, Status
from planrunner.core.text import one_line
from planrunner.reports.analysis.expectations import ExpectationResults
from planrunner.reports.analysis.facts import outline, system_facts
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.realism import mark, warning
from planrunner.reports.analysis.tally import ERROR, FAILED, SKIPPED, XFAILED, Tally, outcome_of
from planrunner.reports.junit.folding import Folds
from planrunner.reports.junit.text import CaseFormatter, CaseText, of_many

_MOST_CASES, _ROOM = 100_000, 29_000_000
"""A run of up to this many cases has an entry for each, within this many bytes."""
_MOST_NOTABLE, _ROOM_FOR_NOTABLE = 30_000, 16_000_000
"""A larger one has entries for its failures and flaky cases. The rest share a few."""
_ROOM_FOR_FOLDS = 8_000_000
_SHORTEST_FOLD = 60
_CASES_PER_SUITE = 8
"""A suite's properties take about as much room as this many cases."""
_SLACK = 200_000
_CHUNK = 100
_MOST_UNMATCHED = 50
_ROOM_FOR_COUNTS = 120
_FACTS = ("Backend", "Kernel", "ROCm", "Runtime", "Driver")


class JUnitWriter:
    """Writes junit.xml. Call `add` and then `conclude` inside `suite`, inside `document`."""

    def __init__(self, file: BinaryIO, hosts: Sequence[Host]) -> None:
        self._file = file
        self._hosts = hosts
        cases = sum(run.header.planned for host in hosts for run in host.runs)
        self._is_large = cases + _CASES_PER_SUITE * (len(hosts) - 1) > _MOST_CASES
        self._room = _ROOM_FOR_NOTABLE if self._is_large else _ROOM
        self._formatter = CaseFormatter(_MOST_NOTABLE if self._is_large else cases, self._room)
        self._is_full = False
        self._folds = Folds(sum(len(host.outlines) for host in hosts))
        self._chunk: list[tuple[TestCase, CaseRecord, CaseText]] = []
        self._open: list[_Totals] = []

    @contextmanager
    def document(self) -> Iterator[None]:
        self._file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
        with self._counted(Element("testsuites", name="planrunner" + mark(self._hosts))):
            yield

    @contextmanager
    def suite(self, host: Host) -> Iterator[None]:
        name = one_line(host.name)
        element = Element("testsuite", name=name + mark([host]), hostname=name)
        if host.header and host.header.started:
            element.set("timestamp", one_line(host.header.started))
        with self._counted(element):
            self._write_children(TestSuite(name, properties=_properties(host)).build_xml_doc())
            yield

    def add(self, case: CaseRecord, host: Host) -> None:
        is_notable = case.status.is_bad or case.attempts
        if (self._is_full or (self._is_large and not is_notable)) and not host.is_gap(case):
            self._folds.add(case)
        else:
            self._append(case, host)

    def conclude(self, host: Host, finding: str) -> None:
        """What can only be written once the host's cases have all been read."""
        folds = list(self._folds.take())
        for fold in folds:
            share = _ROOM_FOR_FOLDS // (2 * len(self._hosts) * len(folds))
            self._append(fold, host, of_many(fold, max(share, _SHORTEST_FOLD)))
        for kind, gap in host.gaps.items():
            if not gap.is_error:
                self._append(gap.as_case(kind), host)
        self._flush()
        if finding:
            suite = Element("testsuite")
            SubElement(suite, "system-out").text = finding
            self._write_children(suite)

    def _append(self, case: CaseRecord, host: Host, case_text: CaseText | None = None) -> None:
        name = one_line(f"{host.name}: {case.name}" if len(self._hosts) > 1 else case.name)
        classname = _classname(case.test)
        case_text = case_text or self._formatter.tell(case, host, name + classname)
        entry = TestCase(name, classname, stdout=case_text.output)
        if case.status is Status.FAILED:
            entry.add_failure_info(case_text.message, case_text.body)
        elif case.status is Status.ERROR:
            entry.add_error_info(case_text.message, case_text.body)
        elif case.status is not Status.PASSED:
            entry.add_skipped_info(case_text.message, case_text.body)
        self._chunk.append((entry, case, case_text))
        if len(self._chunk) == _CHUNK:
            self._flush()

    def _flush(self) -> None:
        suite = TestSuite("", [entry for entry, _, _ in self._chunk]).build_xml_doc()
        for element, (_, case, case_text) in zip(suite, self._chunk, strict=True):
            element.set("time", f"{case.duration_s:.3f}")
            element.tail = "\n"
            if case_text.attempts:
                _add_attempts(element, case, case_text)
        tally = Tally.of(bytes(outcome_of(case) for _, case, _ in self._chunk))
        seconds = sum(case.duration_s for _, case, _ in self._chunk)
        for totals in self._open:
            totals.tally.update(tally)
            totals.seconds += seconds
        self._chunk.clear()
        self._write_children(suite)
        self._is_full = self._file.tell() > self._room + _SLACK

    def _write_children(self, suite: Element) -> None:
        if len(suite):
            suite.attrib.clear()
            text = tostring(suite, encoding="unicode")
            self._file.write(text.removeprefix("<testsuite>").removesuffix("</testsuite>").encode())

    @contextmanager
    def _counted(self, element: Element) -> Iterator[None]:
        """Write an element, leaving blanks in its start tag for the counts known at its end."""
        self._file.write(tostring(element, encoding="unicode").removesuffix("/>").encode())
        blanks = self._file.tell()
        self._file.write(b" " * _ROOM_FOR_COUNTS + b">\n")
        self._open.append(_Totals())
        yield
        self._file.write(f"</{element.tag}>\n".encode())
        end = self._file.tell()
        self._file.seek(blanks)
        self._file.write(self._open.pop().attributes(element.tag).encode())
        self._file.seek(end)


class _Totals:
    def __init__(self) -> None:
        self.tally = Tally()
        self.seconds = 0.0

    def attributes(self, tag: str) -> str:
        tally = self.tally
        text = f'tests="{tally.total()}" failures="{tally[FAILED]}" errors="{tally[ERROR]}"'
        if tag == "testsuite":  # The schema forbids it on the root.
            text += f' skipped="{tally[SKIPPED] + tally[XFAILED]}"'
        return f'{text} time="{self.seconds:.3f}"'


@cache
def _classname(test: str) -> str:
    """A test's id as `plan.test`, so that Jenkins shows a plan as a package of classes."""
    return one_line(test).replace(".", "_").replace("/", ".", 1)


def _properties(host: Host) -> dict[str, str]:
    if not (header := host.header):
        return {}
    properties = {
        "run_id": ", ".join(run.header.run_id for run in host.runs),
        "simulated": str(host.simulated).lower(),
        "machine": outline(header.machine),
    }
    if header.simulated:
        properties["warning"] = warning(header)
    if host.selection or host.left_out != 0:
        properties["selection"] = host.selection or "none"
        properties["left_out"] = "unknown" if host.left_out is None else str(host.left_out)
    if shards := [run.header.shard for run in host.runs if run.header.shard]:
        properties["shards"] = ", ".join("{}/{}".format(*shard) for shard in sorted(shards))
    if seeds := [str(run.header.shuffle) for run in host.runs if run.header.shuffle is not None]:
        properties["shuffle"] = ", ".join(dict.fromkeys(seeds))
    if header.soak_s:
        properties["duration_s"] = f"{header.soak_s:g}"
        # Properties are written before the cases are read.
        soaked_s = min(max((case.at_s for case in run.cases), default=0) for run in host.runs)
        properties["soaked_s"] = f"{soaked_s:g}"
    properties |= _unmatched_expectations(host)
    notes = dict.fromkeys(note for run in host.runs for note in run.header.notes)
    properties |= {f"note.{number}": note for number, note in enumerate(notes, 1)}
    facts = system_facts(header.machine)
    properties |= {name.lower(): facts[name] for name in _FACTS if name in facts}
    libraries = dict.fromkeys(each for run in host.runs for each in run.header.machine.libraries)
    for number, library in enumerate(libraries, 1):
        properties[f"library.{number}.path"] = library.path
        properties[f"library.{number}.sha256"] = library.sha256
    return {name: one_line(value) for name, value in properties.items()}


def _unmatched_expectations(host: Host) -> dict[str, str]:
    """Properties for entries that matched nothing. One that now passes fails its own cases."""
    if not (unmatched := ExpectationResults([host]).unmatched):
        return {}
    return {"expectations.unmatched": str(len(unmatched))} | {
        f"expectations.unmatched.{number}": f"{entry.place}: {entry.case}: {entry.complaint}"
        for number, entry in enumerate(unmatched[:_MOST_UNMATCHED], 1)
    }


def _add_attempts(element: Element, case: CaseRecord, case_text: CaseText) -> None:
    """Earlier tries, as Maven Surefire writes them and Jenkins reads them."""
    prefix = "flaky" if case.flaky else "rerun"
    for attempt, message in zip(case.attempts, case_text.attempts, strict=False):
        kind = "Error" if attempt.status is Status.ERROR else "Failure"
        SubElement(element, prefix + kind, type=kind.lower(), message=message)

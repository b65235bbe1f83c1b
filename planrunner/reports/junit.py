"""junit.xml, streamed: a flat suite for each host, and a case for each record.

junit-xml builds the cases, a chunk at a time, because its whole-document path needs hundreds of
megabytes. Its suite attributes and times break the JUnit schema, so those are written here.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO
from xml.etree import ElementTree

from junit_xml import TestCase, TestSuite

from planrunner.core.records import CaseRecord, Status
from planrunner.core.text import one_line, printable, shorten
from planrunner.reports.explain import Explanation
from planrunner.reports.facts import outline, simulation_warning, system_facts
from planrunner.reports.merge import Host
from planrunner.reports.reserve import Reserve
from planrunner.reports.tally import ERROR, FAILED, SKIPPED, XFAILED, Tally, outcome_of
from planrunner.reports.wording import first_line

# GitLab takes 30 MB. For 100,000 cases that is an even share for each, and a reserve from which
# the first failures get their full story. Larger runs keep the same share.
_SHARE = 250
_LEAST_SHARES = 100_000
_RESERVE = 4_000_000
_MARKUP = 100
"""The bytes of a failed case's tags and attribute names."""
_SHORTEST_MESSAGE = 20
_LONGEST_MESSAGE = 300
_LONGEST_BODY = 16_000
_OUTPUT_LINES = 100
_CHUNK = 500
_ROOM_FOR_COUNTS = 120


class JUnitWriter:
    def __init__(self, file: BinaryIO, hosts: Sequence[Host]) -> None:
        self._file = file
        self._hosts = hosts
        planned = sum(run.header.planned for host in hosts for run in host.runs)
        self._cases_left = planned
        self._room = _SHARE * max(planned, _LEAST_SHARES)
        self._reserve = Reserve(_RESERVE)
        self._chunk: list[tuple[TestCase, CaseRecord, int]] = []
        self._classnames: dict[str, str] = {}
        self._open: list[_Totals] = []

    @contextmanager
    def document(self) -> Iterator[None]:
        self._file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
        simulated = any(host.simulated for host in self._hosts)
        with self._counted("testsuites", {"name": "planrunner" + " (simulated)" * simulated}):
            yield

    @contextmanager
    def suite(self, host: Host) -> Iterator[None]:
        name = one_line(host.name)
        attributes = {"name": name + " (simulated)" * host.simulated, "hostname": name}
        if host.header and host.header.started:
            attributes["timestamp"] = one_line(host.header.started)
        with self._counted("testsuite", attributes):
            self._room -= self._write(TestSuite(name, properties=_properties(host)).build_xml_doc())
            yield
            self._flush()

    def add(self, case: CaseRecord, host: Host) -> None:
        name = one_line(f"{host.name}: {case.name}" if len(self._hosts) > 1 else case.name)
        test = case.test
        if test not in self._classnames:
            # Jenkins makes a package of what precedes the dot: a package a plan, a class a test.
            self._classnames[test] = one_line(test).replace(".", "_").replace("/", ".", 1)
        entry = TestCase(name, self._classnames[test])
        used = len(name) + len(test) + _MARKUP // 2
        room = 0
        if case.status is not Status.PASSED or case.output or case.metrics or case.attempts:
            used = _size(name) + _size(test) + _MARKUP
            room = self._room // max(self._cases_left, 1) - used
            spent, room = self._describe(entry, Explanation(case, host), room)
            used += spent
        self._room -= used
        self._cases_left -= 1
        self._chunk.append((entry, case, room))
        if len(self._chunk) == _CHUNK:
            self._flush()

    def _describe(self, entry: TestCase, about: Explanation, room: int) -> tuple[int, int]:
        """Say as much as fits. Give the bytes to charge, and the room for each earlier try."""
        case = about.case
        kind = (about.host.name, case.test, case.status)
        favoured = case.status is not Status.PASSED or case.flaky
        message = (
            "" if case.status is Status.PASSED else shorten(_headline(about), _LONGEST_MESSAGE)
        )
        retries = len(case.attempts) * (_MARKUP + _LONGEST_MESSAGE)
        reserved = favoured and self._reserve.is_open_to(kind)
        body = _body(about) if reserved or room > _size(message) + retries else ""
        output = "\n".join(about.output_tail(_OUTPUT_LINES)) if body or reserved else ""
        size = _size(message) + _size(body) + _size(output) + retries + _MARKUP // 2
        if size <= room or reserved:
            _fill(entry, case.status, message, body, output)
            if size > room:
                self._reserve.spend(kind, size - max(room, 0))
            return min(size, max(room, 0)), _LONGEST_MESSAGE
        room -= _MARKUP // 2 * case.flaky
        message = _clip(message or "\n".join(about.metrics()), max(room, _SHORTEST_MESSAGE))
        _fill(entry, case.status, message, message if case.status is Status.PASSED else "", "")
        return _size(message) + _MARKUP // 2 * case.flaky, 0

    def _flush(self) -> None:
        suite = TestSuite("", [entry for entry, _, _ in self._chunk]).build_xml_doc()
        for element, (_, case, room) in zip(suite, self._chunk, strict=True):
            element.set("time", f"{case.duration_s:.3f}")
            element.tail = "\n"
            if case.attempts:
                _add_attempts(element, case, room)
        outcomes = Tally.of(bytes(outcome_of(case) for _, case, _ in self._chunk))
        seconds = sum(case.duration_s for _, case, _ in self._chunk)
        for totals in self._open:
            totals.tally.update(outcomes)
            totals.seconds += seconds
        self._chunk.clear()
        self._write(suite)

    def _write(self, suite: ElementTree.Element) -> int:
        """Write the element's children only."""
        suite.attrib.clear()
        text = ElementTree.tostring(suite, encoding="unicode", short_empty_elements=True)
        inner = text[len("<testsuite>") : -len("</testsuite>")] if len(suite) else ""
        return self._file.write(inner.encode())

    @contextmanager
    def _counted(self, tag: str, attributes: dict[str, str]) -> Iterator[None]:
        """Counts belong in the start tag and are known at the end, so leave blanks for them."""
        start = ElementTree.tostring(ElementTree.Element(tag, attributes), encoding="unicode")
        self._file.write(start.removesuffix("/>").encode())
        blanks = self._file.tell()
        self._file.write(b" " * _ROOM_FOR_COUNTS + b">\n")
        self._open.append(_Totals())
        yield
        self._file.write(f"</{tag}>\n".encode())
        end = self._file.tell()
        self._file.seek(blanks)
        self._file.write(self._open.pop().attributes(with_skipped=tag == "testsuite").encode())
        self._file.seek(end)


class _Totals:
    def __init__(self) -> None:
        self.tally = Tally()
        self.seconds = 0.0

    def attributes(self, with_skipped: bool) -> str:
        tally = self.tally
        text = f'tests="{tally.total()}" failures="{tally[FAILED]}" errors="{tally[ERROR]}"'
        if with_skipped:  # The schema forbids it on the root.
            text += f' skipped="{tally[SKIPPED] + tally[XFAILED]}"'
        return f'{text} time="{self.seconds:.3f}"'


def _properties(host: Host) -> dict[str, str]:
    if not (header := host.header):
        return {}
    properties = {
        "run_id": ", ".join(run.header.run_id for run in host.runs),
        "simulated": str(host.simulated).lower(),
        "machine": outline(header.machine),
    }
    if header.simulated:
        properties["warning"] = simulation_warning(header)
    facts = system_facts(header.machine)
    properties |= {
        n.lower(): facts[n] for n in ("Backend", "Kernel", "Runtime", "Driver") if n in facts
    }
    return {name: one_line(value) for name, value in properties.items()}


def _headline(about: Explanation) -> str:
    prefix = "expected failure: " if about.case.status is Status.XFAILED else ""
    return prefix + first_line(about.message)


def _body(about: Explanation) -> str:
    """GitLab shows only the body and Azure only the message, so the reason is in both."""
    case = about.case
    if case.status is Status.PASSED:
        flaky = [f"flaky: passed on try {len(case.attempts) + 1}"] if case.flaky else []
        return "\n".join(flaky + about.metrics())
    lines = [shorten(about.message, _LONGEST_BODY)]
    if case.status is not Status.SKIPPED:
        lines += [f"{name}: {text}" for name, text in about.fields()]
        lines += [f"rerun: {about.rerun}"] if about.rerun else []
        lines += ["This run was simulated."] if about.host.simulated else []
    return "\n".join(lines)


def _fill(entry: TestCase, status: Status, message: str, body: str, output: str) -> None:
    if status is Status.PASSED:
        output = f"{body}\n{output}".strip("\n")
    elif status is Status.FAILED:
        entry.add_failure_info(message, body)
    elif status is Status.ERROR:
        entry.add_error_info(message, body)
    else:
        entry.add_skipped_info(message, body)
    entry.stdout = output


def _add_attempts(element: ElementTree.Element, case: CaseRecord, room: int) -> None:
    """Earlier tries, as Maven Surefire writes them. With no room, just the mark of flakiness."""
    prefix = "flaky" if case.flaky else "rerun"
    for attempt in case.attempts if room else case.attempts[: case.flaky]:
        kind = "Error" if attempt.status is Status.ERROR else "Failure"
        child = ElementTree.SubElement(element, prefix + kind, type=kind.lower())
        if room:
            child.set("message", _clip(printable(first_line(attempt.message)), room))


def _size(text: str) -> int:
    """An upper bound on the bytes that the text takes once escaped."""
    return len(text.encode(errors="replace")) + 5 * sum(map(text.count, '&<>"\t'))


def _clip(text: str, room: int) -> str:
    while (size := _size(text)) > room:
        text = shorten(text, max(min(len(text) * room // size, len(text) - 1), 3))
    return text

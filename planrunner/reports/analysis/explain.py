"""What there is to say about one case, for the terminal, JUnit and the page alike."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from planrunner.core.records import (
    NEVER_RETURNED,
    SUCCESS,
    CaseRecord,
    Cause,
    StepOutline,
    TestOutline,
    TracedCall,
)
from planrunner.core.text import count, one_line, printable, shorten
from planrunner.reports.analysis.gpus import gpus_in, whereabouts
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.realism import Realism, aside
from planrunner.reports.analysis.trends import describe_slope
from planrunner.reports.wording import figure, first_line, listing

_MOST_THREAD_GROUPS = 16
_WIDEST_VALUE = 1000


def call_text(call: TracedCall) -> str:
    arguments = ", ".join(f"{name}={value}" for name, value in call.arguments.items())
    ending = call.status if call.status == NEVER_RETURNED else f"-> {call.result or call.status}"
    return one_line(f"{call.call}({shorten(arguments, _WIDEST_VALUE)}) {ending}")


def _most_telling(case: CaseRecord, most: int) -> list[TracedCall]:
    """Choose calls to show: those that never returned, the failing thread's, then the newest.

    A clean-up that went well comes last.
    """
    blamed = case.failure.thread if case.failure else None

    def rank(place: int) -> tuple[bool, bool, bool, int]:
        call = case.trace[place]
        return (
            call.status == NEVER_RETURNED and call.call != "barrier",
            call.thread == blamed,
            call.thread != "runner" or call.status != SUCCESS,
            place,
        )

    chosen = sorted(range(len(case.trace)), key=rank)[-most:]
    return [case.trace[place] for place in sorted(chosen)]


class Explanation(NamedTuple):
    case: CaseRecord
    host: Host

    @property
    def outline(self) -> TestOutline | None:
        return self.host.outlines.get(self.case.test)

    @property
    def message(self) -> str:
        """The case's message. It is never empty, since JUnit takes that for a pass."""
        return printable(self.case.message).strip() or f"{self.case.status.value}, with no message"

    @property
    def gpus(self) -> str:
        """The addresses and serials of the case's GPUs, where they are known."""
        return one_line(whereabouts(gpus_in(self.case, self.host)))

    @property
    def rerun(self) -> str:
        header = self.host.header
        if not header or not header.rerun:
            return ""
        return one_line(header.rerun_command(self.case.id if self.outline else None))

    @property
    def export(self) -> str:
        header = self.host.header
        if not (header and header.export and self.outline and self.outline.is_exportable):
            return ""
        if self.case.cause is Cause.MISTAKE:  # `export` would refuse it.
            return ""
        return one_line(header.export_command(self.case.id))

    def fields(self) -> list[tuple[str, str]]:
        """Captioned lines, each of them safe to print."""
        fields: list[tuple[str, str | None]] = [("on", self.gpus)]
        if failure := self.case.failure:
            fields += [("expected", failure.expected), ("found", failure.actual)]
        fields.append(("at", self._place()))
        fields += [("threads", line) for line in self._threads()]
        fields += [
            (f"try {number}", f"{attempt.status.value}: {first_line(attempt.message)}")
            for number, attempt in enumerate(self.case.attempts, 1)
        ]
        fields += [("metric", line) for line in self.metrics()]
        return [(name, shorten(one_line(text), _WIDEST_VALUE)) for name, text in fields if text]

    def metrics(self) -> list[str]:
        mark = aside(Realism.of_host(self.host).figure_remark)
        return [
            one_line(f"{name} = {figure(m.value, m.unit, apart_from=(m.min, m.max))}{slope}{mark}")
            for name, m in self.case.metrics.items()
            for slope in [f"; {describe_slope(m)}" if m.series else ""]
        ]

    def trace(self, most: int | None = None) -> list[str]:
        """The last calls, in columns. Those that the plan does not name are indented."""
        calls = self.case.trace if most is None else _most_telling(self.case, most)
        rows = [
            (
                one_line(c.thread),
                f"line {c.line}" if c.line else "",
                "  " * c.by_runner + call_text(c),
            )
            for c in calls
        ]
        widths = [max((len(row[column]) for row in rows), default=0) for column in (0, 1)]
        return [f"{who:<{widths[0]}}  {line:<{widths[1]}}  {call}" for who, line, call in rows]

    def output_tail(self, lines: int, width: int = 400) -> list[str]:
        every = self.case.output.replace("\r\n", "\n").rstrip().split("\n")
        tail = [shorten(printable(line[: width + 1]), width) for line in every[-lines:]]
        if len(every) > lines:
            return [f"({count(len(every) - lines, 'earlier line')} in the journal)", *tail]
        return tail if any(tail) else []

    def _step(self, index: int | None) -> StepOutline | None:
        steps = self.outline.steps if self.outline else []
        return steps[index] if index is not None and 0 <= index < len(steps) else None

    def _place(self) -> str | None:
        outline, failure = self.outline, self.case.failure
        if not outline:
            return None
        if not failure:
            return f"{outline.file}:{outline.line}"
        step = self._step(failure.step)
        file = step.file if step and step.file else outline.file
        place = f"{file}:{failure.line or (step or outline).line}"
        if step:
            place += f" {step.name}" + (f" ({step.label})" if step.label else "")
        return place + (f", in {failure.thread}" if self._several_threads() else "")

    def _several_threads(self) -> bool:
        failure = self.case.failure
        return bool(failure and failure.thread) and len(self.case.threads) > 1

    def _threads(self) -> list[str]:
        """Where every thread was, if the case was cut short. Those at one step share a line."""
        if not any(thread.state == "running" for thread in self.case.threads):
            return []
        groups: defaultdict[tuple[str, int | None], list[str]] = defaultdict(list)
        for thread in self.case.threads:
            groups[thread.state, thread.step].append(thread.name)
        lines = []
        for (state, index), names in groups.items():
            step = self._step(index)
            where = f" at {step.place}, {step.name}" if step else ""
            lines.append(f"{listing(names)}: {state}{where}")
        if len(lines) > _MOST_THREAD_GROUPS:
            lines[_MOST_THREAD_GROUPS:] = ["and others, in the journal"]
        return lines

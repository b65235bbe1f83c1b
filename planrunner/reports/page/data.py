"""The data that the page's scripts read.

Columns and notes are deflated one by one, so that the page unpacks only what it shows.
"""

from __future__ import annotations

import json
import sys
import zlib
from array import array
from binascii import b2a_base64
from collections.abc import Hashable

from planrunner.core.records import CaseRecord, Json, Status, StepOutline
from planrunner.core.text import one_line, printable, shorten
from planrunner.reports.analysis.explain import call_text
from planrunner.reports.analysis.gpus import gpu_axes, gpus_of
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.realism import Realism
from planrunner.reports.analysis.results import Series, TestResults
from planrunner.reports.analysis.summary import Summary
from planrunner.reports.analysis.tally import OUTCOMES
from planrunner.reports.size_budget import Reserve
from planrunner.reports.wording import first_line

_NOTES_PER_BLOCK = 128
_ROOM_FOR_FAILURES = 16_000_000
_ROOM_FOR_OTHERS = 4_000_000
_ROOM_FOR_SERIES = 4_000_000
_LONGEST_TEXT = 20_000
_LONGEST_BRIEF = 160


class Notes:
    """What the columns cannot hold: messages, threads, calls, pages and output."""

    def __init__(self) -> None:
        self._blocks: list[str] = []
        self._pending: list[str] = []
        self._count = 0
        self._failures = Reserve(_ROOM_FOR_FAILURES)
        self._others = Reserve(_ROOM_FOR_OTHERS)
        self._series = Reserve(_ROOM_FOR_SERIES)

    def add(self, case: CaseRecord, host: int) -> int:
        """Store a case's note, and return its number, or 0 if the columns hold everything."""
        plain = case.status is Status.PASSED and not (case.output or case.attempts or case.message)
        series = self._series_of(case, (host, case.test, case.status)) if case.metrics else {}
        if plain and not series and (case.params or "[" not in case.id):
            return 0
        if len(self._pending) == _NOTES_PER_BLOCK:
            self._close_block()
        note = self._encode(case, (host, case.test))
        self._pending.append(json.dumps(json.loads(note) | series) if series else note)
        self._count += 1
        return self._count

    def blocks(self) -> list[str]:
        if self._pending:
            self._close_block()
        return self._blocks

    def _series_of(self, case: CaseRecord, kind: Hashable) -> Json:
        """A case's series. They have their own size budget, so that they crowd out no message."""
        series = {name: metric.to_json() for name, metric in case.metrics.items() if metric.series}
        if not (series and self._series.is_open_to(kind)):
            return {}
        self._series.spend(kind, len(json.dumps(series)))
        return {"series": as_text({one_line(name): each for name, each in series.items()})}

    def _encode(self, case: CaseRecord, kind: Hashable) -> str:
        reserve = self._failures if case.status.is_bad or case.attempts else self._others
        note: Json = {} if case.params else {"id": case.id}
        if not reserve.is_open_to(kind):
            note["message"] = shorten(first_line(case.message), _LONGEST_BRIEF)
            note["cut"] = bool(note["message"] != case.message or case.output or case.failure)
            return json.dumps(as_text(note))
        record = case.to_json()
        keys = ("message", "failure", "threads", "steps_run", "output", "attempts", "cause")
        if case.trace:
            note["trace"] = [
                [c.thread, c.line, call_text(c), c.status, c.by_runner] for c in case.trace
            ]
        text = json.dumps(as_text(note | {key: record[key] for key in keys if key in record}))
        reserve.spend(kind, len(text))
        return text

    def _close_block(self) -> None:
        self._blocks.append(_pack(f"[{','.join(self._pending)}]".encode()))
        self._pending.clear()


def page_data(summary: Summary, notes: Notes) -> Json:
    order = [host.index for host in summary.fleet.standings] if summary.fleet else [0]
    return {
        "outcomes": OUTCOMES,
        "hosts": [_host(host) for host in summary.hosts],
        "hostOrder": order,
        "tests": [_test(test, summary.unfinished[test.id]) for test in summary.tests.values()],
        "trends": _trends(summary),
        "notesPerBlock": _NOTES_PER_BLOCK,
        "notes": notes.blocks(),
    }


def as_text(value: object) -> object:
    """The same data, with every string printable and of bounded length."""
    if isinstance(value, str):
        if len(value) > _LONGEST_TEXT:
            half = _LONGEST_TEXT // 2
            value = f"{value[:half]}\n[the middle is in the journal]\n{value[-half:]}"
        return printable(value.replace("\r\n", "\n"))
    if isinstance(value, dict):
        return {key: as_text(item) for key, item in value.items()}
    return [as_text(item) for item in value] if isinstance(value, list | tuple) else value


def _host(host: Host) -> Json:
    header, realism = host.header, Realism.of_host(host)
    return {
        "name": one_line(host.name),
        "realism": realism.value,
        "remark": realism.remark,
        "figureRemark": realism.figure_remark,
        "judged": realism.has_judged_figures,
        "rerun": one_line(header.rerun_command()) if header else "",
        "export": one_line(header.export_command()) if header else "",
        "gpus": [gpu.where and one_line(gpu.named(n)) for n, gpu in enumerate(gpus_of(host))],
        "windows": bool(header and header.machine.os == "windows"),
    }


def _test(test: TestResults, unfinished: list[int]) -> Json:
    outline = test.outline
    return {
        "id": one_line(test.id),
        "file": outline and one_line(outline.file),
        "isExportable": bool(outline and outline.is_exportable),
        "unfinished": unfinished,
        "gpuAxes": as_text(list(gpu_axes(outline))),
        "steps": as_text([_step(step) for step in outline.steps] if outline else []),
        "shapes": as_text(list(test.shape_of)),
        "axes": [
            {
                "name": one_line(name),
                "labels": _pack(one_line(axis.spelled).encode()),
                "codes": _column(axis.codes),
            }
            for name, axis in test.axes.items()
        ],
        "columns": {
            "outcomes": _column(array("B", test.outcomes)),
            "hosts": _column(test.hosts),
            "durations": _column(test.durations),
            "repetitions": _column(test.repetitions),
            "notes": _column(test.notes),
            "shapes": _column(test.shapes),
        },
        "series": [_series(series) for series in test.series.values()],
    }


def _step(step: StepOutline) -> Json:
    label = {"label": step.label} if step.label else {}  # An older journal has no other option.
    return {
        "name": step.name,
        "text": step.arguments,
        "options": step.options or label,
        "line": step.line,
        "depth": step.depth,
        "file": step.file,
    }


def _trends(summary: Summary) -> object:
    numbers = {test: number for number, test in enumerate(summary.tests)}
    trends = [
        {
            "test": numbers[test],
            "name": name,
            "cases": [{"position": each.position, "metric": each.metric.to_json()} for each in own],
        }
        for (test, name), own in summary.trends.items()
    ]
    return as_text(trends)


def _series(series: Series) -> Json:
    return {
        "name": one_line(series.name),
        "unit": one_line(series.unit),
        "better": series.better,
        "columns": {
            "positions": _column(series.positions),
            "values": _column(series.values),
            "lows": _column(series.lows),
            "highs": _column(series.highs),
        },
    }


def _column(values: array[int] | array[float]) -> tuple[str, str]:
    if sys.byteorder == "big":
        values = values[:]
        values.byteswap()
    return values.typecode, _pack(values.tobytes())


def _pack(data: bytes) -> str:
    return b2a_base64(zlib.compress(data, 3), newline=False).decode()

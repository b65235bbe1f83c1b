"""results.jsonl: the one record of a run, from which every report derives."""

from __future__ import annotations

import json
import mmap
import os
import re
import time
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from planrunner.core.errors import InvalidInput, Position, RunnerStopped
from planrunner.core.records import JOURNAL_FORMAT, CaseRecord, Json, Run, RunEnd, RunHeader

JOURNAL_FILE = "results.jsonl"
_SECONDS_BETWEEN_SYNCS = 1.0
_LONGEST_END_LINE = 1 << 16
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError)
_RETRYING = "retrying"
_HEADER = re.compile(rb'\{ ?"type": ?"run", ?"format"')
_encode = json.JSONEncoder(check_circular=False).encode


class Journal:
    """Writes the journal. Each line reaches the system at once, and the disk within a second."""

    def __init__(
        self, path: Path, header: RunHeader, carried: Iterable[tuple[CaseRecord, bool]]
    ) -> None:
        """Start a journal, replacing the earlier one only once the carried records are saved.

        carried: Each record, and whether it is a failure that this run is to try again.
        """
        self._path = path
        draft = path.with_name(f".{path.name}.new")
        try:
            with draft.open("wb") as file:
                file.write(_line(header.to_json()))
                for record, is_due in carried:
                    file.write(_line(record.to_json() | ({"type": _RETRYING} if is_due else {})))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        # Unbuffered, so that a forked worker holds no half-written line.
        self._file = path.open("ab", buffering=0)
        self._synced_at = time.monotonic()
        self._is_dirty = False

    def write(self, record: CaseRecord | RunEnd) -> None:
        data = _line(record.to_json())
        while data:
            data = data[self._file.write(data) :]
        self._is_dirty = True

    def sync_if_due(self) -> None:
        if self._is_dirty and time.monotonic() - self._synced_at >= _SECONDS_BETWEEN_SYNCS:
            os.fsync(self._file.fileno())
            self._synced_at, self._is_dirty = time.monotonic(), False
            self.check_in_place()

    def check_in_place(self) -> None:
        """Stop the run if the journal was deleted or replaced, which writing would not reveal."""
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(self._file.fileno()), self._path.stat()):
                return
        raise RunnerStopped(
            f"{self._path} was deleted or replaced during the run, and its results with it; "
            "choose an --out that nothing else cleans"
        )

    def close(self) -> None:
        with self._file:
            os.fsync(self._file.fileno())


def _line(data: Json) -> bytes:
    return (_encode(data) + "\n").encode()


def read_run(folder_or_file: Path) -> Run:
    """Read a journal that holds one run. It may still be growing."""
    with _reading(folder_or_file) as file:
        return _read(file, 0, None)


def read_runs(folder_or_file: Path) -> list[Run]:
    """Read a journal that may hold several runs, as when joined by `cat`."""
    with _reading(folder_or_file) as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            starts = [match.start() for match in _HEADER.finditer(data, len(BOM_UTF8) + 1)]
        return [_read(file, start or 0, stop) for start, stop in pairwise([0, *starts, None])]


@contextmanager
def _reading(folder_or_file: Path) -> Iterator[BinaryIO]:
    path = folder_or_file / JOURNAL_FILE if folder_or_file.is_dir() else folder_or_file
    where = Position(str(path))
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        message = f"cannot read this journal: {error.strerror}; name a folder that `run` wrote to"
        raise InvalidInput.at(where, message) from None
    except _MALFORMED:
        message = "the first line is damaged, or is not the first line of a planrunner journal"
        if path.suffix != ".jsonl":
            message += "; name the folder that `run` wrote to"
        raise InvalidInput.at(where, message) from None


def _read(file: BinaryIO, start: int, stop: int | None) -> Run:
    file.seek(start)
    first = json.loads(file.readline())
    if first["type"] == "run" and first["format"] > JOURNAL_FORMAT:
        message = f"this journal is in format {first['format']}; upgrade planrunner to read it"
        raise InvalidInput.at(Position(file.name), message)
    cases, retrying = (_Cases(Path(file.name), start, stop, kind) for kind in ("case", _RETRYING))
    header, end = RunHeader.from_json(first), _read_end(file, stop)
    if end:
        header = replace(header, planned=header.planned + end.extra_cases)
    return Run(header, cases, end, retrying=retrying)


def _read_end(file: BinaryIO, stop: int | None) -> RunEnd | None:
    after_header = file.tell()
    stop = stop or file.seek(0, os.SEEK_END)
    start = file.seek(max(after_header, stop - _LONGEST_END_LINE))
    try:
        data = json.loads(file.read(stop - start).rstrip().rpartition(b"\n")[2])
        return RunEnd.from_json(data) if data["type"] == "end" else None
    except _MALFORMED:
        return None


@dataclass(frozen=True, slots=True)
class _Cases:
    path: Path
    start: int
    stop: int | None
    kind: str

    def __iter__(self) -> Iterator[CaseRecord]:
        """Yield the records, skipping damaged lines. The header's count will reveal the gap."""
        mark = f'"{self.kind}"'.encode()
        with self.path.open("rb") as file:
            position = file.seek(self.start)
            for line in file:
                position += len(line)
                if self.stop and position > self.stop:
                    return
                if mark in line and (record := self._parse(line)):
                    yield record

    def _parse(self, line: bytes) -> CaseRecord | None:
        try:
            data = json.loads(line.decode(errors="replace"))
            return CaseRecord.from_json(data) if data["type"] == self.kind else None
        except _MALFORMED:
            return None

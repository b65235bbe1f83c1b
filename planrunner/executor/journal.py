"""results.jsonl: the one record of a run, from which every report derives."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from planrunner.core.errors import InvalidInput, Position
from planrunner.core.records import JOURNAL_FORMAT, CaseRecord, Json, Run, RunEnd, RunHeader

JOURNAL_FILE = "results.jsonl"
_SECONDS_BETWEEN_SYNCS = 1.0
_LONGEST_END_LINE = 1 << 16
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError)
_encode = json.JSONEncoder(check_circular=False).encode


class Journal:
    """Each line reaches the system at once, and the disk within a second."""

    def __init__(self, path: Path, header: RunHeader, carried: Iterable[CaseRecord]) -> None:
        """It replaces the earlier journal only once it holds all that is carried over from it."""
        draft = path.with_name(f".{path.name}.new")
        try:
            with draft.open("wb") as file:
                file.write(_line(header.to_json()))
                file.writelines(_line(record.to_json()) for record in carried)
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

    def close(self) -> None:
        with self._file:
            os.fsync(self._file.fileno())


def _line(data: Json) -> bytes:
    return (_encode(data) + "\n").encode()


def read_run(folder_or_file: Path) -> Run:
    path = folder_or_file / JOURNAL_FILE if folder_or_file.is_dir() else folder_or_file
    where = Position(str(path))
    try:
        with path.open("rb") as file:
            first = json.loads(file.readline())
            if first["type"] == "run" and first["format"] > JOURNAL_FORMAT:
                message = (
                    f"this journal is in format {first['format']}; upgrade planrunner to read it"
                )
                raise InvalidInput.at(where, message)
            return Run(RunHeader.from_json(first), _Cases(path), _read_end(file))
    except OSError as error:
        message = f"cannot read this journal: {error.strerror}; name a folder that `run` wrote to"
        raise InvalidInput.at(where, message) from None
    except _MALFORMED:
        raise InvalidInput.at(where, "this is not the first line of a planrunner journal") from None


def _read_end(file: BinaryIO) -> RunEnd | None:
    file.seek(max(file.tell(), file.seek(0, os.SEEK_END) - _LONGEST_END_LINE))
    try:
        data = json.loads(file.read().rstrip().rpartition(b"\n")[2])
        return RunEnd.from_json(data) if data["type"] == "end" else None
    except _MALFORMED:
        return None


@dataclass(frozen=True, slots=True)
class _Cases:
    path: Path

    def __iter__(self) -> Iterator[CaseRecord]:
        """A torn line is passed over: the header counts the cases, so the gap will show."""
        with self.path.open(encoding="utf-8", errors="replace", newline="\n") as file:
            for line in file:
                try:
                    data = json.loads(line)
                    record = CaseRecord.from_json(data) if data["type"] == "case" else None
                except _MALFORMED:
                    continue
                if record:
                    yield record

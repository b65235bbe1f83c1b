"""Finds the results in folders: a run's, a fleet's, or many that were collected some other way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from planrunner.core.errors import InvalidInput, Position
from planrunner.core.records import MissingRun, Result, Run
from planrunner.executor.journal import JOURNAL_FILE, read_run
from planrunner.fleet.results import fleet_results
from planrunner.fleet.roster import Roster, is_fleet_folder
from planrunner.reports.write import JUNIT_FILE

_DEEPEST = 4
_NOT_RESULTS = ("previous", "lost+found")


@dataclass(frozen=True, slots=True)
class _Unreadable:
    path: Path
    error: InvalidInput

    def as_missing(self) -> MissingRun:
        return MissingRun(str(self.path), self.error.problems[0].message)


def gather(paths: Sequence[Path], out: Path | None = None) -> list[Result]:
    """A place with no journal is a missing host, unless there is nothing else to report on.

    `out` is where the reports go. A pattern may match it, though it was never a host's.
    """
    found = [each for path in paths for each in _search(path, _DEEPEST)]
    if out and len(found) > 1:
        found = [each for each in found if not _is_only_reports(each, out)]
    unreadable = [each for each in found if isinstance(each, _Unreadable)]
    if len(unreadable) == len(found):
        raise InvalidInput(problem for each in unreadable for problem in each.error.problems)
    return [each.as_missing() if isinstance(each, _Unreadable) else each for each in found]


def _search(path: Path, depth: int) -> Iterator[Result | _Unreadable]:
    """Gives at least one thing. A folder of folders stands for them if any has results."""
    try:
        is_fleet, inside = is_fleet_folder(path), _candidates(path) if depth else []
    except OSError:
        is_fleet, inside = False, []
    try:
        if is_fleet:
            yield from fleet_results(Roster.load(path)).values()
            return
        found = [each for child in inside for each in _search(child, depth - 1)]
        if all(isinstance(each, _Unreadable) for each in found):
            yield _read(path)
        else:
            yield from found
    except InvalidInput as error:
        yield _Unreadable(path, error)


def _read(path: Path) -> Run:
    with suppress(OSError):
        if (path / JUNIT_FILE).exists() and not (path / JOURNAL_FILE).exists():
            message = (
                "this folder has reports but no journal, as after a merge; name the folder that "
                "`run` wrote to, or a parent folder that holds just the shards or hosts"
            )
            raise InvalidInput.at(Position(str(path)), message)
    return read_run(path)


def _candidates(folder: Path) -> list[Path]:
    if (folder / JOURNAL_FILE).exists() or not folder.is_dir():
        return []
    return sorted(
        child
        for child in folder.iterdir()
        if not child.name.startswith(".") and child.name not in _NOT_RESULTS
        if child.is_dir() or child.suffix == ".jsonl"
    )


def _is_only_reports(found: Result | _Unreadable, out: Path) -> bool:
    if not isinstance(found, _Unreadable) or found.path.resolve() != out.resolve():
        return False
    return not (out / JOURNAL_FILE).exists()

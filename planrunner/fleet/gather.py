"""Finds the results in folders: a run's, a fleet's, or many that were collected some other way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from planrunner.core.errors import InvalidInput, Position
from planrunner.core.records import MissingRun, Result, Run
from planrunner.executor.folder import RERUN_FOLDER
from planrunner.executor.journal import JOURNAL_FILE, read_runs
from planrunner.fleet.results import fleet_results
from planrunner.fleet.roster import ROSTER_FILE, Roster, is_fleet_folder
from planrunner.reports.write import JUNIT_FILE

_DEEPEST = 4
_NOT_RESULTS = ("previous", "lost+found")
_WRITTEN_BESIDE = {JOURNAL_FILE: [RERUN_FOLDER], ROSTER_FILE: [RERUN_FOLDER, "nodes", "reruns"]}
"""The folders that a run and a fleet make for themselves."""


@dataclass(frozen=True, slots=True)
class _Unreadable:
    path: Path
    error: InvalidInput

    @property
    def has_results(self) -> bool:
        """Whether it holds a journal or roster, even a damaged one."""
        with suppress(OSError):
            return any((self.path / name).exists() for name in (JOURNAL_FILE, ROSTER_FILE))
        return False

    def as_missing(self) -> MissingRun:
        return MissingRun(str(self.path), self.error.problems[0].message)


def gather(paths: Sequence[Path], out: Path | None = None) -> list[Result]:
    """Find the runs. A path with no journal is a missing host, unless no path has one.

    `out` is where the reports go. It is not a missing host if a pattern happens to match it.
    """
    found = [each for path in paths for each in _search(path, _DEEPEST)]
    if out and len(found) > 1:
        found = [each for each in found if not _is_only_reports(each, out)]
    unreadable = [each for each in found if isinstance(each, _Unreadable)]
    if len(unreadable) == len(found):
        raise InvalidInput(problem for each in unreadable for problem in each.error.problems)
    return [each.as_missing() if isinstance(each, _Unreadable) else each for each in found]


def _search(path: Path, depth: int) -> Iterator[Result | _Unreadable]:
    """Yield at least one result for a path, searching its subfolders if any has results."""
    try:
        is_fleet, inside = is_fleet_folder(path), _candidates(path) if depth else []
        has_own = is_fleet or (path / JOURNAL_FILE).exists()
    except OSError:
        is_fleet, inside, has_own = False, [], False
    found = [each for child in inside for each in _search(child, depth - 1)]
    if not has_own and not all(isinstance(each, _Unreadable) for each in found):
        yield from found
        return
    try:
        yield from fleet_results(Roster.load(path)).values() if is_fleet else _read(path)
    except InvalidInput as error:
        yield _Unreadable(path, error)
    if has_own:
        # Beside a run's own results, a folder with no journal is the user's and not a lost host's.
        yield from (e for e in found if not isinstance(e, _Unreadable) or e.has_results)


def _read(path: Path) -> list[Run]:
    with suppress(OSError):
        if (path / JUNIT_FILE).exists() and not (path / JOURNAL_FILE).exists():
            message = (
                "this folder has reports but no journal, as after a merge; name the folder that "
                "`run` wrote to, or a parent folder that holds just the shards or hosts"
            )
            raise InvalidInput.at(Position(str(path)), message)
    return read_runs(path)


def _candidates(folder: Path) -> list[Path]:
    if not folder.is_dir():
        return []
    passed_over = [*_NOT_RESULTS]
    for file, own in _WRITTEN_BESIDE.items():
        passed_over += [file, *own] if (folder / file).exists() else []
    return sorted(
        child
        for child in folder.iterdir()
        if not child.name.startswith(".") and child.name not in passed_over
        if child.is_dir() or child.suffix == ".jsonl"
    )


def _is_only_reports(found: Result | _Unreadable, out: Path) -> bool:
    if not isinstance(found, _Unreadable) or found.path.resolve() != out.resolve():
        return False
    return not (out / JOURNAL_FILE).exists()

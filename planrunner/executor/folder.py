"""The output folder: one run at a time, and no earlier result lost or left looking current."""

from __future__ import annotations

import errno
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from planrunner.core.errors import CommandError, InvalidInput, RunnerStopped
from planrunner.core.records import Run
from planrunner.executor.journal import JOURNAL_FILE, read_run, read_runs
from planrunner.reports.write import COMPARISON_FILE, JUNIT_FILE, REPORT_FILES

RERUN_FOLDER = "rerun"
_LOCK_FILE = ".lock"
_REPORTS = (*REPORT_FILES, COMPARISON_FILE)
_RUN_ID = re.compile(r"([0-9]{8}T[0-9]{6}Z)-[0-9a-f]{6}")
_REMEDIES = {
    errno.ENOSPC: "free some space",
    errno.EDQUOT: "free some space",
    errno.EFBIG: "raise `ulimit -f`",
    errno.EEXIST: "move the file that is in the way",
    errno.ENOTDIR: "move the file that is in the way",
    errno.EMFILE: "raise `ulimit -n`",
}


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.urandom(3).hex()}"


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "check that you may write there")
        raise RunnerStopped(
            f"cannot write to {path}: {error.strerror or error}; {remedy}, or choose another --out"
        ) from None


@contextmanager
def locked(path: Path) -> Iterator[OutputFolder]:
    """Create and lock the output folder. The system drops the lock when this process ends."""
    with _clearing(path):
        new = [folder for folder in (path, *path.parents) if not folder.exists()]
        path.mkdir(parents=True, exist_ok=True)
        lock = (path / _LOCK_FILE).open("ab")
    with lock:
        if not _try_lock(lock.fileno()):
            raise RunnerStopped(
                f"another planrunner is writing to {path}; wait for it, or choose another --out"
            )
        folder = OutputFolder(path)
        folder.remove_scratch()
        try:
            yield folder
        finally:
            folder.remove_scratch()
            lock.close()  # Windows deletes no open file.
            _remove_if_unused(new)


def _remove_if_unused(new: Sequence[Path]) -> None:
    """Remove the folders that a refused command created. `new` starts with the innermost."""
    with suppress(OSError):
        if new and [file.name for file in new[0].iterdir()] == [_LOCK_FILE]:
            (new[0] / _LOCK_FILE).unlink()
            for folder in new:
                folder.rmdir()


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            # Not flock, which forked workers would inherit: one may be stuck in a driver for ever.
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Some cluster file systems have no locks at all, which is no reason not to run.
        return error.errno not in (errno.EACCES, errno.EAGAIN)
    return True


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.journal = path / JOURNAL_FILE
        self.scratch = path.absolute() / ".planrunner-scratch"
        self._put_by = path / "previous" / f".{JOURNAL_FILE}"
        self._archived: Path | None = None
        self.earlier: Run | None = None
        """The run to resume, once `make_way` has kept its journal."""
        self.obstacle: str | None = None
        """Why the journal that was found cannot be resumed."""

    def remove_scratch(self) -> None:
        """Remove the scratch folder, and any unfinished reports that a killed run left."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        for draft in (each for name in _REPORTS for each in self.path.glob(f".{name}.*.tmp")):
            with suppress(OSError):
                draft.unlink()

    def make_way(self, is_resuming: bool) -> None:
        """Archive old results first, so that a run that cannot start leaves CI no old verdict."""
        if is_resuming and not self.journal.exists():
            with suppress(OSError):
                self._put_by.replace(self.journal)
        earlier, obstacle = self._read_earlier(is_resuming)
        run_id = str(earlier.header.run_id) if earlier else ""
        is_safe_name = re.fullmatch(r"\w[\w.-]{0,99}", run_id)
        archive = self.path / "previous" / (run_id if is_safe_name else new_run_id())
        with _clearing(self.path):
            for report in (self.path / name for name in _REPORTS):
                try:
                    _move(report, archive)
                except OSError:
                    report.unlink()  # It can be rebuilt from the journal.
            if is_resuming and earlier:
                # The journal also stays in place until it is replaced, so that a kill now loses
                # nothing.
                _copy(self.journal, archive)
                self.earlier = read_run(archive)
            else:
                _move(self.journal, archive)
                self._archived = archive / JOURNAL_FILE
        if is_resuming and obstacle:
            self.obstacle = (
                f"{self.journal} cannot be carried on, and is now in {archive}: {obstacle}"
            )

    def keep_only(self, runs: int | None) -> None:
        """Delete all but the latest `runs` archived runs. The user's own files stay."""
        if runs is None:
            return
        with writing_to(self.path):
            earlier = [
                (started[1], folder.stat().st_mtime_ns, folder)
                for folder in self.path.glob("previous/*")
                if (started := _RUN_ID.fullmatch(folder.name))
            ]
        for *_, folder in sorted(earlier, reverse=True)[runs:]:
            shutil.rmtree(folder, ignore_errors=True)

    def _read_earlier(self, thoroughly: bool) -> tuple[Run | None, str | None]:
        """Read the earlier run, or return what is wrong with its journal."""
        try:
            run, *others = read_runs(self.journal) if thoroughly else [read_run(self.journal)]
        except InvalidInput as invalid:
            return None, invalid.problems[0].message if self.journal.exists() else None
        return (None, "it holds more than one run") if others else (run, None)

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Wrap a run's start-up, so that a mistyped command leaves the earlier run resumable."""
        try:
            yield
        except CommandError:
            with suppress(OSError):
                if self._archived:
                    shutil.copyfile(self._archived, self._put_by)
            raise
        with writing_to(self.path):
            self._put_by.unlink(missing_ok=True)


@contextmanager
def _clearing(path: Path) -> Iterator[None]:
    """Like `writing_to`, but an error also warns that the folder holds an earlier verdict."""
    try:
        with writing_to(path):
            yield
    except RunnerStopped as error:
        with suppress(OSError):
            if (path / JUNIT_FILE).exists():
                raise RunnerStopped(
                    f"{error}. The {JUNIT_FILE} there is from an earlier run"
                ) from None
        raise


def _move(file: Path, folder: Path) -> None:
    if file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        # A rename onto another link to the same file would do nothing.
        (folder / file.name).unlink(missing_ok=True)
        file.replace(folder / file.name)


def _copy(file: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    copy = folder / file.name
    copy.unlink(missing_ok=True)
    try:
        copy.hardlink_to(file)
    except OSError:
        shutil.copyfile(file, copy)

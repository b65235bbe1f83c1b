"""The output folder: one run at a time, and no earlier result lost or left looking current."""

from __future__ import annotations

import errno
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from planrunner.core.errors import InvalidInput, RunnerStopped
from planrunner.core.records import Run
from planrunner.executor.journal import JOURNAL_FILE, read_run
from planrunner.reports.write import JUNIT_FILE, PAGE_FILE

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.urandom(3).hex()}"


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "free some space" if error.errno in _NO_ROOM else "check that you may write there"
        raise RunnerStopped(
            f"cannot write to {path}: {error.strerror or error}; {remedy}, or choose another --out"
        ) from None


@contextmanager
def locked(path: Path) -> Iterator[OutputFolder]:
    """The system drops the lock when this process ends, however it ends."""
    with writing_to(path):
        path.mkdir(parents=True, exist_ok=True)
        lock = (path / ".lock").open("ab")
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
        self.scratch = path.absolute() / ".scratch"
        self.earlier: Run | None = None
        with suppress(InvalidInput):
            self.earlier = read_run(self.journal)
        run_id = self.earlier.header.run_id if self.earlier else ""
        is_safe_name = re.fullmatch(r"\w[\w.-]{0,99}", str(run_id))
        self._archive = path / "previous" / (run_id if is_safe_name else new_run_id())

    def remove_scratch(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)

    def archive_reports(self) -> None:
        """Done first, so that even a run that cannot start leaves CI no old verdict to find."""
        with writing_to(self.path):
            for report in (self.path / JUNIT_FILE, self.path / PAGE_FILE):
                if report.exists():
                    try:
                        self._archive.mkdir(parents=True, exist_ok=True)
                        report.replace(self._archive / report.name)
                    except OSError:
                        report.unlink()  # The journal can give it again.

    def archive_journal(self) -> None:
        """It also stays until the new one replaces it, so that `--resume` always finds one."""
        if self.journal.exists():
            self._archive.mkdir(parents=True, exist_ok=True)
            copy = self._archive / JOURNAL_FILE
            copy.unlink(missing_ok=True)
            try:
                copy.hardlink_to(self.journal)
            except OSError:
                shutil.copyfile(self.journal, copy)

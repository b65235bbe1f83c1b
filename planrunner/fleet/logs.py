"""Reads a node's log, which another machine is writing."""

import os
import re
from pathlib import Path

from planrunner.core.text import shorten

_TAIL_BYTES = 8192
_RUNNER_LINES, _SLURM_LINES = 6, 2
_SLURM = re.compile(r"slurmstepd|srun:|\[[^]]+\] error: ")
"""Newer releases of slurmstepd give the time in place of their name."""


def log_size(log: Path) -> int:
    """The log's size. Opening it makes NFS ask the server, where `stat` may be stale."""
    try:
        with log.open("rb") as file:
            return os.fstat(file.fileno()).st_size
    except OSError:
        return 0


def last_lines(log: Path) -> list[str]:
    try:
        with log.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            text = file.read().decode(errors="replace")
    except OSError:
        return []
    return [line.strip() for line in text.splitlines() if line.strip()]


def log_tail(log: Path, farewell: str = "") -> str:
    """The runner's last lines, then Slurm's errors, so that neither hides the other.

    A `farewell` from the journal replaces the runner's lines, which are then only its summary.
    """
    lines = last_lines(log)
    runners = [farewell] if farewell else [line for line in lines if not _SLURM.match(line)]
    slurms = [line for line in lines if _SLURM.match(line) and "error" in line]
    quoted = (*runners[-_RUNNER_LINES:], *slurms[-_SLURM_LINES:])
    return "\n".join(shorten(line, 300) for line in quoted)

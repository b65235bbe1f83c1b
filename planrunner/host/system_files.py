"""Reads sysfs, procfs and the kernel's log, where any read may fail and some have effects."""

from __future__ import annotations

import errno
import os
import re
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from planrunner.core import limits
from planrunner.core.errors import Unsupported

_CONSUMED_BY_READING = {"xgmi_error", "kmsg", "trace_pipe", "trace_pipe_raw"}
"""Reading one of these takes its contents away from whoever else monitors the machine."""
_LONGEST_RECORD = 8192
_RECORD = re.compile(r"\d+,\d+,(\d+),[^;]*;(.*)")


def read_bytes(path: Path) -> bytes | None:
    """Read a file. None if it cannot be read, or if reading would consume its contents."""
    with suppress(OSError):
        if stat.S_ISREG(path.stat().st_mode) and path.resolve().name not in _CONSUMED_BY_READING:
            with path.open("rb") as file:
                return file.read(limits.SYSTEM_FILE_BYTES)
    return None


def read_text(path: Path) -> str | None:
    data = read_bytes(path)
    return None if data is None else data.decode(errors="replace").strip()


def read_number(path: Path) -> int | None:
    text = read_text(path)
    return int(text) if text and re.fullmatch("-?[0-9]+", text) else None


def kernel_log(seconds: float) -> list[str]:
    """The messages of the last so many seconds, oldest first. They stay in the log."""
    try:
        records = [match for record in _records() if (match := _RECORD.match(record))]
    except OSError as error:
        raise Unsupported(
            f"the kernel's log cannot be read (/dev/kmsg: {error.strerror}); "
            "run as root, or set kernel.dmesg_restrict to 0"
        ) from None
    if not records:  # Some containers put /dev/null in its place.
        raise Unsupported("the kernel's log cannot be read: /dev/kmsg gives no messages")
    start = time.monotonic() - seconds
    return [record[2] for record in records if int(record[1]) / 1e6 >= start]


def _records() -> Iterator[str]:
    if sys.platform != "linux":
        raise Unsupported("the kernel's log can be read only on Linux")
    descriptor = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    try:
        while True:
            try:
                record = os.read(descriptor, _LONGEST_RECORD)
            except OSError as error:
                if error.errno == errno.EPIPE:  # The next record was overwritten meanwhile.
                    continue
                if error.errno == errno.EAGAIN:
                    return
                raise
            if not record:
                return
            yield record.decode(errors="replace")
    finally:
        os.close(descriptor)

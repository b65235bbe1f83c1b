"""Captures a process's output in a file, so that a crash loses none of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from planrunner.core import limits

_STREAMS = ("stdout", "stderr")
_MOST_PROGRAMS_QUOTED = 16


def printed_bytes(descriptor: int) -> int:
    return os.fstat(descriptor).st_size


def excerpt(descriptor: int) -> str:
    """The start and the end of a file."""
    size, half = printed_bytes(descriptor), limits.KEPT_OUTPUT_BYTES // 2
    if size <= 2 * half:
        data = _read(descriptor, 0, size)
    else:
        gap = f"\n[... {size - 2 * half:,} bytes left out ...]\n".encode()
        data = _read(descriptor, 0, half) + gap + _read(descriptor, size - half, half)
    return data.decode(errors="backslashreplace").replace(os.linesep, "\n")


def _read(descriptor: int, offset: int, size: int) -> bytes:
    os.lseek(descriptor, offset, os.SEEK_SET)
    return os.read(descriptor, size)


def take_output(descriptor: int) -> str:
    """An excerpt of what was printed since the last call."""
    if not printed_bytes(descriptor):
        return ""
    text = excerpt(descriptor)
    os.lseek(descriptor, 0, os.SEEK_SET)
    os.ftruncate(descriptor, 0)
    return text


@contextmanager
def program_output(scratch: Path | None, thread: str) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Files for a program's stdout and stderr. They stay in `scratch` if the worker is killed.

    Files and not pipes, which a child left in the background would keep open for ever.
    """
    if scratch:
        scratch.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory("", f"{thread}-", scratch, ignore_cleanup_errors=True) as folder:
        stdout, stderr = (Path(folder, name) for name in _STREAMS)
        with stdout.open("w+b", 0) as first, stderr.open("w+b", 0) as second:
            yield first, second


def labelled_excerpt(file: IO[bytes]) -> str:
    """An excerpt of a file from `program_output`, with a heading. Empty if the file is empty."""
    path, text = Path(file.name), excerpt(file.fileno()).rstrip()
    thread = path.parent.name.partition("-")[0]
    return f"[{path.name} of the program on {thread}]\n{text}\n" if text else ""


def output_left_in(scratch: Path) -> str:
    """The output of the programs that were running when a worker ended."""
    excerpts = []
    for folder in sorted(scratch.glob("*")):
        for path in (each for name in _STREAMS for each in folder.glob(name)):
            with path.open("rb") as file:
                excerpts.append(labelled_excerpt(file))
    return "".join(excerpts[: len(_STREAMS) * _MOST_PROGRAMS_QUOTED])

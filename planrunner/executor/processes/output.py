"""What a child prints, C libraries included. It goes to a file, so that a crash loses none."""

import os

from planrunner.core import limits


def printed_bytes(descriptor: int) -> int:
    return os.fstat(descriptor).st_size


def take_output(descriptor: int) -> str:
    """The start and the end of what was printed since the last call."""
    size = printed_bytes(descriptor)
    if not size:
        return ""
    half = limits.KEPT_OUTPUT_BYTES // 2
    if size <= 2 * half:
        data = _read(descriptor, 0, size)
    else:
        gap = f"\n[... {size - 2 * half:,} bytes left out ...]\n".encode()
        data = _read(descriptor, 0, half) + gap + _read(descriptor, size - half, half)
    os.lseek(descriptor, 0, os.SEEK_SET)
    os.ftruncate(descriptor, 0)
    return data.decode(errors="backslashreplace").replace(os.linesep, "\n")


def _read(descriptor: int, offset: int, size: int) -> bytes:
    os.lseek(descriptor, offset, os.SEEK_SET)
    return os.read(descriptor, size)

"""What `buffer.fill` writes and `buffer.expect` looks for, a chunk at a time."""

import hashlib
from collections.abc import Callable
from functools import lru_cache

from planrunner.core.units import MiB
from planrunner.engine import scalars

CHUNK = 1 * MiB
"""Small enough to stay in the cache, so that no second copy of a buffer is ever made."""

Pattern = Callable[[int, int], bytes]
"""The bytes at an offset, which is a multiple of `CHUNK`, for a size of at most `CHUNK`."""


def repeated(element: bytes) -> Pattern:
    chunk_of = lru_cache(maxsize=1)(lambda size: element * (size // len(element)))
    return lambda offset, size: chunk_of(size)


def seeded(seed: int) -> Pattern:
    # Unlike `random`, this is the same on every Python, and a short read is a prefix of a long one.
    return lambda offset, size: hashlib.shake_128(f"{seed}@{offset}".encode()).digest(size)


def ramp(start: float, step: float, type_name: str, elements: int) -> Pattern:
    from planrunner.core.numeric import np

    for value in (start, start + step * min(1, elements - 1), start + step * (elements - 1)):
        scalars.pack(type_name, value)
    width = scalars.size_of(type_name)

    def chunk(offset: int, size: int) -> bytes:
        index = np.arange(offset // width, (offset + size) // width, dtype=np.uint64)
        if "float" in type_name:
            return (index * float(step) + float(start)).astype(type_name).tobytes()
        # Wrapping arithmetic is exact here, since both ends fit the type.
        first, stride = (np.uint64(int(number) % (1 << 64)) for number in (start, step))
        return (index * stride + first).astype(type_name).tobytes()

    return chunk

"""What `buffer.fill` writes and `buffer.expect` looks for, a chunk at a time."""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.core.units import MiB
from planrunner.engine import scalars
from planrunner.expressions import Expression, Scope

CHUNK = 1 * MiB
"""Small enough to stay in the cache, so that no second copy of a buffer is ever made."""
_FORMULA_BATCH = 16_384
"""Elements worked out at once. Each may take hundreds of bytes on its way."""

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


def each(expression: Expression, scope: Scope, type_name: str) -> Pattern:
    from planrunner.expressions.vectorised import Formula

    formula, width = Formula(expression, scope), scalars.size_of(type_name)

    def chunk(offset: int, size: int) -> bytes:
        end = (offset + size) // width
        return b"".join(
            _packed(formula.values(start, min(start + _FORMULA_BATCH, end)), start, type_name)
            for start in range(offset // width, end, _FORMULA_BATCH)
        )

    return chunk


def _packed(values: Any, first_index: int, type_name: str) -> bytes:
    """As `scalars.pack` would give each. That is used for any batch with a doubtful value."""
    from planrunner.core.numeric import np

    with np.errstate(all="ignore"):
        if "float" in type_name:
            largest = float(np.finfo(type_name).max)
            fits = ((-largest <= values) & (values <= largest)).all()
        else:
            least, most = values[[values.argmin(), values.argmax()]].tolist()
            fits = np.iinfo(type_name).min <= least and most <= np.iinfo(type_name).max
            fits = fits and (values.dtype.kind == "i" or (values % 1 == 0).all())
    if fits:
        exact = values.astype("float64") if "float" in type_name else values
        return bytes(exact.astype(type_name).tobytes())
    packed = bytearray()
    for index, value in enumerate(values.tolist(), first_index):
        try:
            packed += scalars.pack(type_name, value)
        except PlanMistake as mistake:
            raise PlanMistake(f"for i = {index:,}, {mistake}") from None
    return bytes(packed)

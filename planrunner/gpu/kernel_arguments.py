"""A kernel's arguments, laid out as a launch takes them."""

import ctypes
from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_BUFFER_POINTER, _BUFFER_SIZE = 1, 2


class Parameter(NamedTuple):
    """Where a kernel expects an argument, in bytes."""

    offset: int
    size: int


class Aggregate(bytes):
    """A struct or an array. Plain bytes are a scalar, whose alignment is its size."""

    alignment: int


def alignment_of(argument: bytes) -> int:
    return argument.alignment if isinstance(argument, Aggregate) else len(argument)


def lay_out(arguments: Iterable[bytes]) -> tuple[bytes, list[int]]:
    """Pack arguments with C's alignment. Returns the bytes and each one's offset."""
    packed, offsets = bytearray(), []
    for argument in arguments:
        packed += bytes(-len(packed) % alignment_of(argument))
        offsets.append(len(packed))
        packed += argument
    return bytes(packed), offsets


def aggregate(fields: Sequence[bytes], least_alignment: int = 1) -> Aggregate:
    packed, alignment = lay_out(fields)[0], max(least_alignment, *map(alignment_of, fields))
    whole = Aggregate(packed + bytes(-len(packed) % alignment))
    whole.alignment = alignment
    return whole


class PackedArguments:
    """Arguments in C memory. `address` is `kernelParams` or `extra`, valid while this lives.

    `end_marker` asks for `extra`, and closes its list.
    """

    def __init__(self, arguments: Sequence[bytes], end_marker: int | None) -> None:
        packed, offsets = lay_out(arguments)
        self._values = ctypes.create_string_buffer(packed)
        values = ctypes.addressof(self._values)

        if end_marker is None:
            self._table = array("Q", [values + offset for offset in offsets])
        else:
            self._size = ctypes.c_size_t(len(packed))
            size = ctypes.addressof(self._size)
            self._table = array("Q", [_BUFFER_POINTER, values, _BUFFER_SIZE, size, end_marker])
        self.address: int = self._table.buffer_info()[0]

"""A kernel's arguments, laid out as a launch takes them."""

import ctypes
from array import array
from collections.abc import Sequence

_BUFFER_POINTER, _BUFFER_SIZE = 1, 2


class PackedArguments:
    """`address` is that of `kernelParams`, or of `extra`, and is valid while this object lives.

    Each argument is the bytes of one scalar, whose alignment is its size. `end_marker` asks for
    `extra`, and closes its list.
    """

    def __init__(self, arguments: Sequence[bytes], end_marker: int | None) -> None:
        packed = bytearray()
        offsets = []
        for argument in arguments:
            packed += bytes(-len(packed) % len(argument))
            offsets.append(len(packed))
            packed += argument
        self._values = ctypes.create_string_buffer(bytes(packed))
        values = ctypes.addressof(self._values)

        if end_marker is None:
            self._table = array("Q", [values + offset for offset in offsets])
        else:
            self._size = ctypes.c_size_t(len(packed))
            size = ctypes.addressof(self._size)
            self._table = array("Q", [_BUFFER_POINTER, values, _BUFFER_SIZE, size, end_marker])
        self.address: int = self._table.buffer_info()[0]

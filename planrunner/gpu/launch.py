"""A kernel's arguments, in the two layouts that HIP and CUDA launch from."""

import ctypes
from array import array
from collections.abc import Sequence

from planrunner.gpu.protocol import PassAs

_BUFFER_POINTER, _BUFFER_SIZE = 1, 2


class KernelArguments:
    """Of `params` and `extra`, one is 0 and the other an address, valid while this object lives.

    `end_marker` closes the `extra` list. It is the one thing in which HIP and CUDA differ.
    """

    def __init__(self, arguments: Sequence[bytes], pass_as: PassAs, end_marker: int) -> None:
        packed = bytearray()
        offsets = []
        for argument in arguments:
            packed += bytes(-len(packed) % len(argument))
            offsets.append(len(packed))
            packed += argument
        self._values = ctypes.create_string_buffer(bytes(packed))
        values = ctypes.addressof(self._values)

        self.params = self.extra = 0
        if pass_as == "params":
            self._table = array("Q", [values + offset for offset in offsets])
            self.params = self._table.buffer_info()[0]
        else:
            self._size = ctypes.c_size_t(len(packed))
            size = ctypes.addressof(self._size)
            self._table = array("Q", [_BUFFER_POINTER, values, _BUFFER_SIZE, size, end_marker])
            self.extra = self._table.buffer_info()[0]

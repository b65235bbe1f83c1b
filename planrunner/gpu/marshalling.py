"""Values that HIP and CUDA take by address, laid out as C has them."""

import ctypes
from array import array
from collections.abc import Sequence

from planrunner.core.errors import PlanMistake
from planrunner.core.hip_terms import POOL_REUSE_ATTRIBUTES
from planrunner.gpu.protocol import PassAs

_BUFFER_POINTER, _BUFFER_SIZE = 1, 2


def pool_cell(attribute: str, value: int = 0) -> ctypes.c_int32 | ctypes.c_uint64:
    cell = ctypes.c_int32(value) if attribute in POOL_REUSE_ATTRIBUTES else ctypes.c_uint64(value)
    if cell.value != value:
        raise PlanMistake(f"{value} is out of range for {attribute}")
    return cell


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

"""Virtual memory: how much there is, getting it on a node, and finding the node of each page."""

from __future__ import annotations

import mmap
import struct
from array import array
from ctypes import byref, c_uint32, c_uint64, create_string_buffer

from planrunner.core.errors import CallFailed
from planrunner.host.protocol import UNKNOWN_NODE
from planrunner.host.windows.dlls import Dlls, checked
from planrunner.host.windows.processors import THIS_PROCESS

PAGE_SIZE = mmap.PAGESIZE
HIGHEST_REPORTED_NODE = 63
"""A page's node comes in six bits."""

_ADDRESS_SPACE = 1 << 47
_MEM_COMMIT_AND_RESERVE, _MEM_RELEASE = 0x3000, 0x8000
_PAGE_READWRITE = 4
_MEMORY_STATUS = struct.Struct("<I4xQ48x")  # MEMORYSTATUSEX: its own size, physical bytes
_VALID, _NODE_SHIFT = 1, 16  # in PSAPI_WORKING_SET_EX_BLOCK
_PAGES_PER_QUERY = 1 << 14


def highest_node(dlls: Dlls) -> int:
    node = c_uint32()
    checked(dlls, "GetNumaHighestNodeNumber", byref(node))
    return node.value


def free_bytes(dlls: Dlls, node: int) -> int:
    free = c_uint64()
    checked(dlls, "GetNumaAvailableMemoryNodeEx", node, byref(free))
    return free.value


def total_bytes(dlls: Dlls) -> int:
    """The whole machine's memory. Windows does not report a node's share."""
    status = create_string_buffer(_MEMORY_STATUS.pack(_MEMORY_STATUS.size, 0))
    checked(dlls, "GlobalMemoryStatusEx", status)
    return int(_MEMORY_STATUS.unpack_from(status)[1])


def allocate(dlls: Dlls, size: int, node: int | None) -> int:
    if size <= 0:
        raise CallFailed("VirtualAlloc", "EINVAL", "the size must be at least one byte")
    if size >= _ADDRESS_SPACE:  # Windows would call this invalid, and ctypes drop the high bits.
        raise CallFailed("VirtualAlloc", "ENOMEM", f"cannot map {size:,} bytes")
    request = (None, size, _MEM_COMMIT_AND_RESERVE, _PAGE_READWRITE)
    if node is None:
        return checked(dlls, "VirtualAlloc", *request)
    return checked(dlls, "VirtualAllocExNuma", THIS_PROCESS, *request, node)


def release(dlls: Dlls, address: int) -> None:
    checked(dlls, "VirtualFree", address, 0, _MEM_RELEASE)


def page_nodes(dlls: Dlls, pages: range) -> array[int]:
    """Each page's node. One outside the working set is on no node, whatever its entry says."""
    nodes = array("i")
    for start in range(0, len(pages), _PAGES_PER_QUERY):
        attributes = _query_working_set(dlls, pages[start : start + _PAGES_PER_QUERY])
        nodes.fromlist(
            [
                each >> _NODE_SHIFT & HIGHEST_REPORTED_NODE if each & _VALID else UNKNOWN_NODE
                for each in attributes
            ]
        )
    return nodes


def _query_working_set(dlls: Dlls, pages: range) -> array[int]:
    entries = array("Q", [0, 0]) * len(pages)  # PSAPI_WORKING_SET_EX_INFORMATION
    entries[::2] = array("Q", pages)
    address, length = entries.buffer_info()
    checked(dlls, "K32QueryWorkingSetEx", THIS_PROCESS, address, length * entries.itemsize)
    return entries[1::2]

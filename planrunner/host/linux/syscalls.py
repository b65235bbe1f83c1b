"""Linux's memory and scheduling calls, one function each. A refusal raises `CallFailed`.

libnuma will not do: it prints some failures instead of returning them, and may not be installed.
"""

from __future__ import annotations

import ctypes
import errno
import mmap
import os
import sys
from array import array
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from planrunner.core.errors import CallFailed
from planrunner.host.identity import identify
from planrunner.host.protocol import Location, Mode, Policy

_ARCHITECTURES = ("x86_64", "aarch64", "ppc64le")
_TABLE = {
    "mbind": (237, 235, 259),
    "set_mempolicy": (238, 237, 261),
    "get_mempolicy": (239, 236, 260),
    "move_pages": (279, 239, 301),
    "sched_setaffinity": (203, 122, 222),
    "sched_getaffinity": (204, 123, 223),
    "getcpu": (309, 168, 302),
}
NUMBERS = {
    call: number
    for call, numbers in _TABLE.items()
    for architecture, number in zip(_ARCHITECTURES, numbers, strict=True)
    if architecture == identify().arch and sys.maxsize > 1 << 32
}
"""System call numbers. Empty on any other architecture."""

PAGE_SIZE = mmap.PAGESIZE
MADV_HUGEPAGE, MADV_NOHUGEPAGE, MADV_POPULATE_WRITE = 14, 15, 23
MPOL_MF_MOVE = 2

_MAX_NODES, _MAX_CPUS = 1024, 8192
_MAXNODE = _MAX_NODES + 1  # The kernel reads one bit fewer than it is told.
_MPOL_F_NODE, _MPOL_F_ADDR, _MPOL_F_MEMS_ALLOWED = 1, 2, 4
_MODE_BITS = 0xFF  # The rest are flags, such as MPOL_F_STATIC_NODES.
_READ_WRITE, _PRIVATE_ANONYMOUS = 0x3, 0x22
_NOT_WRITTEN = -1  # What an output starts as, to expose a sandbox that only pretends.


def set_mempolicy(policy: Policy) -> None:
    _syscall("set_mempolicy", policy.mode, _node_mask("set_mempolicy", policy.nodes), _MAXNODE)


def mbind(address: int, size: int, policy: Policy, flags: int = 0) -> None:
    mask = _node_mask("mbind", policy.nodes)
    _syscall("mbind", address, size, policy.mode, mask, _MAXNODE, flags)


def thread_policy() -> Policy:
    return _policy(*_get_mempolicy(0, 0))


def range_policy(address: int) -> Policy:
    return _policy(*_get_mempolicy(address, _MPOL_F_ADDR))


def allowed_memory_nodes() -> tuple[int, ...]:
    return _get_mempolicy(0, _MPOL_F_MEMS_ALLOWED)[1]


def node_of_page(address: int) -> int:
    """A resident page's node. Any other page is faulted in, or gives the zero page's node."""
    node = array("i", [_NOT_WRITTEN])
    _syscall("get_mempolicy", address_of(node), 0, 0, address, _MPOL_F_NODE | _MPOL_F_ADDR)
    return node[0]


def move_pages(count: int, pages: int, nodes: int, statuses: int) -> None:
    """Takes the addresses of three arrays. With no nodes, it only finds where the pages are."""
    _syscall("move_pages", 0, count, pages, nodes, statuses, MPOL_MF_MOVE if nodes else 0)


def set_affinity(cpus: Iterable[int]) -> None:
    mask = _mask(cpus, _MAX_CPUS)
    _syscall("sched_setaffinity", 0, len(mask), mask)


def get_affinity() -> tuple[int, ...]:
    mask = array("B", bytes(_MAX_CPUS // 8))
    _syscall("sched_getaffinity", 0, len(mask), address_of(mask))
    return _ids(mask.tobytes())


def getcpu() -> Location:
    found = array("i", [_NOT_WRITTEN, _NOT_WRITTEN])
    _syscall("getcpu", address_of(found), address_of(found) + found.itemsize)
    return Location(*found)


def map_anonymous(size: int) -> int:
    if size > sys.maxsize:  # ctypes would drop the high bits
        raise _refusal("mmap", errno.ENOMEM)
    return _call("mmap", 0, max(size, 0), _READ_WRITE, _PRIVATE_ANONYMOUS, -1, 0)


def munmap(address: int, size: int) -> None:
    _call("munmap", address, size)


def madvise(address: int, size: int, advice: int) -> None:
    _call("madvise", address, size, advice)


def address_of(values: array[int]) -> int:
    return values.buffer_info()[0]


def _get_mempolicy(address: int, flags: int) -> tuple[int, tuple[int, ...]]:
    mode, mask = array("i", [_NOT_WRITTEN]), array("B", bytes(_MAX_NODES // 8))
    _syscall("get_mempolicy", address_of(mode), address_of(mask), _MAXNODE, address, flags)
    if mode[0] == _NOT_WRITTEN:
        raise CallFailed("get_mempolicy", "success", "it did nothing")
    return mode[0], _ids(mask.tobytes())


def _policy(number: int, nodes: tuple[int, ...]) -> Policy:
    mode = Mode(number & _MODE_BITS)
    if mode is Mode.PREFERRED and not nodes:  # how kernels before 5.14 spell it
        return Policy(Mode.LOCAL)
    return Policy(mode, nodes, number & ~_MODE_BITS)


@lru_cache(maxsize=256)
def _node_mask(call: str, nodes: tuple[int, ...]) -> bytes:
    if not all(0 <= node < _MAX_NODES for node in nodes):
        raise _refusal(call, errno.EINVAL)
    return _mask(nodes, _MAX_NODES)


def _mask(ids: Iterable[int], bits: int) -> bytes:
    return sum(1 << bit for bit in set(ids)).to_bytes(bits // 8, "little")


@lru_cache(maxsize=256)
def _ids(mask: bytes) -> tuple[int, ...]:
    bits = int.from_bytes(mask, "little")
    return tuple(bit for bit in range(bits.bit_length()) if bits >> bit & 1)


def _syscall(call: str, *arguments: int | bytes) -> None:
    if _function("syscall", len(arguments) + 1)(NUMBERS[call], *arguments) == -1:
        raise _refusal(call, ctypes.get_errno())


def _call(name: str, *arguments: int) -> int:
    result: int = _function(name, len(arguments))(*arguments)
    if result == -1:
        raise _refusal(name, ctypes.get_errno())
    return result


@cache
def _function(name: str, argument_count: int) -> Any:
    """A C library function whose arguments are all one register wide."""
    result = ctypes.c_long if name in ("syscall", "mmap") else ctypes.c_int
    prototype = ctypes.CFUNCTYPE(result, *[ctypes.c_void_p] * argument_count, use_errno=True)
    return prototype((name, ctypes.pythonapi))


def _refusal(call: str, number: int) -> CallFailed:
    return CallFailed(call, errno.errorcode.get(number, f"errno {number}"), os.strerror(number))

"""The baseline for pytest: set a policy, write four fresh pages, and check their node."""

import ctypes
import mmap
import os

import pytest

SET_MEMPOLICY, MOVE_PAGES, MPOL_BIND = 238, 279, 2  # x86-64
PAGES = 4
syscall = ctypes.CDLL(None).syscall


@pytest.mark.parametrize("case", range(int(os.environ["CASES"])))
def test_small(case):
    assert syscall(SET_MEMPOLICY, MPOL_BIND, ctypes.byref(ctypes.c_ulong(1)), 65) == 0
    with mmap.mmap(-1, PAGES * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE) as memory:
        memory.write(bytes([case % 256]) * len(memory))
        start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        addresses = (ctypes.c_void_p * PAGES)(*range(start, start + len(memory), mmap.PAGESIZE))
        nodes = (ctypes.c_int * PAGES)()
        assert syscall(MOVE_PAGES, 0, PAGES, addresses, None, nodes, 0) == 0
        assert list(nodes) == [0] * PAGES

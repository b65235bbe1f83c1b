"""`huge_pages: true` gives huge pages, or skips."""

import ctypes
import sys

import pytest

from planrunner.core.errors import Unsupported
from planrunner.core.units import KiB, MiB
from planrunner.host import features
from planrunner.host.native import open_host

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

SIZE = 4 * MiB + 8 * KiB
PR_SET_THP_DISABLE = 41


@pytest.fixture
def host():
    host = open_host()
    if features.HUGE_PAGES in host.machine.blocked:
        pytest.skip(host.machine.blocked[features.HUGE_PAGES])
    yield host
    withhold_huge_pages(False)


def withhold_huge_pages(is_on=True):
    """The kernel then gives small pages in silence, as it does when it has no huge one."""
    arguments = map(ctypes.c_ulong, (is_on, 0, 0, 0))
    assert ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *arguments) == 0


def test_small_pages_in_their_place_skip_the_write_and_every_later_look(host):
    address = host.allocate(SIZE, huge_pages=True)
    withhold_huge_pages()

    for use in (host.note_write, host.page_nodes, host.release):
        with pytest.raises(Unsupported, match="no huge page to give, and put 4 MiB of this buffer"):
            use(address, SIZE)


def test_a_write_that_the_host_was_not_told_of_is_verified_too(host):
    address = host.allocate(SIZE, huge_pages=True)
    withhold_huge_pages()
    ctypes.memset(address, 1, SIZE)

    with pytest.raises(Unsupported, match="no huge page to give"):
        host.release(address, SIZE)


def test_huge_pages_and_a_small_tail_pass_and_each_new_page_is_verified(host):
    address = host.allocate(SIZE, huge_pages=True)
    ctypes.memset(address, 1, 1)
    if not is_resident(address + MiB):
        pytest.skip("this machine has no huge page to give")
    host.note_write(address, 2 * MiB)
    host.note_write(address + 4 * MiB, 8 * KiB)
    host.page_nodes(address, SIZE)

    withhold_huge_pages()
    with pytest.raises(Unsupported, match="put 2 MiB"):
        host.note_write(address + 2 * MiB, 2 * MiB)


def is_resident(address):
    flag = ctypes.create_string_buffer(1)
    assert ctypes.CDLL(None).mincore(ctypes.c_void_p(address), ctypes.c_size_t(1), flag) == 0
    return flag.raw[0] & 1


def test_a_buffer_too_small_for_one_skips(host):
    with pytest.raises(Unsupported, match="a buffer of 64 KiB can hold none"):
        host.allocate(64 * KiB, huge_pages=True)

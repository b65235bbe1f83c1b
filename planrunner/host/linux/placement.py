"""Finding and moving pages: with `move_pages`, and by other means where that fails."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import compress

from planrunner.core.errors import CallFailed
from planrunner.core.memory import view
from planrunner.host.linux import pagemap, syscalls
from planrunner.host.linux.syscalls import address_of
from planrunner.host.protocol import UNKNOWN_NODE, Mode, Policy

Locate = Callable[[range, bool], "array[int]"]
"""Takes the pages, and whether they are known to be anonymous. Gives the node of each."""
Move = Callable[[range, int, Locate], None]

_REVEAL_ATTEMPTS = 3  # Balancing may be hiding pages as we reveal them.
_BATCH_PAGES = 1 << 15
_NEGATIVE = 0xFF  # The top byte of every negative errno: a quick way to rule them all out.


def locate_with_move_pages(pages: range, anonymous: bool) -> array[int]:
    nodes = _query(pages)
    if _NEGATIVE not in nodes.tobytes():
        return nodes
    for _ in range(_REVEAL_ATTEMPTS):
        if not _reveal_hidden(pages, nodes, anonymous):
            break
        nodes = _query(pages)
    return array("i", [node if node >= 0 else UNKNOWN_NODE for node in nodes])


def locate_with_get_mempolicy(pages: range, anonymous: bool) -> array[int]:
    nodes = _all_unknown(pages)
    with _no_migration_on_access():
        for index in compress(range(len(pages)), pagemap.resident(pages, anonymous)):
            nodes[index] = syscalls.node_of_page(pages[index])
    return nodes


def locate_on_only_node(node: int, pages: range, anonymous: bool) -> array[int]:
    """Locate pages where only one node has memory, so that any resident page is on it."""
    return array(
        "i", [node if is_in else UNKNOWN_NODE for is_in in pagemap.resident(pages, anonymous)]
    )


def move_with_move_pages(pages: range, node: int, locate: Locate) -> None:
    for count, addresses in _batches(pages):
        targets, statuses = array("i", [node]) * count, array("i", [0]) * count
        syscalls.move_pages(count, addresses, address_of(targets), address_of(statuses))


def move_with_mbind(pages: range, node: int, locate: Locate) -> None:
    """Move resident pages by binding them briefly, so that later writes are unaffected."""
    is_resident = bytes(found != UNKNOWN_NODE for found in locate(pages, False))
    for run in re.finditer(b"\x01+", is_resident):
        start, size = pages[run.start()], len(run[0]) * pages.step
        earlier = syscalls.range_policy(start)
        try:
            syscalls.mbind(start, size, Policy(Mode.BIND, (node,)), syscalls.MPOL_MF_MOVE)
        finally:
            syscalls.mbind(start, size, earlier)


def _query(pages: range) -> array[int]:
    nodes = _all_unknown(pages)
    statuses = address_of(nodes)
    for count, addresses in _batches(pages):
        syscalls.move_pages(count, addresses, 0, statuses)
        statuses += count * nodes.itemsize
    return nodes


def _all_unknown(pages: range) -> array[int]:
    return array("i", [UNKNOWN_NODE]) * len(pages)


def _batches(pages: range) -> Iterator[tuple[int, int]]:
    """The pages as C arrays: the length and address of each, valid until the next is asked for."""
    if len(pages) <= _BATCH_PAGES:  # So few are not worth numpy's import, of 0.1 s.
        addresses = array("Q", pages)
        yield len(pages), address_of(addresses)
        return
    from planrunner.core.numeric import np

    for first in range(0, len(pages), _BATCH_PAGES):
        part = pages[first : first + _BATCH_PAGES]
        batch = np.arange(part.start, part.stop, part.step, dtype=np.uint64)
        yield len(part), batch.ctypes.data


def _reveal_hidden(pages: range, nodes: array[int], anonymous: bool) -> bool:
    """Read each resident page that `move_pages` missed, and say whether there was one.

    Automatic balancing unmaps pages to learn who uses them, and some kernels then overlook them.
    """
    try:
        is_resident = pagemap.resident(pages, anonymous)
    except OSError:
        return False
    hidden = [pages[i] for i in compress(range(len(pages)), is_resident) if nodes[i] < 0]
    if hidden:
        with _no_migration_on_access():
            for page in hidden:
                bytes(view(page, 1))
    return bool(hidden)


@contextmanager
def _no_migration_on_access() -> Iterator[None]:
    """Give this thread a policy for the block, so that balancing does not move what it reads."""
    changed = False
    with suppress(CallFailed):
        if syscalls.thread_policy().mode is Mode.DEFAULT:
            syscalls.set_mempolicy(Policy(Mode.LOCAL))
            changed = True
    try:
        yield
    finally:
        if changed:
            syscalls.set_mempolicy(Policy())

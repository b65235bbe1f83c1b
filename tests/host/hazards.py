"""Provokes what only a real kernel with several nodes does, and prints the outcomes as JSON."""

import ctypes
import json
import os
import time

from planrunner.core.errors import CallFailed
from planrunner.core.memory import view
from planrunner.host.native import open_host
from planrunner.host.protocol import Mode, Policy
from tests.host.helpers import allocated

PATIENCE_SECONDS = 60


def move_pinned_page(host):
    """A pipe holds a reference to a page that was spliced into it, as a GPU driver does."""
    _, pipe = os.pipe()
    with allocated(host, 4, Policy(Mode.BIND, (0,))) as pages:
        pages.fill()
        ctypes.CDLL(None).vmsplice(pipe, (ctypes.c_size_t * 2)(pages.address, 1), 1, 0)
        try:
            pages.move(1)
        except CallFailed as failure:
            return str(failure)
    return "moved"


def outlast_balancing(host):
    """Write on node 0 and work on node 1, until balancing has fetched a decoy that it may move."""
    host.run_on(host.machine.usable_cpus(0))
    with allocated(host, 64) as written, allocated(host, 64) as idle, allocated(host, 64) as decoy:
        written.fill()
        for unannounced in (idle, decoy):
            view(unannounced.address, unannounced.size)[:] = b"x" * unannounced.size
        host.run_on(host.machine.usable_cpus(1))
        deadline = time.monotonic() + PATIENCE_SECONDS
        while 1 not in decoy.nodes() and time.monotonic() < deadline:
            written.read()
            decoy.read()
        found = {"written": written, "idle": idle, "decoy": decoy}
        return {name: sorted(set(pages.nodes())) for name, pages in found.items()}


if __name__ == "__main__":
    host = open_host()
    print(json.dumps({"pinned": move_pinned_page(host), "balancing": outlast_balancing(host)}))

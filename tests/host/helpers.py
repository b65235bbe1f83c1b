"""Using a host as the steps do."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from planrunner.core.errors import CallFailed
from planrunner.core.memory import view


def in_thread(host, function, *arguments):
    """Call a function in a fresh thread, which inherits this one's policy and CPUs."""
    with ThreadPoolExecutor(1, initializer=host.capture_thread_state()) as pool:
        return pool.submit(function, *arguments).result()


def status_of(function, *arguments):
    try:
        function(*arguments)
    except CallFailed as failure:
        return failure.status
    return "success"


class Pages:
    """An allocation, indexed by page."""

    def __init__(self, host, address, count):
        self.host, self.address, self.count = host, address, count
        self.page = host.machine.page_size
        self.size = count * self.page

    def write(self, *indices):
        for index in indices:
            self.host.note_write(self.address + index * self.page, 1)
            view(self.address + index * self.page, 1)[0] = 1
        return self

    def fill(self, data=b"\x5a"):
        self.host.note_write(self.address, self.size)
        view(self.address, self.size)[:] = data * (self.size // len(data))
        return self

    def read(self):
        return bytes(view(self.address, self.size))

    def nodes(self):
        return self.host.page_nodes(self.address, self.size).tolist()

    def move(self, node):
        self.host.move(self.address, self.size, node)


@contextmanager
def allocated(host, count, policy=None, huge_pages=False):
    pages = Pages(host, host.allocate(count * host.machine.page_size, policy, huge_pages), count)
    try:
        yield pages
    finally:
        host.release(pages.address, pages.size)

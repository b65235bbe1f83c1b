"""Child processes on Linux and other POSIX systems. Each leads a session of its own."""

from __future__ import annotations

import ctypes
import gc
import os
import re
import select
import signal
import socket
import struct
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from multiprocessing.connection import Connection as Connection
from pathlib import Path
from typing import IO, NoReturn

assert sys.platform != "win32"

_READ_AT_START_UP = ("LD_", "DYLD_", "MALLOC_", "GLIBC_TUNABLES")
_PR_SET_PDEATHSIG = 1
_IONBF = 2
_SECONDS_MID_MESSAGE = 10
_GUARDIAN = Path(__file__).with_name("guardian.py")
_libc = ctypes.CDLL(None)


def can_fork(env: Mapping[str, str | None]) -> bool:
    return not any(name.startswith(_READ_AT_START_UP) for name in env)


class Process:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._status: int | None = None
        self._oom_kills = _oom_kills_at(int(time.monotonic()))

    def has_ended(self) -> bool:
        if self._status is None:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
            self._status = os.waitstatus_to_exitcode(status) if pid else None
        return self._status is not None

    def wait(self, patience: float) -> bool:
        started = time.monotonic()
        while not self.has_ended() and (waited := time.monotonic() - started) < patience:
            time.sleep(max(0.0001, waited / 20))
        return self.has_ended()

    def stop(self, patience: float) -> int | None:
        """Kill the process group. Returns a `subprocess` status, or None if it will not die."""
        # The process itself too, in case it has not yet made its group.
        for target in (-self._pid, *(() if self.has_ended() else (self._pid,))):
            with suppress(ProcessLookupError, PermissionError):
                os.kill(target, signal.SIGKILL)
        self.wait(patience)
        return self._status

    def likely_cause(self, status: int) -> str:
        if status == -signal.SIGKILL and _oom_kills() > self._oom_kills:
            _oom_kills_at.cache_clear()
            return ", from the kernel's out-of-memory killer"
        return ""


@lru_cache(maxsize=1)
def _oom_kills_at(second: int) -> int:
    """The OOM kill count, cached for a second.

    Reading it for every child would add a tenth to the cost of starting one.
    """
    return _oom_kills()


def _oom_kills() -> int:
    with suppress(OSError):
        if match := re.search(rb"\noom_kill (\d+)", Path("/proc/vmstat").read_bytes()):
            return int(match[1])
    return 0


def fork(main: Callable[[], None]) -> Process:
    parent = os.getpid()
    # If SIGCHLD was inherited as ignored, statuses are lost and `subprocess` reads them as 0.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _libc.fflush(None)  # Or the child would write our C buffers again as it exits.
    if pid := os.fork():
        return Process(pid)
    try:
        gc.freeze()  # A collection would write to, and so copy, every page that we inherited.
        settle(parent)
        main()
    finally:
        os._exit(1)


def spawn(
    arguments: list[str],
    environment: Mapping[str, str],
    stdin: IO[bytes],
    output: IO[bytes],
    connection: Connection,
) -> Process:
    def become_python() -> None:
        for descriptor, file in enumerate((stdin, output, output)):
            os.dup2(file.fileno(), descriptor)
        os.set_inheritable(connection.fileno(), True)
        os.execve(sys.executable, [sys.executable, *arguments], environment)

    return fork(become_python)


def spawn_without_fork(
    arguments: list[str],
    environment: Mapping[str, str],
    stdin: IO[bytes],
    output: IO[bytes],
    descriptors: Sequence[int],
) -> Process:
    """Start a child with `posix_spawn`.

    The child ends with our process group until it settles, and with this thread afterwards.
    """
    copies = [(file.fileno(), number) for number, file in enumerate((stdin, output, output))]
    copies += [(number, number) for number in descriptors]  # which keeps them open
    actions = [(os.POSIX_SPAWN_DUP2, *copy) for copy in copies]
    argv = [sys.executable, *arguments]
    return Process(os.posix_spawn(argv[0], argv, environment, file_actions=actions))


def pipe() -> tuple[Connection, Connection]:
    """Our end and the child's, with timeouts so that a child frozen mid-message cannot block us."""
    ours, theirs = socket.socketpair()
    for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
        ours.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", _SECONDS_MID_MESSAGE, 0))
    return Connection(ours.detach()), Connection(theirs.detach())


def wait(connections: list[Connection], timeout: float) -> list[Connection]:
    """Like `multiprocessing.connection.wait`, without building a selector each time."""
    by_descriptor, poller = {each.fileno(): each for each in connections}, select.poll()
    for descriptor in by_descriptor:
        poller.register(descriptor, select.POLLIN)
    return [by_descriptor[descriptor] for descriptor, _ in poller.poll(timeout * 1000)]


def inherit_connection(handle: int) -> Connection:
    os.set_inheritable(handle, False)
    return Connection(handle)


def settle(parent: int) -> None:
    """Give the child its own session and tie its life to the parent.

    Call it first, on the main thread.
    """
    if os.getsid(0) != os.getpid():  # A spawned child comes here twice.
        os.setsid()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    if sys.platform == "linux":
        _libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        # When a case exhausts a node, the kernel should kill its worker and no bystander.
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")
    if os.getppid() != parent:
        os._exit(1)


def exit_normally() -> NoReturn:
    _libc.exit(0)
    raise AssertionError


def unbuffer_c_output() -> None:
    with suppress(ValueError):  # The C library has another name for it.
        _libc.setvbuf(ctypes.c_void_p.in_dll(_libc, "stdout"), None, _IONBF, 0)


@cache
def guard_descendants() -> None:
    """Start the guardian, in a group of its own so that it is not stopped with us."""
    reader, _kept_open_until_we_die = os.pipe()
    argv = [sys.executable, "-I", "-S", str(_GUARDIAN)]
    as_stdin = [(os.POSIX_SPAWN_DUP2, reader, 0)]
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    os.posix_spawn(argv[0], argv, environment, file_actions=as_stdin, setpgroup=0)
    os.close(reader)

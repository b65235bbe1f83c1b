"""A small program that outlives a worker, to kill whatever the worker started.

It kills the worker's whole session, since `timeout`, `mpirun` and shells make groups of their own.
Its standard input is a pipe that the worker holds open. It imports nothing of planrunner's.
"""

import os
import select
import sys

assert sys.platform != "win32"

_SIGKILL = 9


def _kill(pid: int, session: int) -> bool:
    try:
        if os.getsid(pid) == session:
            os.kill(pid, _SIGKILL)
            return True
    except OSError:
        pass
    return False


def main() -> None:
    worker = os.getsid(0)
    # A fork of the worker would keep the pipe open, so look at the parent too.
    while os.getppid() == worker and not select.select([0], [], [], 1.0)[0]:
        pass
    if sys.platform != "linux":
        os.killpg(worker, _SIGKILL)
        return
    done = {os.getpid()}
    while True:  # One may have forked since the list was made.
        pids = {int(name) for name in os.listdir("/proc") if name.isdigit()}  # noqa: PTH208
        if not (killed := {pid for pid in pids - done if _kill(pid, worker)}):
            return
        done |= killed


if __name__ == "__main__":
    main()

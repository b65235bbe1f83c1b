"""A plugin whose steps misbehave, or tell where and when they ran."""

import ctypes
import os
import signal
import sys
import threading
import time
from pathlib import Path

from planrunner import CheckFailed, Context, step

_libc = ctypes.CDLL(None)


def _deadlock():
    mutex = ctypes.create_string_buffer(64)
    # Through PyDLL, so that it keeps the GIL too and no Python in the worker can step in.
    for _ in range(2):
        ctypes.PyDLL(None).pthread_mutex_lock(mutex)


_FAULTS = {
    "segfault": lambda: _libc.strlen(None),
    "abort": _libc.abort,
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "exit": lambda: _libc.exit(0),
    "hang": threading.Event().wait,
    "deadlock": _deadlock,
    "none": lambda: None,
}


@step("lab.fault", check=True)
def fault(context: Context, how: str) -> None:
    """Print through C's buffered stdout, and then go wrong."""
    _libc.printf(b"about to %s", how.encode())
    _FAULTS[how]()


@step("lab.fault_in_clean_up", check=True)
def fault_in_clean_up(context: Context, how: str) -> None:
    """Go wrong after the last step."""
    context.defer(_FAULTS[how])


@step("lab.fault_on_cue", check=True)
def fault_on_cue(context: Context, how: str) -> None:
    """Go wrong once the file `cue` exists, as a runtime's helper thread might."""

    def lurk():
        while not Path("cue").exists():
            time.sleep(0.01)
        _FAULTS[how]()

    Path("lurker").write_text(str(os.getpid()))
    threading.Thread(target=lurk, daemon=True).start()


@step("lab.outlast_lurker", check=True)
def outlast_lurker(context: Context) -> None:
    """Give the cue once the first case is in the journal, and wait for its worker to die."""
    while '"case"' not in Path("results/results.jsonl").read_text():
        time.sleep(0.01)
    Path("cue").touch()
    stat = Path("/proc", Path("lurker").read_text(), "stat")
    while ") Z " not in stat.read_text():
        time.sleep(0.01)


@step("lab.pid", check=True)
def pid(context: Context) -> None:
    """Print the worker's process id."""
    print(os.getpid())


@step("lab.log", check=True)
def log(context: Context, text: str | int) -> None:
    """Add a line to the file `log`."""
    with Path("log").open("a") as file:
        file.write(f"{text}\n")


@step("lab.fail_at_first", check=True)
def fail_at_first(context: Context, name: str | int, times: int, how: str = "none") -> None:
    """Go wrong this many times, across workers and runs."""
    with Path(f"tries-{name}").open("a") as file:
        file.write(".")
        tries = file.tell()
    if tries <= times:
        _FAULTS[how]()
        raise CheckFailed(f"try {tries} failed")


@step("lab.flood", check=True)
def flood(context: Context, mebibytes: int) -> None:
    """Print a lot. The middle is a hole in the file, so that it costs no disk."""
    os.write(1, b"first words \xff\x1b[31m")
    os.lseek(1, mebibytes << 20, os.SEEK_CUR)
    os.write(2, b"last words")


@step("lab.fork", check=True)
def fork(context: Context) -> None:
    """Leave a copy of the worker behind, which holds all of its descriptors."""
    if not (child := _libc.fork()):
        _libc.sleep(300)
        _libc._exit(0)
    log(context, child)


@step("lab.perturbed")
def perturbed(context: Context) -> int:
    """A byte of fresh memory from malloc, which MALLOC_PERTURB_ decides at start-up."""
    _libc.malloc.restype = ctypes.c_void_p
    return ctypes.string_at(_libc.malloc(5000), 5000)[100]


_FAREWELL = ctypes.create_string_buffer(b"goodbye")
_EXIT_HANDLERS = {
    "segfault": (_libc.strlen, None),
    "abort": (_libc.abort, None),
    "status": (_libc._exit, ctypes.c_void_p(3)),
    "hang": (_libc.pause, None),
    "none": (_libc.getpid, None),
}


@step("lab.fault_at_exit", check=True)
def fault_at_exit(context: Context, how: str) -> None:
    """Have the C library's exit handlers say goodbye, and then go wrong."""
    for handler, argument in (_EXIT_HANDLERS[how], (_libc.puts, _FAREWELL)):
        _libc["__cxa_atexit"](handler, argument, None)


@step("lab.fail_in_clean_up")
def fail_in_clean_up(context: Context, message: str) -> None:
    """Fail a check after the last step."""

    def fail():
        raise CheckFailed(message)

    context.defer(fail)


_in_step = threading.Barrier(2)


@step("lab.fail_together", check=True)
def fail_together(context: Context, message: str) -> None:
    """Fail once two threads are in this step, so that neither is cancelled."""
    _in_step.wait()
    raise CheckFailed(message)


@step("lab.refuse", check=True)
def refuse(context: Context, after_a_failure: bool = False) -> None:
    """End the process as the emulator does. A sibling may first be given time to fail."""
    if after_a_failure:
        _in_step.wait()
        while not context.case.services.breadcrumbs.notes():
            time.sleep(0.01)
    os.write(2, b"planrunner: the emulator cannot run v_nothing\n")
    os._exit(77)


@step("lab.imported")
def imported(context: Context) -> None:
    """Print the packages that the worker has imported."""
    print(*(name for name in list(sys.modules) if name.count(".") < 2))

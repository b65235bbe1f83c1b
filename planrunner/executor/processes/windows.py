"""Child processes on Windows. Each is spawned, and is in a Job Object that ends with us."""

from __future__ import annotations

import ctypes
import os
import struct
import subprocess
import sys
import time
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from multiprocessing import connection as connections
from typing import IO, Any, NoReturn

assert sys.platform == "win32"

from planrunner.host.windows.dlls import SystemDlls  # noqa: E402

Connection = connections.PipeConnection

_EXTENDED_LIMIT_INFORMATION = 9
_LIMITS = struct.Struct("<16xI124x")  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION: only its flags
_KILL_ON_JOB_CLOSE, _DIE_ON_UNHANDLED_EXCEPTION = 0x2000, 0x400
_RIGHTS_TO_ASSIGN = 0x101  # PROCESS_SET_QUOTA | PROCESS_TERMINATE
_NO_ERROR_DIALOGS = 0x8003  # for a critical error, a crash, and a file that is not found
_STOPPED, _ABORTED = 1, 3
_IONBF = 4
_MOST_HANDLES_PER_WAIT = 60
_SECONDS_BETWEEN_LOOKS = 0.002
_dlls = SystemDlls()


class Process:
    """A child in a Job Object. Only we hold the job, so Windows ends it however we exit."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process
        try:
            self._job = _new_job(process.pid)
        except OSError:
            process.kill()
            raise

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def wait(self, patience: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        return self.has_ended()

    def stop(self, patience: float) -> int | None:
        """End the whole job. Returns a `subprocess` status, or None if it will not die."""
        _dlls.call("TerminateJobObject", self._job, _STOPPED)
        _dlls.call("CloseHandle", self._job)
        self.wait(patience)
        return self._process.returncode

    def likely_cause(self, status: int) -> str:
        return ", as abort() does" if status == _ABORTED else ""


def _new_job(pid: int) -> int:
    job = _call("CreateJobObjectW", None, None)
    limits = _LIMITS.pack(_KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION)
    _call("SetInformationJobObject", job, _EXTENDED_LIMIT_INFORMATION, limits, len(limits))
    process = _call("OpenProcess", _RIGHTS_TO_ASSIGN, False, pid)
    try:
        _call("AssignProcessToJobObject", job, process)
    finally:
        _dlls.call("CloseHandle", process)
    return job


def _call(function: str, *arguments: object) -> int:
    if result := _dlls.call(function, *arguments):
        return result
    raise ctypes.WinError(_dlls.last_error())


def spawn(
    arguments: list[str],
    environment: Mapping[str, str],
    stdin: IO[bytes],
    output: IO[bytes],
    connection: Connection[Any, Any],
) -> Process:
    """Start a child. It joins its job before it gets a case, so before it can start a program."""
    # A virtual environment's python.exe is a launcher, whose child could be born outside the job.
    # Start the real one, and tell it of the environment as the launcher would.
    python = getattr(sys, "_base_executable", sys.executable)
    if python != sys.executable:
        environment = {**environment, "__PYVENV_LAUNCHER__": sys.executable}
    os.set_handle_inheritable(connection.fileno(), True)
    process = subprocess.Popen(
        [python, *arguments],
        env=environment,
        stdin=stdin,
        stdout=output,
        stderr=output,
        startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": [connection.fileno()]}),
        # With a hidden console of its own, it gets neither our Ctrl-C nor our Ctrl-Break.
        creationflags=subprocess.CREATE_NO_WINDOW,
    )
    return Process(process)


def inherit_connection(handle: int) -> Connection[Any, Any]:
    os.set_handle_inheritable(handle, False)
    return Connection(handle)


def settle(parent: int) -> None:
    """Turn off error dialogs in the child, which would keep a crashed process waiting."""
    _dlls.call("SetErrorMode", _NO_ERROR_DIALOGS)


def exit_normally() -> NoReturn:
    try:
        ctypes.CDLL("ucrtbase").exit(0)
    except OSError:  # ctypes turns a crash in a handler into this.
        traceback.print_exc()
    os._exit(_ABORTED)


def unbuffer_c_output() -> None:
    runtime = ctypes.CDLL("ucrtbase")
    standard_stream = runtime["__acrt_iob_func"]
    standard_stream.restype = ctypes.c_void_p
    for number in (1, 2):
        runtime.setvbuf(ctypes.c_void_p(standard_stream(number)), None, _IONBF, ctypes.c_size_t(0))


def guard_descendants() -> None:
    """Do nothing: descendants inherit the child's job, and end with it."""


pipe = connections.Pipe


def wait(waited_for: Sequence[Connection[Any, Any]], timeout: float) -> list[Any]:
    """Wait for any of these. Windows waits for at most 64 at once, so more are polled."""
    size = _MOST_HANDLES_PER_WAIT
    if len(waited_for) <= size:
        return _wait_for_a_few(waited_for, timeout)
    turns = [waited_for[start : start + size] for start in range(0, len(waited_for), size)]
    deadline = time.monotonic() + timeout
    while True:
        ready = [each for turn in turns for each in _wait_for_a_few(turn, 0)]
        if ready or time.monotonic() >= deadline:
            return ready
        time.sleep(_SECONDS_BETWEEN_LOOKS)


def _wait_for_a_few(waited_for: Sequence[Connection[Any, Any]], timeout: float) -> list[Any]:
    try:
        return connections.wait(waited_for, timeout)
    except InterruptedError:  # Ctrl-C, whose handler has run. Only on POSIX does Python retry.
        return []

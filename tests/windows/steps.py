"""A plugin whose steps misbehave as a driver might. It runs on Windows."""

import ctypes
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from planrunner.api import Context, step
from planrunner.core.memory import view

WORKER = os.urandom(8).hex()  # Windows soon gives a dead process's id to another.


@step("probe.crash")
def crash(context: Context) -> None:
    """Print through the C runtime, then write to an address that is not mapped."""
    ctypes.CDLL("ucrtbase").puts(b"last words")
    view(1, 1)[0] = 0


@step("probe.crash_in_a_call")
def crash_in_a_call(context: Context) -> None:
    """The same inside a ctypes call, which catches it."""
    ctypes.memset(1, 0, 1)


@step("probe.abort")
def abort(context: Context) -> None:
    """As a failed assertion in C does."""
    os.abort()


@step("probe.abort_at_exit")
def abort_at_exit(context: Context) -> None:
    """Have the C runtime's exit handlers abort."""
    runtime = ctypes.CDLL("ucrtbase")
    runtime._crt_atexit(runtime.abort)


@step("probe.python")
def python(context: Context) -> str:
    """The path of a program that is surely there."""
    return sys._base_executable


@step("probe.say")
def say(context: Context, text: str) -> None:
    """Print text, which worker this is, and bytes that text mode would mangle."""
    print(text, WORKER)
    os.write(1, b"a\x1ab\n")


@step("probe.environment")
def environment(context: Context, name: str) -> list[str]:
    """The virtual environment, and the value of a variable."""
    return [Path(sys.prefix).name, os.environ.get(name, "unset")]


@step("probe.hang")
def hang(context: Context) -> None:
    """Start a program that never ends, write down what this worker is, and wait for ever."""
    program = subprocess.Popen([sys._base_executable, "-c", "import time; time.sleep(600)"])
    kernel32, on_console = ctypes.WinDLL("kernel32"), (ctypes.c_uint32 * 64)()
    kernel32.GetConsoleProcessList(on_console, len(on_console))
    facts = {
        "pids": [os.getpid(), program.pid],
        "on_console": [pid for pid in on_console if pid],
        "error_mode": kernel32.GetErrorMode(),
    }
    Path("worker.tmp").write_text(json.dumps(facts))
    Path("worker.tmp").replace("worker.json")
    time.sleep(600)

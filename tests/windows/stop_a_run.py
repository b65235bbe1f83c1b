"""stop_a_run.py HOW ARGUMENTS...   Runs on Windows: stops a run once `probe.hang` has begun.

Writes to facts.json its exit status, that of a rival run, and which of its processes live on.
"""

import _winapi
import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

how, *arguments = sys.argv[1:]
kernel32 = ctypes.WinDLL("kernel32")


def start():
    """Not through the launcher, whose own Job Object could do planrunner's work for it."""
    return subprocess.Popen(
        [sys._base_executable, "-m", "planrunner", "run", *arguments],
        env=os.environ | {"__PYVENV_LAUNCHER__": sys.executable},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
    )


def is_alive(process, milliseconds):
    return _winapi.WaitForSingleObject(process, milliseconds) == _winapi.WAIT_TIMEOUT


kernel32.FreeConsole()
assert kernel32.AllocConsole()  # Ctrl-C goes to all that share it, as in a user's window.
signal.signal(signal.SIGINT, signal.SIG_IGN)
supervisor = start()
while not Path("worker.json").exists():
    assert supervisor.poll() is None
    time.sleep(0.05)
facts = json.loads(Path("worker.json").read_text()) | {"supervisor": supervisor.pid}
processes = [_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid) for pid in facts["pids"]]
facts["before"] = [is_alive(each, 0) for each in processes]
if how == "kill":
    facts["rival"] = start().wait()
    supervisor.kill()
else:
    assert kernel32.GenerateConsoleCtrlEvent(signal.CTRL_C_EVENT, 0)
facts["status"] = supervisor.wait(60)
facts["after"] = [is_alive(each, 20_000) for each in processes]
Path("facts.json").write_text(json.dumps(facts))

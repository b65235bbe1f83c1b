"""Runs Windows CPython under Wine, in the virtual environment that wine-setup.sh makes."""

import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support import cli
from tests.support.needs import CACHE, ROOT, need, need_program

_HOME = CACHE / "wine"
SITE_PACKAGES = _HOME / "venv/Lib/site-packages"
LAUNCHER = _HOME / "venv/Scripts/python.exe"


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def _environment(changes=None):
    settings = {
        "WINEPREFIX": _HOME / "prefix",
        "WINEDEBUG": "-all",
        # Microsoft's C runtime, which comes with this Python: Wine's lacks what numpy calls.
        # No debugger, which Wine 8 starts on a crash whatever the error mode.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;winedbg.exe=d",
        "PYTHONPATH": windows_path(ROOT),
        "PYTHONDONTWRITEBYTECODE": None,  # Each start would compile everything again.
        "LC_ALL": "C.UTF-8",  # how Wine reads file names
        **dict.fromkeys(["DISPLAY", "WAYLAND_DISPLAY", "PYTHONIOENCODING", "PYTHONUTF8"]),
    }
    return cli.environment(settings | (changes or {}))


@contextmanager
def server():
    """Keeps Wine started, which takes seconds. The last test process to leave stops it."""
    need(sys.platform == "linux" and SITE_PACKAGES.joinpath("pydantic").is_dir(), "Windows Python")
    need_program("wine")
    import fcntl

    with (_HOME / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        # With no pipes, which Wine's services would inherit and keep open.
        _quietly("wineserver", "--persistent=60")
        _quietly("wine", "cmd", "/c", "exit")
        try:
            yield
        finally:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _quietly("wineserver", "--kill")
                _quietly("wineserver", "--wait")


def _quietly(*command):
    nowhere = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    subprocess.run(command, env=_environment(), timeout=120, **nowhere)


def start_python(*arguments, cwd, env=None):
    return subprocess.Popen(
        ["wine", LAUNCHER, *map(str, arguments)],
        cwd=cwd,
        env=_environment(env),
        **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
        encoding="utf-8",
        errors="backslashreplace",
    )


def finish(process, timeout=180):
    """No command may ever end in a traceback."""
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    finally:
        process.kill()
    assert "Traceback" not in stderr, stderr
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def python(*arguments, cwd, env=None):
    return finish(start_python(*arguments, cwd=cwd, env=env))


def planrunner(*arguments, cwd, env=None):
    return python("-m", "planrunner", *arguments, cwd=cwd, env=env)


def run(*arguments, cwd, env=None):
    return cli.Results(Path(cwd, "results"), planrunner("run", *arguments, cwd=cwd, env=env))

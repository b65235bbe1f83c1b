"""Runs the command line with the lab's steps, in the background, or under restrictions."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support import cli
from tests.support.junit import assert_valid_junit
from tests.support.needs import need, need_program

LAB = ("--plugin", str(Path(__file__).with_name("lab.py")))
PASSING = "tests: [{name: fine, steps: [assert: 1 < 2]}]"
AS_A_USER = ("unshare", "--user", "--map-user=1000", "--map-group=1000")
WITH_PRIVATE_MOUNTS = ("unshare", "--user", "--map-root-user", "--mount")

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def run_lab(text, *arguments, cwd, env=None):
    """With no GPU, unless the arguments name a backend."""
    return cli.run_text(text, *LAB, "--backend", "none", *arguments, cwd=cwd, env=env)


def statuses(results):
    """By id without the plan's name, in the journal's order."""
    by_id = {case["id"].partition("/")[2]: case["status"] for case in results.cases}
    assert len(by_id) == len(results.cases)
    return by_id


def notes(results):
    return "\n".join(results.header["notes"])


def logged(folder):
    log = folder / "log"
    return log.read_text().splitlines() if log.exists() else []


def assert_reports(out):
    """Both are there and whole. Give JUnit's counts."""
    assert (out / "report.html").read_text(encoding="utf-8").rstrip().endswith("</html>")
    return assert_valid_junit(out / "junit.xml")


def whole_lines(out):
    """Of a journal that may be torn, or not yet there."""
    with suppress(FileNotFoundError):
        return list(map(json.loads, (out / "results.jsonl").read_text().split("\n")[:-1]))
    return []


def shell(script, cwd, under=(), env=None):
    """Run a bash script in which `planrunner` is the command line."""
    if under and under[0] == "unshare":
        need_program("unshare")
        need(subprocess.run([*under, "true"]).returncode == 0, "user namespaces")
    done = subprocess.run(
        [*under, "bash", "-c", f'planrunner() {{ "$PYTHON" -m planrunner "$@"; }}\n{script}'],
        cwd=cwd,
        env=cli.environment({"PYTHON": sys.executable, **(env or {})}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert "Traceback" not in done.stderr and "Exception ignored" not in done.stderr, done.stderr
    return done


@contextmanager
def running(*arguments, cwd, env=None):
    """`planrunner run plan.yaml`, leading a process group as a shell's job does."""
    command = [*cli.PLANRUNNER, "run", "plan.yaml", *LAB, *arguments]
    with (cwd / "console").open("w") as console:
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env=cli.environment(env),
            stdin=subprocess.DEVNULL,
            stdout=console,
            stderr=console,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return value


def _state_and_parent(pid):
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[:2]
    except (OSError, ValueError):
        return "X", 0
    return state, int(parent)


def is_alive(pid):
    return _state_and_parent(pid)[0] not in "ZX"


def children(parent):
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())  # noqa: PTH208
    return [pid for pid in pids if _state_and_parent(pid)[1] == parent and is_alive(pid)]


def descendants(parent):
    return [pid for child in children(parent) for pid in (child, *descendants(child))]


def wait_until_gone(pids):
    wait_until(lambda: not any(map(is_alive, pids)))

"""Times whole commands, in turn, so that a busy moment hits each of them alike."""

import os
import subprocess
import time
from statistics import median
from typing import NamedTuple

from tests.support.cli import environment


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process."""


def timed(command, folder, env=None):
    # Every contender keeps its bytecode, as an installed package does.
    env = {"PYTHONDONTWRITEBYTECODE": None} | (env or {})
    log = folder / "benchmark.log"
    with log.open("wb") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=environment(env), stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, log.read_text()[-2000:]
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6)


def alternate(rounds, *contenders):
    """The median of what each function gives, after a round to warm up."""
    _, *samples = ([contender() for contender in contenders] for _ in range(1 + rounds))
    return [median(column) for column in zip(*samples, strict=True)]

"""A plan and a machine that can be changed, and the real commands run on them in this process.

Only the running of cases is replaced: `World.supervisor` stands in for the supervisor.
"""

import json
import os
import signal
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from planrunner.cli import planrunner
from planrunner.core.records import RUNNER_TEST, CaseRecord, Status

TESTS = {
    "a": "{name: a, tags: [x], matrix: {n: SIZES}, steps: [assert: n < EDIT]}",
    "g": "{name: g, matrix: {gpu: $machine.gpus}, steps: [assert: gpu < EDIT]}",
    "s": "{name: s, tags: [x], steps: [exec: [checks/script, EDIT]]}",
    "v": "{name: v, steps: [assert: machine.env.LEVEL != 'EDIT']}",
}
SELECTIONS = {
    (): lambda case: True,
    ("-k", "=1"): lambda case: "=1" in case,
    ("-k", "p/g"): lambda case: case.startswith("p/g"),
    ("--case", "p/v"): lambda case: case == "p/v",
    ("--tag", "x"): lambda case: case[2] in "as",
    ("--exclude-tag", "x"): lambda case: case[2] not in "as",
    ("--where", "n > 1"): lambda case: case in ("p/a[n=2]", "p/a[n=3]"),
}


class Killed(BaseException):
    """SIGKILL: nothing more is written."""


class Done(NamedTuple):
    status: int | None
    """None if it was killed."""
    text: str


@dataclass
class World:
    """Its files are in the current folder."""

    sizes: tuple = (1, 2)
    edits: dict = field(default_factory=lambda: dict.fromkeys(TESTS, 0))
    """The plan's tests, and how often each was edited."""
    script: int = 0
    level: int = 0
    timeout: str | None = None
    host: str = "h1"
    gpus: int = 2
    kernel: int = 0
    outcomes: dict = field(default_factory=dict)
    """Of the cases that do not pass."""
    crashes_at_exit: bool = False
    ran: list = field(default_factory=list)
    """The records of the last command's cases."""
    stop: tuple = ("", 0)
    """How the next run is cut short, and after how many cases."""
    was_stopped: bool = False

    def cases(self):
        rows = {"a": [f"[n={n}]" for n in self.sizes]}
        rows["g"] = [f"[gpu={gpu}]" for gpu in range(self.gpus)]
        return {f"p/{test}{row}" for test in self.edits for row in rows.get(test, [""])}

    def plan(self):
        """What shards must agree on."""
        return sorted(self.cases()), {test: self._version(test) for test in self.edits}

    def stamp(self, case):
        """All that a case's result depends on."""
        machine = (self.host, self.gpus, self.kernel, self.timeout)
        return repr((machine, self._version(case[2]), case[2] == "v" and self.level))

    def _version(self, test):
        return self.edits.get(test), {"a": self.sizes, "s": self.script}.get(test)

    def save(self):
        tests = [TESTS[name].replace("EDIT", str(edits)) for name, edits in self.edits.items()]
        plan = f"tests: [{', '.join(tests)}]".replace("SIZES", str(list(self.sizes)))
        Path("p.yaml").write_text(plan)
        Path("checks").mkdir(exist_ok=True)
        Path("checks/script").write_text(f"exit {self.script}")
        Path("checks/script").chmod(0o755)
        node = {"id": 0, "cpus": "0", "total_bytes": 1 << 30}
        gpu = {"name": "MI210", "arch": "gfx90a", "node": 0, "total_bytes": 1 << 30}
        machine = {"kernel": f"6.{self.kernel}.0", "nodes": [node], "gpus": [gpu] * self.gpus}
        Path("machine.json").write_text(json.dumps(machine))
        os.environ.update(LEVEL=str(self.level), SLURMD_NODENAME=self.host)

    def run(self, *flags):
        self.ran, self.was_stopped = [], False
        timeout = ["--timeout", self.timeout] if self.timeout else []
        return command("run", "p.yaml", "--topology", "machine.json", *timeout, *flags)

    def supervisor(self, _config, policy, interrupts, on_record, _on_tick):
        return _Supervisor(self, policy, interrupts, on_record)


class _Supervisor:
    abandoned = None

    def __init__(self, world, policy, interrupts, on_record):
        self.world, self.policy, self.interrupts = world, policy, interrupts
        self.on_record = on_record

    def run(self, cases):
        world = self.world
        for case in cases:
            if self._is_stopped():
                return
            record = case.record(world.outcomes.get(case.id, Status.PASSED))
            record.output = world.stamp(case.id)
            if record.status is Status.SKIPPED and self.policy.no_skips:
                record.status = Status.FAILED
            self._give(record)
        tests = sorted({each.test for each in world.ran if each.status is not Status.SKIPPED})
        if not self._is_stopped(is_last=True) and world.crashes_at_exit and "p/g" in tests:
            error = f"{RUNNER_TEST}[exit after {world.ran[-1].id}]"
            self._give(CaseRecord(error, Status.ERROR, suspects=tests))

    def _give(self, record):
        self.world.ran.append(record)
        self.on_record(record)

    def _is_stopped(self, is_last=False):
        world, (how, after) = self.world, self.world.stop
        if how and len(world.ran) >= after:
            world.was_stopped = True
            if how == "kill":
                raise Killed
            self.interrupts.signal = signal.SIGTERM
        elif self.policy.fail_fast and not is_last:
            world.was_stopped = any(record.status.is_bad for record in world.ran)
        return world.was_stopped


def command(*arguments):
    output = StringIO()
    with redirect_stdout(output), redirect_stderr(output):
        try:
            planrunner.main(list(map(str, arguments)), prog_name="planrunner")
        except SystemExit as end:
            status = end.code
        except Killed:
            status = None
    return Done(status, " ".join(output.getvalue().split()))

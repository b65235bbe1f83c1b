"""Runs the real command line, as a user would, and reads what it leaves."""

import json
import os
import subprocess
import sys
import textwrap
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tests.support.needs import ROOT

PLANRUNNER = [sys.executable, "-m", "planrunner"]
PLANS = ROOT / "plans"


def environment(changes=None):
    merged = os.environ | {"PYTHONPATH": str(ROOT)} | (changes or {})
    return {name: str(value) for name, value in merged.items() if value is not None}


def planrunner(*arguments, cwd, env=None, timeout=300):
    """No command may ever end in a traceback."""
    done = subprocess.run(
        [*PLANRUNNER, *map(str, arguments)],
        cwd=cwd,
        env=environment(env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def write_plan(folder, text, name="plan.yaml"):
    path = Path(folder, name)
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


@dataclass
class Results:
    """An output folder, and the command that wrote it."""

    out: Path
    done: subprocess.CompletedProcess | None = None

    @cached_property
    def lines(self):
        text = (self.out / "results.jsonl").read_text(encoding="utf-8")
        return [json.loads(line) for line in text.splitlines()]

    @property
    def header(self):
        return self.lines[0]

    @property
    def cases(self):
        return [line for line in self.lines if line["type"] == "case"]

    @property
    def counts(self):
        return dict(Counter(case["status"] for case in self.cases))

    @property
    def exit_code(self):
        return self.done.returncode

    def having(self, *statuses):
        return [case for case in self.cases if case["status"] in statuses]

    def __getitem__(self, id_without_plan):
        (case,) = (c for c in self.cases if c["id"].partition("/")[2] == id_without_plan)
        return case


def run(*arguments, cwd, env=None, timeout=300):
    done = planrunner("run", *arguments, cwd=cwd, env=env, timeout=timeout)
    return Results(Path(cwd, "results"), done)


def run_text(text, *arguments, cwd, env=None):
    """Run a plan given as text. It is named `plan`."""
    write_plan(cwd, text)
    return run("plan.yaml", *arguments, cwd=cwd, env=env)

"""Runs Python in a new process, since hip-python keeps the first library that it loads."""

import os
import subprocess
import sys
from textwrap import dedent

from tests.support.needs import ROOT

_PRELUDE = """
from planrunner.core.errors import CallFailed, PlanMistake, Unsupported
from planrunner.gpu.protocol import CompileFailed, NoRuntime
from planrunner.gpu.runtimes import open_runtime
from planrunner.host.native import open_host

def attempt(function, *arguments):
    try:
        print(function(*arguments))
    except (CallFailed, CompileFailed, NoRuntime, PlanMistake, Unsupported) as error:
        print(f"{type(error).__name__}: {error}")

host = open_host()
"""


def python_command(code):
    return [sys.executable, "-c", _PRELUDE + dedent(code)]


def environment(**variables):
    inherited = {k: v for k, v in os.environ.items() if not k.endswith("_VISIBLE_DEVICES")}
    return inherited | {"PYTHONPATH": str(ROOT)} | {k: str(v) for k, v in variables.items()}


def run_python(code, **variables):
    command, env = python_command(code), environment(**variables)
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


def printed_by(code, **variables):
    result = run_python(code, **variables)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()

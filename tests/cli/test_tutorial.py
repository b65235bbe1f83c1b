"""Follows the tutorial: saves its files, runs every command, and finds the output that it shows."""

import re
import subprocess
import sys

from tests.codegen.hip_header import include_folder
from tests.support import cli, rocm
from tests.support.needs import ROOT, need_program

BLOCK = re.compile(r"(?:as `(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def steady(text):
    return " ".join(re.sub("0x[0-9a-f]+", "ADDRESS", text).split())


def run(command, folder, env):
    script = f'planrunner() {{ "{sys.executable}" -m planrunner "$@"; }}\n{command}'
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", script],
        cwd=folder,
        env=env,
        capture_output=True,
        text=True,
        timeout=300,
    )
    printed, (_, _, status) = done.stdout + done.stderr, command.partition("# exits with ")
    assert done.returncode == int(status or 0), f"{command}\n{printed}"
    return printed


def test_the_tutorial(tmp_path):
    need_program("jq")
    env = cli.environment(rocm.emulated(CPATH=include_folder()))
    folder, printed, kinds = tmp_path, "", set()
    for name, kind, text in BLOCK.findall((ROOT / "docs/tutorial.md").read_text(encoding="utf-8")):
        kinds.add(kind)
        if kind == "yaml":
            (folder / name).write_text(text)
        elif kind == "sh":
            printed = ""
            for command in text.splitlines():
                printed += run(command, folder, env)
                folder /= command.removeprefix("cd ") if command.startswith("cd ") else "."
        else:
            shown_in = (folder / "trim.cpp").read_text() if kind == "cpp" else printed
            for line in text.splitlines():
                assert line == "..." or steady(line) in steady(shown_in), f"{line}\n{shown_in}"
    assert kinds == {"yaml", "sh", "text", "cpp"}

"""`planrunner export`, as a user meets it."""

import html
import re
import shlex
import signal
import subprocess

import pytest
from click.testing import CliRunner

from planrunner.cli import planrunner
from tests.support import cli
from tests.support.needs import CACHE, need, need_program
from tests.support.rocm import ROCM, emulated, faulty

DEBIANS_HEADERS = CACHE / "hip-5.2/usr/include"
PLAN = """
    params: {size: 64}
    tests:
      - name: copy
        matrix: {byte: [1, 2]}
        visible_gpus: [1]
        steps:
          - {hip.get_device_count: , as: count}
          - assert: count == len(machine.gpus)
          - {hip.malloc: $size, as: block}
          - repeat: {in: 1000, steps: [hip.stream_query: null]}
          - hip.memset: {buffer: $block, byte: 1}
          - kernel.run: {builtin: copy, args: [$block, $block, 4]}
          - hip.device_synchronize:
          - buffer.expect: {buffer: $block, byte: $byte}
      - name: spawns
        steps:
          - hip.device_synchronize:
          - spawn: {steps: [assert: size > 0]}
      - name: formats
        steps:
          - {hip.get_device_count: , as: count}
          - assert: str(count) == '2'
      - name: skipped
        skip: {reason: not today}
        steps: [assert: size > 0]
      - name: mistaken
        steps:
          - {hip.stream_create: non_blocking, as: stream}
          - hip.stream_destroy: $stream
          - {hip.stream_query: $stream}
          - assert: size > 0
      - name: idle
        steps: [assert: size > 0]
"""


def export(*arguments, cwd, backend="sim", env=None):
    cli.write_plan(cwd, PLAN)
    return cli.planrunner("export", "plan.yaml", "--backend", backend, *arguments, cwd=cwd, env=env)


def build_and_run(folder, env=None, more_libraries=()):
    """By the commands at the top of the file, against real headers."""
    need(DEBIANS_HEADERS.exists() and need_program("c++"), "Debian's HIP headers")
    commands = re.findall("^// (?:Build|Run): +(.*)", (folder / "reproducer.cpp").read_text(), re.M)
    env = cli.environment({"CPATH": DEBIANS_HEADERS, **(env or {})})
    subprocess.run([*shlex.split(commands[0]), *more_libraries], cwd=folder, env=env, check=True)
    return subprocess.run(
        shlex.split(commands[1]), cwd=folder, env=env, capture_output=True, text=True
    )


def test_a_failures_details_give_a_command_whose_program_fails_alike(tmp_path):
    flags = ("--backend", "emulated", "--set", "size=8KiB", "-k", "byte=2")
    results = cli.run_text(PLAN, *flags, cwd=tmp_path, env=emulated())
    (command,) = re.findall("^  export +(.*)", results.done.stdout, re.M)
    assert command in html.unescape((results.out / "junit.xml").read_text())
    env = cli.environment(emulated())
    said = subprocess.check_output(command, shell=True, cwd=results.out, env=env, text=True)
    assert "The case ran here, and failed." in said
    assert ("set CPATH" in said) != (ROCM / "include/hip/hip_runtime_api.h").exists()

    source = (tmp_path / "reproducer.cpp").read_text()
    assert "There the case failed" in source
    assert "hipMalloc(&block, 8 * KiB)" in source
    assert "pass < 1000; pass++" in source
    done = build_and_run(tmp_path)
    assert done.returncode == 1
    assert "element 0 is 1, wanted 2" in done.stderr and " of reproducer.cpp: " in done.stderr


def test_a_case_that_crashes_is_exported_and_its_program_crashes(tmp_path):
    broken = faulty("hipMemset", "segfault")
    broken = {name: broken[name] for name in ("ROCM_PATH", "LD_LIBRARY_PATH", "HIP_FAULT")}
    broken["LD_PRELOAD"] = f"{broken['LD_LIBRARY_PATH']}/libamdhip64.so"
    done = export("--case", "plan/copy[byte=1]", cwd=tmp_path, backend="emulated", env=broken)
    assert done.returncode == 0, done.stderr
    assert "SIGSEGV" in (tmp_path / "reproducer.cpp").read_text()
    behind_it = [ROCM / "lib/libamdhip64.so"]  # The faulty runtime has only a few functions.
    done = build_and_run(tmp_path, {"HIP_FAULT": broken["HIP_FAULT"]}, behind_it)
    assert done.returncode == -signal.SIGSEGV


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--case", "plan/spawns"], "plan.yaml:19:1: spawn: cannot export this step"),
        (["--case", "plan/formats"], "plan.yaml:23:1: assert: cannot export `str(count)`"),
        (["--case", "plan/skipped"], "is skipped on this machine, so there is nothing to export"),
        (["--case", "plan/idle"], "a case that makes no call and checks nothing"),
        (["--case", "plan/copy"], "that is 2 cases; choose one with --case"),
        (["--case", "plan/nothing"], "--case plan/nothing is not among these cases"),
        (["--out", "plan.yaml"], "name a file that ends in one of .cpp"),
        (["--case", "plan/copy[byte=1]", "--out", "no/such.cpp"], "cannot write no/such.cpp"),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(cli.write_plan(tmp_path, PLAN).parent)
    words = ["export", "plan.yaml", "--backend", "sim", "--no-run", *arguments]
    done = CliRunner().invoke(planrunner, words)
    assert done.exit_code == 2
    assert message in done.output
    assert [path.name for path in tmp_path.iterdir()] == ["plan.yaml"]


def test_a_mistake_that_only_running_shows_is_refused(tmp_path):
    done = export("--case", "plan/mistaken", cwd=tmp_path)
    assert done.returncode == 2
    assert "has a mistake, so there is nothing to export: hip.stream_query" in done.stderr


def test_a_mistakes_details_offer_no_export(tmp_path):
    shown = cli.run_text(PLAN, "--backend", "sim", "-k", "mistaken", cwd=tmp_path).done.stdout
    assert "  rerun " in shown and "  export " not in shown


def test_a_cu_file_is_in_cudas_spelling(tmp_path):
    done = export("--case", "plan/copy[byte=1]", "--out", "copy.cu", "--no-run", cwd=tmp_path)
    source = (tmp_path / "copy.cu").read_text()
    assert done.returncode == 0
    assert "// Build: nvcc " in source
    assert "cudaMalloc(&block, 64)" in source
    assert not re.search(r"\bhip[A-Z]|There the case", source)


def test_only_a_case_that_can_be_exported_is_offered_the_command(tmp_path):
    plan = "tests: [{name: t, steps: [exec: [no-such-program]]}]"
    printed = cli.run_text(plan, "--backend", "none", cwd=tmp_path).done.stdout
    assert "  rerun  " in printed
    assert "  export  " not in printed

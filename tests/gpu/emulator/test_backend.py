"""`--backend emulated`, as a user meets it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from planrunner.core.units import GiB
from tests.support import cli
from tests.support.needs import need, need_program
from tests.support.rocm import OLDER_ROCM, ROCM, emulated, preloaded

ROUND_TRIP = """
tests:
  - name: round-trip
    matrix: {gpu: $machine.gpus}
    device: $gpu
    steps:
      - {hip.malloc: 64KiB, as: data}
      - kernel.run: {builtin: fill, args: [$data, 2.5, 16384]}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $data, value: 2.5}
"""
FETCH = "-c conda-forge hip-runtime-amd=6.3.3"


def run(folder, *flags, env):
    return cli.run_text(ROUND_TRIP, "--backend", "emulated", *flags, cwd=folder, env=env)


@pytest.fixture
def bare(tmp_path):
    """A machine on which nothing has been fetched or built."""
    emulated()
    if Path("/opt/rocm").exists():
        pytest.skip("this machine has ROCm")
    return {"XDG_CACHE_HOME": tmp_path / "cache", "ROCM_PATH": None, "ROCM_HOME": None}


def test_the_journal_says_that_the_gpus_are_not_real_and_which_runtime_ran(tmp_path):
    results = run(tmp_path, env=emulated(HSA_OVERRIDE_GFX_VERSION="10.3.0"))
    header, machine = results.header, results.header["machine"]

    assert (results.exit_code, results.counts) == (0, {"passed": 2})
    assert (header["backend"], header["simulated"], machine["vendor"]) == ("emulated", True, "amd")
    assert [gpu["arch"].partition(":")[0] for gpu in machine["gpus"]] == ["gfx90a"] * 2
    assert (machine["rocm_version"], machine["runtime_version"]) == ([6, 3, 3], [6, 3, 42134])
    assert machine["driver_version"] == []


def test_flags_choose_the_gpus(tmp_path):
    node = json.loads(cli.planrunner("topology", "--json", cwd=tmp_path).stdout)["nodes"][0]["id"]
    flags = ["--emulated-nodes", f"{node}, {node},{node}", "--emulated-arch", "GFX942"]
    results = run(tmp_path, *flags, "--emulated-memory", "2GiB", env=emulated())

    assert results.counts == {"passed": 3}
    assert {
        (gpu["arch"].partition(":")[0], gpu["node"], gpu["total_bytes"])
        for gpu in results.header["machine"]["gpus"]
    } == {("gfx942", node, 2 * GiB)}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--emulated-gpus 2", "--emulated-gpus needs --backend emulated"),
        ("--backend emulated --emulated-gpus 17", "1<=x<=16"),
        ("--backend emulated --emulated-gpus 3 --emulated-nodes 0", "give one node for each GPU"),
        ("--backend emulated --emulated-nodes 999", "and not node 999"),
        ("--backend emulated --emulated-nodes 0-3", "such as 0,1,1"),
        ("--backend emulated --emulated-memory 5", "not a size from 256 MiB to 1 TiB"),
        ("--backend emulated --emulated-arch gfx1100", "'gfx90a', 'gfx942'"),
        ("--backend emulated --topology gh200", "--topology needs --backend sim"),
    ],
)
def test_a_bad_flag_is_refused_with_its_remedy(tmp_path, flags, message):
    done = cli.planrunner("topology", *flags.split(), cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr


def test_auto_never_takes_it(tmp_path):
    results = cli.run_text(ROUND_TRIP, cwd=tmp_path, env=emulated())
    assert results.header["backend"] != "emulated"


def test_with_no_rocm_the_run_and_the_doctor_give_the_command_that_fetches_it(tmp_path, bare):
    command = f"micromamba create -y -p {tmp_path}/cache/planrunner/rocm {FETCH}"
    results = run(tmp_path, env=bare)
    doctor = cli.planrunner("doctor", cwd=tmp_path, env=bare)

    assert results.exit_code == 3
    assert command in results.done.stdout
    assert (doctor.returncode, command in doctor.stdout) == (0, True)


def test_it_is_built_once_and_finds_the_rocm_that_was_fetched(tmp_path, bare):
    (tmp_path / "cache/planrunner").mkdir(parents=True)
    (tmp_path / "cache/planrunner/rocm").symlink_to(ROCM)
    no_compiler = bare | {"PATH": tmp_path, "CC": None}

    refused = run(tmp_path, env=no_compiler)
    assert refused.exit_code == 3
    assert "there is no C compiler to build the emulator with; install gcc" in refused.done.stdout

    # The other tests build it with gcc.
    first = run(tmp_path, env=bare | {"CC": need_program("clang")})
    assert (first.exit_code, "building the emulator" in first.done.stderr) == (0, True)

    doctor = cli.planrunner("doctor", cwd=tmp_path, env=no_compiler)
    assert "2 emulated GPUs, ROCm 6.3.3" in doctor.stdout
    assert doctor.stderr == ""

    (library,) = tmp_path.glob("cache/planrunner/emulator-*/*.so")
    library.write_text("torn")
    torn = run(tmp_path, env=bare)
    assert (torn.exit_code, "the emulator's library did not load" in torn.done.stdout) == (3, True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"CC": "no-such-compiler"}, "CC names 'no-such-compiler', which was not found"),
        ({"CC": "false"}, "false could not build the emulator; install gcc"),
        ({"XDG_CACHE_HOME": "/proc/nowhere"}, "set XDG_CACHE_HOME to a folder that you may write"),
    ],
)
def test_a_build_that_cannot_be_made_exits_3_with_the_remedy(tmp_path, changes, message):
    results = run(tmp_path, env=emulated(XDG_CACHE_HOME=tmp_path) | changes)
    assert (results.exit_code, message in results.done.stdout) == (3, True), results.done.stdout


def test_the_main_job_passes_on_an_older_rocm(tmp_path):
    need((OLDER_ROCM / "lib/libamdhip64.so").exists(), "ROCm 6.1")
    flags = ["--backend", "emulated", "--where", "threads == 1", "-k", "pinned-follows-policy"]
    results = cli.run(
        cli.PLANS / "numa.yaml", *flags, cwd=tmp_path, env=emulated(ROCM_PATH=OLDER_ROCM)
    )

    assert (results.exit_code, set(results.counts)) == (0, {"passed"})
    assert results.header["machine"]["rocm_version"] == [6, 1, 0]


@pytest.mark.parametrize("backend", ["emulated", "hip"])
def test_the_runtime_loads_whatever_was_imported_before_it(tmp_path, backend):
    """numpy brings in the system's libstdc++, which is too old for conda's ROCm."""
    (tmp_path / "plugin.py").write_text("import numpy\n")
    plan = """
    tests:
      - name: first-fails
        steps:
          - {hip.malloc: 256, as: data}
          - buffer.fill: {buffer: $data, ramp: {start: 0, step: 1}}
          - assert: 1 == 2
      - name: healthy
        steps: [{hip.malloc: 256, expect_status: success}]
    """
    env = emulated() if backend == "emulated" else preloaded()
    env["LD_PRELOAD"] = env.get("LD_PRELOAD", "").partition(":")[0]  # The emulator alone.
    flags = ["--backend", backend, "--plugin", "plugin.py"]
    results = cli.run_text(plan, *flags, cwd=tmp_path, env=env)

    assert [case["status"] for case in results.cases] == ["failed", "passed"]


def test_real_devices_are_never_opened(tmp_path):
    """Plain files stand where a real driver's would, in a mount namespace of the test's own."""
    unshare = [need_program("unshare"), "--map-root-user", "--mount"]
    need(subprocess.run([*unshare, "true"]).returncode == 0, "mount namespaces")
    devices = tmp_path / "dev"
    decoys = ["kfd", "dxg", "dri/card0", "dri/renderD128", "dri/renderD140", "accel/accel0"]
    for name in decoys:
        (devices / name).parent.mkdir(parents=True, exist_ok=True)
        (devices / name).write_text("real")
    script = f"""
import ctypes, os
libc = ctypes.CDLL(None)
libc.fopen.restype = ctypes.c_void_p
for path in (b"/dev/" + name.encode() for name in {decoys}):
    opened = [libc[name](path, os.O_RDWR) for name in ("open", "open64", "__open_2", "__open64_2")]
    opened += [libc[name](-100, path, os.O_RDWR) for name in ("openat", "openat64", "__openat_2")]
    if stream := libc.fopen(path, b"r"):
        opened.append(libc.fileno(ctypes.c_void_p(stream)))
    print(*(os.pread(each, 4, 0) == b"real" for each in opened if each >= 0))
"""
    enter = f'{shutil.which("mount")} --bind "$0" /dev && exec "$@"'
    command = [*unshare, "sh", "-c", enter, devices, sys.executable, "-c", script]

    def reached(env):
        done = subprocess.run(command, env=cli.environment(env), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return set(done.stdout.split())

    assert reached({}) == {"True"}
    assert reached(preloaded()) == {"False"}
    assert reached({"LD_PRELOAD": preloaded()["LD_PRELOAD"]}) == set()

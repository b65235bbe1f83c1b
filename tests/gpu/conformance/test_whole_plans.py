"""The same backends, reached as users reach them: from plans, through the command line."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.gpu.conformance.rig import CHOSEN
from tests.support import cli
from tests.support.needs import need_program
from tests.support.rocm import emulated

EVERY_STEP = Path(__file__).with_name("every-step.yaml")
NEEDS_MORE_HARDWARE = re.compile(r"needs 2 (GPUs|memory nodes)|needs a GPU from amd")
SCALE = 'extern "C" __global__ void scale(float* x, float by, int n) { if (threadIdx.x < n) x[threadIdx.x] *= by; }'  # noqa: E501
RUN_SCALE = """
      - hip.module_load_data: $image
        as: module
      - hip.module_get_function: {module: $module, name: scale}
        as: scale
      - hip.malloc: 256
        as: x
      - buffer.fill: {buffer: $x, ramp: {start: 0, step: 1}}
      - hip.module_launch_kernel: {function: $scale, grid: 1, block: 128, args: [$x, 3.0, 64]}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $x, ramp: {start: 0, step: 3}}
"""
HEALTHY = """
  - name: next
    steps:
      - hip.malloc: 256
        as: x
      - kernel.run: {builtin: fill, args: [$x, 1, 64]}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $x, value: 1}
"""


@pytest.fixture(params=[CHOSEN] if CHOSEN else ["sim", "emulated"])
def through(request):
    """The backend to name on the command line."""
    return request.param


@pytest.fixture
def run(through, tmp_path):
    env = emulated() if through == "emulated" else {}

    def run(plan, *arguments):
        path = plan if isinstance(plan, Path) else cli.write_plan(tmp_path, f"tests:{plan}")
        return cli.run(path, "--backend", through, *arguments, cwd=tmp_path, env=env)

    return run


def assert_all_well(results):
    assert results.exit_code == 0, results.done.stdout + results.done.stderr
    assert all(NEEDS_MORE_HARDWARE.match(case["message"]) for case in results.having("skipped"))


def test_every_step_that_the_simulator_has_works(run):
    assert_all_well(run(EVERY_STEP))


@pytest.mark.skipif(not CHOSEN, reason="tests/plans runs them on the simulator and the emulator")
@pytest.mark.parametrize("plan", ["numa", "mempool", "module-load", "gpu-locality"])
def test_a_shipped_plan_passes(run, plan):
    for _ in range(int(os.environ.get("CONFORMANCE_ROUNDS", 1))):
        assert_all_well(run(cli.PLANS / f"{plan}.yaml"))


def test_a_check_sees_a_synchronous_copy_and_does_not_wait_for_one_behind_a_hold(run, through):
    if through == "sim":
        pytest.skip("its copies are never late")
    results = run("""
  - name: late
    matrix: {source: [device, pageable], held: [false, true]}
    steps:
      - {buffer.alloc: {size: 32MiB, kind: $source}, as: src}
      - {hip.malloc: 32MiB, as: dst}
      - {hip.stream_create: non_blocking, as: other}
      - {stream.hold: $other, if: held}
      - repeat:
          for: n
          in: 3
          steps:
            - buffer.fill: {buffer: "$src.slice(src.size - 256, 256)", byte: $n + 1}
            - hip.memcpy: {dst: $dst, src: $src}
            - buffer.expect: {buffer: "$dst.slice(dst.size - 256, 256)", byte: $n + 1}
  - name: behind
    steps:
      - {hip.malloc: 256, as: src}
      - {hip.malloc: 256, as: dst}
      - buffer.fill: {buffer: $src, byte: 1}
      - buffer.fill: {buffer: $dst, byte: 2}
      - {stream.hold: null, as: hold}
      - hip.memcpy: {dst: $dst, src: $src}
      - buffer.expect: {buffer: $dst, byte: 2}
      - stream.release: $hold
      - buffer.expect: {buffer: $dst, byte: 1}
""")
    assert results.counts == {"passed": 5}, results.done.stdout


def test_a_native_loop_tells_the_cpu_from_a_gpu_as_it_runs(run, through):
    if through == "sim":
        pytest.skip("has no managed memory")
    need_program("c++")
    results = run("""
  - name: prefetch
    steps:
      - {hip.malloc_managed: 64KiB, as: buffer}
      - repeat:
          for: place
          in: [0, -1]
          native: true
          steps:
            - hip.mem_prefetch_async: {buffer: $buffer, device: $place}
            - hip.device_synchronize:
            - hip.mem_range_get_attribute: {attribute: last_prefetch_location, buffer: $buffer}
              as: found
            - assert: found == place
""")
    assert results.counts == {"passed": 1}, results.done.stdout


def test_a_failure_while_a_stream_is_held_costs_one_case(run):
    results = run(
        """
  - name: held
    steps:
      - hip.stream_create:
        as: stream
      - stream.hold: $stream
      - parallel:
          for: n
          in: 2
          steps:
            - {hip.stream_synchronize: $stream, if: n == 0}
            - sleep: 50ms
            - assert: n == 0
"""
        + HEALTHY
    )
    assert (results["held"]["status"], results["next"]["status"]) == ("failed", "passed")
    assert results["held"]["message"].startswith("`n == 0` is false: n is 1")


@pytest.mark.parametrize("ending", ["hip.device_synchronize:", "assert: true"])
def test_a_kernel_that_writes_out_of_bounds_costs_one_case(run, ending):
    results = run(
        f"""
  - name: wild
    steps:
      - kernel.compile: {{builtin: fill}}
        as: image
      - hip.module_load_data: $image
        as: module
      - hip.module_get_function: {{module: $module, name: fill}}
        as: fill
      - hip.malloc: 256
        as: x
      - hip.module_launch_kernel:
          {{function: $fill, grid: 1024, block: 256, args: [$x, 1.0, {{uint64: 1e12}}]}}
      - {ending}
"""
        + HEALTHY
    )
    # AMD's runtime aborts the process, where NVIDIA's gives a status.
    assert re.search("hipErrorIllegalAddress|SIGABRT", results["wild"]["message"])
    assert results.counts in ({"failed": 1, "passed": 1}, {"error": 1, "passed": 1})
    assert results["next"]["status"] == "passed"


def test_a_plans_own_kernel_runs_from_source_and_from_a_file(run, through, tmp_path):
    if through == "sim":
        pytest.skip("runs only the built-in kernels")
    (tmp_path / "scale.hip").write_text(f"#include <hip/hip_runtime.h>\n{SCALE}\n")
    tests = (
        f"\n  - name: {key}\n    steps:\n      - {{kernel.compile: {{{key}: {value}}}, as: image}}"
        for key, value in (("source", f"'{SCALE}'"), ("file", "scale.hip"))
    )
    assert run("".join(test + RUN_SCALE for test in tests)).counts == {"passed": 2}


@pytest.mark.skipif(CHOSEN not in ("hip", "cuda"), reason="needs a real GPU and its toolkit")
def test_a_prebuilt_code_object_runs(run, backend, gpu, tmp_path):
    arch = gpu.describe().gpus[0].arch
    header = "#include <hip/hip_runtime.h>\n" if backend == "hip" else ""
    (tmp_path / "scale.cu").write_text(header + SCALE)
    compiler, *flags = {
        "hip": ["hipcc", "--genco", f"--offload-arch={arch}"],
        "cuda": ["nvcc", "--cubin", f"-arch={arch}"],
    }[backend]
    command = [need_program(compiler), *flags, "scale.cu", "-o", "scale.co"]
    subprocess.run(command, cwd=tmp_path, check=True)
    load = "\n  - name: prebuilt\n    steps:\n      - {kernel.compile: {file: scale.co}, as: image}"
    assert run(load + RUN_SCALE).counts == {"passed": 1}


def test_a_compile_error_shows_the_log_and_the_simulator_skips(run, through):
    results = run("""
  - name: broken
    steps:
      - kernel.compile: {source: "#error no such luck"}
      - assert: true
""")
    if through == "sim":
        assert results.counts == {"skipped": 1}
    else:
        assert results.counts == {"failed": 1}
        assert "no such luck" in results["broken"]["message"]

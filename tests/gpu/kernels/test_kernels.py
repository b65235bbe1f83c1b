"""Kernels that the real hiprtc compiles, and the real runtime runs on emulated GPUs."""

import json
from pathlib import Path

import pytest

from tests.gpu.kernels.checks import CHECKS
from tests.support.cli import run, write_plan
from tests.support.rocm import emulated

ARCHITECTURES = ["gfx90a", "gfx942"]
ORDINARY = ["integers", "floats", "maths", "memory", "cooperation", "programs"]
PARTIAL_GROUPS = "-fno-offload-uniform-block"


def run_checks(folder, arch, topics, *options):
    """Each check's case, by its name."""
    names = [name for name, check in CHECKS.items() if check.topic in topics]
    shared = {"topics": topics, "options": [f"--offload-arch={arch}", PARTIAL_GROUPS, *options]}
    tests = [
        {"name": name, "timeout": "600s", "steps": [{"kernels.check": {"name": name, **shared}}]}
        for name in names
    ]
    results = run(
        write_plan(folder, json.dumps({"tests": tests})),
        *("--backend", "emulated", "--emulated-arch", arch, "--emulated-gpus", 1),
        *("--plugin", Path(__file__).with_name("plugin.py")),
        cwd=folder,
        env=emulated(),
        timeout=1200,
    )
    assert names
    assert results.exit_code in (0, 1, 5), results.done.stderr
    return {name: results[name] for name in names}


def not_passed(cases):
    return {name: case["message"] for name, case in cases.items() if case["status"] != "passed"}


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_kernels_compute_what_numpy_does(arch, tmp_path):
    assert not_passed(run_checks(tmp_path, arch, [*ORDINARY, "assembly", "runtime"], "-O3")) == {}


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_unoptimised_kernels_do_too(arch, tmp_path):
    assert not_passed(run_checks(tmp_path, arch, ["memory", "cooperation"], "-O0")) == {}


def test_denormals_are_flushed_if_the_kernel_was_compiled_so(tmp_path):
    cases = run_checks(tmp_path, "gfx90a", ["flushing"], "-O3", "-fgpu-flush-denormals-to-zero")
    assert not_passed(cases) == {}


def test_what_cannot_be_run_skips_its_case_and_is_named(tmp_path):
    cases = run_checks(tmp_path, "gfx942", ["refused"], "-O3")
    expected = {
        "matrix_product": "`v_mfma_f32_4x4x1",
        "output_modifier": "mul:2`: it has a modifier that is not implemented",
        "rounding_upwards": "floating-point mode is not implemented",
        "aborting": "`s_trap 2`: the kernel aborted",
        "printing": "the kernel calls the host, as printf",
        "endless_recursion": "past the end of the kernel's stack",
    }
    assert cases.keys() == expected.keys()
    for name, case in cases.items():
        assert case["status"] == "skipped", case
        assert "the emulator cannot run the instruction `" in case["message"]
        assert expected[name] in case["message"]


def test_a_wrong_result_fails_and_a_stray_store_faults(tmp_path):
    cases = run_checks(tmp_path, "gfx90a", ["faulty"], "-O3")
    assert cases["off_by_one_bit_float32"]["status"] == "failed"
    assert cases["stray_store"]["status"] == "error"
    assert "Memory access fault by GPU" in json.dumps(cases["stray_store"])

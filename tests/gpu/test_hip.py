"""The `hip` backend over the real runtime, in the ways that need a process of their own."""

import subprocess

import pytest

from planrunner.gpu.runtimes import narrow_visibility, visible_indices
from tests.gpu.child import printed_by, run_python
from tests.support import cli
from tests.support.needs import ROOT
from tests.support.rocm import emulated, faulty

OPEN = "gpu = open_runtime('hip', host)\n"
LIST_GPUS = "attempt(lambda: [gpu.pci for gpu in open_runtime('hip', host).describe().gpus])"
IN_THREADS = """
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor({0}) as pool:
    attempt(lambda: len(list(pool.map(lambda n: gpu.call("hipMalloc", size=1), range({0})))))
"""


def over_rocm(code, **variables):
    return printed_by(code, **faulty(), **variables)


def test_64_threads_are_inside_the_runtime_at_the_same_moment():
    code = OPEN + IN_THREADS.format(64)
    assert over_rocm(code, HIP_RENDEZVOUS="hipMalloc:64") == "64"


def test_a_runtime_older_than_rocm_6_is_refused(tmp_path):
    (tmp_path / "lib").mkdir()
    source = b"int hipGetDeviceProperties(void) { return 0; }"
    build = ["cc", "-shared", "-x", "c", "-", "-o", tmp_path / "lib/libamdhip64.so"]
    variables = emulated(ROCM_PATH=tmp_path)
    subprocess.run(build, input=source, check=True)
    assert "older than ROCm 6; install" in printed_by(LIST_GPUS, **variables)


def test_a_status_newer_than_hip_python_is_a_failed_call():
    printed = over_rocm(
        OPEN + "attempt(lambda: gpu.call('hipMalloc', size=1))", HIP_FAULT="hipMalloc:4242"
    )
    assert printed == "CallFailed: hipMalloc gave hipErrorUnknown: status 4242"


def test_a_plan_with_a_kernel_runs_without_hip_python(tmp_path):
    """As on Arm. Every process of the run finds this package first."""
    (tmp_path / "rocm").mkdir()
    (tmp_path / "rocm/__init__.py").write_text("raise ImportError('hip-python is hidden')")
    plan = """
        tests:
          - name: fill
            steps:
              - {hip.malloc: 256, as: x}
              - kernel.run: {builtin: fill, args: [$x, 1, 64]}
              - hip.device_synchronize:
              - buffer.expect: {buffer: $x, value: 1}
    """
    env = emulated(PYTHONPATH=f"{tmp_path}:{ROOT}")
    assert run_python("import rocm.bindings", **env).returncode
    results = cli.run_text(plan, "--backend", "emulated", cwd=tmp_path, env=env)
    assert results.counts == {"passed": 1}, results.done.stdout + results.done.stderr


def test_a_runtime_that_fails_to_start_says_how():
    printed = over_rocm(LIST_GPUS, HIP_FAULT="hipGetDeviceCount:35")
    assert "HIP did not start (hipGetDeviceCount gave hipErrorInsufficientDriver)" in printed


def test_the_runtimes_index_of_a_node_is_turned_into_the_kernels_id():
    code = """
from dataclasses import replace
from planrunner.core.machine import Node

nodes = Node(2, (), 1, 1), Node(5, (0,), 1, 1), Node(7, (1,), 1, 1)
host.machine, host.pci_node = replace(host.machine, nodes=nodes), lambda pci: None
call = gpu.call
gpu.call = lambda name, **a: a["device"] if name == "hipDeviceGetAttribute" else call(name, **a)
print([device.node for device in gpu.describe().gpus])
"""
    assert over_rocm(OPEN + code) == "[5, 7]"


@pytest.mark.parametrize(
    ("variables", "shown"),
    [
        ({"HIP_VISIBLE_DEVICES": "1,1,0"}, [1, 0]),
        ({"CUDA_VISIBLE_DEVICES": "1"}, [1]),
        ({"ROCR_VISIBLE_DEVICES": "1,0", "HIP_VISIBLE_DEVICES": "1,5,0"}, [0]),
    ],
)
def test_the_runtime_and_the_simulator_hide_the_same_gpus(variables, shown):
    assert visible_indices(2, variables) == shown
    assert over_rocm(LIST_GPUS, **variables) == str([f"0000:c{gpu + 1}:00.0" for gpu in shown])


@pytest.mark.parametrize(
    "variables",
    [
        narrow_visibility("hip", [], {}),
        {"HIP_VISIBLE_DEVICES": "", "CUDA_VISIBLE_DEVICES": "1"},
        {"CUDA_VISIBLE_DEVICES": ""},
        {"ROCR_VISIBLE_DEVICES": ""},
    ],
)
def test_a_variable_that_hides_every_gpu_is_named_and_the_driver_is_not_blamed(variables):
    name, value = next(iter(variables.items()))
    code = f"from planrunner.gpu.drivers import compute_driver\n{LIST_GPUS}\n"
    code += "print(compute_driver('hip'))"
    reason, evidence = over_rocm(code, **variables).splitlines()
    assert f"HIP found no GPU: every GPU is hidden by {name}={value!r}" in reason
    assert (evidence, visible_indices(2, variables)) == ("None", [])

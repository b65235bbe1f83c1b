"""The real hip-python over the stand-in, in the ways that need a process of their own."""

import signal
import subprocess

import pytest

from planrunner.gpu.runtimes import narrow_visibility, visible_indices
from tests.gpu.child import environment, printed_by, python_command, run_python
from tests.support.standin import PCI_ADDRESSES, build_standin

OPEN = "gpu = open_runtime('hip', host)\n"
LIST_GPUS = "attempt(lambda: [gpu.pci for gpu in open_runtime('hip', host).describe().gpus])"
LOAD_IN_THREADS = """
from concurrent.futures import ThreadPoolExecutor
from planrunner.gpu.kernels import builtin_source

image = gpu.compile(builtin_source(), "builtin.hip", "gfx90a")
with ThreadPoolExecutor({0}) as pool:
    attempt(lambda: len(set(pool.map(gpu.module_load_data, [image] * {0}))))
"""


def over_standin(code, **variables):
    return printed_by(code, ROCM_PATH=build_standin(), **variables)


def test_64_threads_are_inside_the_runtime_at_the_same_moment():
    code = OPEN + LOAD_IN_THREADS.format(64)
    assert over_standin(code, STANDIN_RENDEZVOUS="hipModuleLoadData:64") == "64"


def test_the_rendezvous_fails_when_a_thread_is_missing():
    printed = over_standin(
        OPEN + LOAD_IN_THREADS.format(3), STANDIN_RENDEZVOUS="hipModuleLoadData:4"
    )
    assert printed == "CallFailed: hipModuleLoadData gave hipErrorLaunchTimeOut"


def test_a_function_that_an_older_runtime_lacks_is_unsupported():
    older = build_standin(without=("hipMemPoolCreate",))
    printed = printed_by(OPEN + "attempt(gpu.mem_pool_create, 0, 0)", ROCM_PATH=older)
    assert printed == "Unsupported: this HIP runtime has no hipMemPoolCreate; update ROCm"


def test_a_runtime_older_than_rocm_6_is_refused():
    older = build_standin(without=("hipGetDevicePropertiesR0600",))
    assert "older than ROCm 6; install" in printed_by(LIST_GPUS, ROCM_PATH=older)


def test_a_status_newer_than_hip_python_is_a_failed_call():
    printed = over_standin(OPEN + "attempt(gpu.malloc, 1)", STANDIN_FAULT="hipMalloc:4242")
    assert printed.startswith("CallFailed: hipMalloc gave hipErrorUnknown: 4242")


def test_a_number_too_wide_for_its_c_type_is_the_plans_mistake():
    code = """
attempt(gpu.malloc, 2**64)
attempt(gpu.mem_pool_set_attribute, gpu.mem_pool_create(0, 0), "release_threshold", 2**64)
"""
    assert over_standin(OPEN + code).splitlines() == [
        "PlanMistake: an argument of hipMalloc is out of range",
        f"PlanMistake: {2**64} is out of range for release_threshold",
    ]


def test_a_runtime_that_fails_to_start_says_how():
    printed = over_standin(LIST_GPUS, STANDIN_FAULT="hipGetDeviceCount:35")
    assert "HIP did not start (hipGetDeviceCount gave hipErrorInsufficientDriver)" in printed


def test_the_runtimes_index_of_a_node_is_turned_into_the_kernels_id():
    code = """
from dataclasses import replace
from planrunner.core.machine import Node

nodes = Node(2, (), 1, 1), Node(5, (0,), 1, 1), Node(7, (1,), 1, 1)
host.machine, host.pci_node = replace(host.machine, nodes=nodes), lambda pci: None
gpu.device_get_attribute = lambda attribute, device: device
print([device.node for device in gpu.describe().gpus])
"""
    assert over_standin(OPEN + code) == "[5, 7]"


def test_a_kernel_that_strays_breaks_every_later_call():
    code = """
from contextlib import ExitStack
from planrunner.gpu.kernels import builtin_source
from tests.gpu.conformance.rig import Rig

rig = Rig(gpu, host, gpu.compile(builtin_source(), "builtin.hip", "gfx90a"), ExitStack())
rig.launch("fill", rig.device(4), 1.0, 2)
attempt(gpu.malloc, 4)
"""
    assert over_standin(OPEN + code) == "CallFailed: hipMalloc gave hipErrorIllegalAddress"


@pytest.mark.parametrize(
    ("variables", "shown"),
    [
        ({"HIP_VISIBLE_DEVICES": "1,1,0"}, [1, 0]),
        ({"HIP_VISIBLE_DEVICES": "", "CUDA_VISIBLE_DEVICES": "1"}, [1]),
        ({"ROCR_VISIBLE_DEVICES": "1,0", "HIP_VISIBLE_DEVICES": "1,5,0"}, [0]),
    ],
)
def test_the_standin_and_the_simulator_hide_the_same_gpus(variables, shown):
    assert visible_indices(2, variables) == shown
    assert over_standin(LIST_GPUS, **variables) == str([PCI_ADDRESSES[gpu] for gpu in shown])


def test_narrowing_to_no_gpu_leaves_none_and_the_reason_names_the_variable():
    printed = over_standin(LIST_GPUS, **narrow_visibility("hip", [], {}))
    assert "HIP found no GPU: every GPU is hidden by HIP_VISIBLE_DEVICES='-1'" in printed


@pytest.mark.parametrize(("fault", "death"), [("segfault", "SIGSEGV"), ("abort", "SIGABRT")])
def test_the_standin_speaks_and_then_dies_in_the_named_call(fault, death):
    switches = {"STANDIN_FAULT": f"hipGetDeviceCount:{fault}", "STANDIN_SAY": "ring timeout"}
    result = run_python(OPEN, ROCM_PATH=build_standin(), **switches)
    assert signal.Signals(-result.returncode).name == death
    assert (result.stdout, result.stderr) == ("ring timeout (stdout)\n", "ring timeout (stderr)\n")


def test_the_standin_hangs_in_the_named_call():
    env = environment(ROCM_PATH=build_standin(), STANDIN_FAULT="hipMalloc:hang", STANDIN_SAY="in")
    command = python_command(OPEN + "gpu.malloc(1)")
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "in (stdout)\n"
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.3)
        finally:
            child.kill()

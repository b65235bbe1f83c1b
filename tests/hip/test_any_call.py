"""`hip.call`, for functions that have no step, and the mistakes that any call's step refuses."""

import pytest

from planrunner.hip.calls import CALLS
from tests.support import cli
from tests.support.rocm import emulated

WITHOUT_A_STEP = """
tests:
  - name: t
    steps:
      - hip.call: {function: hipGetProcAddress, args: [hipMalloc, out, 600, 0, out]}
        as: found
      - assert: found[0] > 0 and found[1] == 'success'
      - {hip.stream_create: non_blocking, as: stream}
      - hip.call: {function: hipStreamGetFlags_spt, args: [$stream, out]}
        as: flags
      - assert: flags == 1
      - {hip.malloc: 64, as: data}
      - hip.call:
          function: hipMemset3D_spt
          args: [{ptr: $data, pitch: 16, ysize: 4}, 9, {width: 16, height: 4, depth: 1}]
      - hip.device_synchronize:
      - buffer.expect: {buffer: $data, byte: 9}
      - hip.call: {function: hipConfigureCall, args: [[1, 1, 1], {x: 64}, 0, null]}
      - hip.call: {function: hipGetSymbolSize, args: [out, null]}
        expect_status: any_error
      - hip.call: {function: hipMemsetAsync_spt, args: [$data, 3, 64, per_thread]}
      - hip.stream_synchronize: per_thread
      - buffer.expect: {buffer: $data, byte: 3}
  - name: as-c-writes-it
    steps:
      - {hip.graph_create: 0, as: graph}
      - hip.graph_add_empty_node: $graph
      - hip.call: {function: hipGraphInstantiate, args: [out, $graph, null, null, 0]}
      - hip.call: {function: hipGraphGetNodes, args: [$graph, out, null]}
        expect_status: hipErrorInvalidValue
      - hip.call: {function: hipSetDevice, args: [hipCpuDeviceId]}
        expect_status: hipErrorInvalidDevice
  - name: too-new
    steps: [{hip.call: {function: hipLibraryUnload, args: [null]}, expect_status: any_error}]
"""


def test_a_function_without_a_step_runs_or_skips(tmp_path):
    assert not {"hipStreamGetFlags_spt", "hipMemset3D_spt", "hipLibraryUnload"} & CALLS.keys()
    results = cli.run_text(WITHOUT_A_STEP, "--backend", "emulated", cwd=tmp_path, env=emulated())
    for name in ("t", "as-c-writes-it"):
        assert results[name]["status"] == "passed", results.done.stdout
    assert results["too-new"]["status"] == "skipped"
    assert "this HIP runtime has no hipLibraryUnload" in results["too-new"]["message"]


MISTAKES = {
    "hip.call: {function: hipMalloc, args: [out]}": "takes [buffer, size], and args has 1",
    "hip.call: {function: hipMalloc, args: [4, out]}": "buffer: this is an output",
    "hip.call: {function: hipMalloc, args: [null, 4]}": "only a step with expect_status",
    "hip.call: {function: hipFree, args: [$freed]}": "buffer was already freed",
    "hip.call: {function: hipMemset, args: [$data, 0, 65]}": "65 bytes overruns the 64 of buffer",
    "hip.malloc: {size: 4, buffer: null}": "only a step with expect_status",
    "hip.free_async: {buffer: $freed, stream: null}": "buffer was already freed",
    "hip.memset_3d: {buffer: $info, byte: 0, extent: 4}": "unknown field 'free'",
    "hip.stream_synchronize: $data": "expected a stream",
    "hip.memcpy_3d: {params: {src_ptr: {ptr: $freed}}}": "params.src_ptr.ptr was already freed",
}


@pytest.fixture(scope="module")
def mistakes(tmp_path_factory):
    setup = "{hip.malloc: 64, as: data}, {hip.malloc: 64, as: freed}, {hip.free: $freed}"
    setup += ", {hip.mem_get_info: {}, as: info}"
    tests = [
        f"  - {{name: t{n}, steps: [{setup}, {{{step}}}, {{assert: data.size > 0}}]}}"
        for n, step in enumerate(MISTAKES)
    ]
    plan = "\n".join(["tests:", *tests])
    return cli.run_text(plan, "--backend", "sim", cwd=tmp_path_factory.mktemp("mistakes"))


@pytest.mark.parametrize(("number", "message"), list(enumerate(MISTAKES.values())))
def test_a_mistake_is_a_located_error(mistakes, number, message):
    case = mistakes[f"t{number}"]
    assert (case["status"], case["failure"]["line"]) == ("error", number + 2)
    assert message in case["message"]


def test_any_error_is_not_met_by_success(tmp_path):
    plan = "tests: [{name: t, steps: [{hip.malloc: 4, expect_status: any_error}]}]"
    case = cli.run_text(plan, "--backend", "sim", cwd=tmp_path)["t"]
    assert (case["status"], case["message"]) == ("failed", "the call succeeded, wanted any_error")


def test_a_misspelt_function_or_too_long_a_text_is_found_before_anything_runs(tmp_path):
    steps = [
        "{hip.call: {function: hipMaloc}, expect_status: success}",
        f"{{hip.choose_device: {{properties: {{name: {'x' * 256}}}}}}}",
    ]
    plan = f"tests: [{{name: t, steps: [{', '.join(steps)}]}}]"
    done = cli.planrunner("validate", cli.write_plan(tmp_path, plan), cwd=tmp_path)
    assert done.returncode == 2
    assert "did you mean 'hipMalloc'?" in done.stderr
    assert "at most 255 bytes of text, not 256" in done.stderr


REFUSES_ATTRIBUTES = """
from planrunner.core.errors import CallFailed
from planrunner.engine.devices import Devices

def has(*_):
    raise CallFailed("hipDeviceGetAttribute", "hipErrorInvalidValue")

Devices.has = has
"""


def test_the_status_of_a_call_that_the_runner_makes_meets_no_expectation(tmp_path):
    plugin = cli.write_plan(tmp_path, REFUSES_ATTRIBUTES, "plugin.py")
    step = "{hip.malloc_managed: 4, expect_status: any_error}"
    plan = f"tests: [{{name: t, steps: [{step}]}}]"
    case = cli.run_text(plan, "--backend", "sim", "--plugin", plugin, cwd=tmp_path)["t"]
    assert case["status"] == "failed"
    assert "hipDeviceGetAttribute gave hipErrorInvalidValue" in case["message"]

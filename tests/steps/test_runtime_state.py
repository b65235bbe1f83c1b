"""Resets, contexts, priorities, waits and per-thread streams must not undermine the runner."""

import pytest

from planrunner.engine.context import Context
from planrunner.engine.handles import Allocation, Handle
from planrunner.engine.in_flight import InFlight
from planrunner.engine.resources import Resources
from planrunner.gpu.sim import SimGpu
from planrunner.hip.resources import PER_THREAD
from tests.support import cli
from tests.support.rocm import emulated

PLAN = """
tests:
  - name: leaves-an-error
    steps: [{hip.set_device: -1, expect_status: any_error}]
  - name: sees-no-earlier-error
    steps: [{hip.peek_at_last_error: , expect_status: success}]
  - name: keeps-an-error-while-capturing
    steps:
      - {hip.stream_create: , as: stream}
      - hip.stream_begin_capture: {stream: $stream, mode: global}
      - hip.set_device: 1
      - hip.set_device: 0
      - {hip.set_device: -1, expect_status: hipErrorInvalidDevice}
      - {hip.get_last_error: , expect_status: hipErrorInvalidDevice}
      - hip.stream_end_capture: $stream
  - name: left-waiting
    matrix: {until: [eq, nor]}
    steps:
      - {hip.malloc: 4, as: word}
      - buffer.fill: {buffer: $word, byte: 255}
      - {hip.stream_create: , as: stream}
      - hip.stream_wait_value32: {stream: $stream, buffer: $word, value: 5, until: $until}
      - hip.memset_async: {buffer: $word, byte: 0, stream: $stream}
      - buffer.expect: {buffer: $word, byte: 255}
  - name: crowded
    steps:
      - {hip.malloc: 4, as: data}
      - repeat:
          in: 4
          steps:
            - {hip.stream_create_with_priority: {flags: non_blocking, priority: -1}, as: stream}
            - stream.hold: $stream
            - hip.memset_async: {buffer: $data, byte: 0, stream: $stream}
            - buffer.fill: {buffer: $data, byte: 1}
            - buffer.expect: {buffer: $data, byte: 1}
  - name: after-a-reset
    steps:
      - {hip.host_malloc: 64, as: pinned}
      - {buffer.alloc: {size: 64, kind: registered}, as: ordinary}
      - hip.set_device: 1
      - {hip.malloc: 64, as: elsewhere}
      - buffer.fill: {buffer: $elsewhere, byte: 1}
      - hip.set_device: 0
      - hip.device_reset:
      - buffer.expect: {buffer: $elsewhere, byte: 1}
      - buffer.fill: {buffer: $ordinary, byte: 1}
      - buffer.expect: {buffer: $pinned, byte: 0}
        label: the pinned buffer
  - name: destroys-the-primary
    steps:
      - {hip.ctx_create: , as: context}
      - hip.ctx_destroy: $context
      - {hip.ctx_destroy: $context, expect_status: any_error, label: the second time}
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runtime")
    return cli.run_text(PLAN, "--backend", "emulated", cwd=folder, env=emulated())


@pytest.mark.parametrize(
    "case", ["sees-no-earlier-error", "left-waiting[until=eq]", "left-waiting[until=nor]"]
)
def test_what_a_case_leaves_behind_harms_nothing(results, case):
    assert results[case]["status"] == "passed", results[case]["message"]


def test_the_runners_care_for_a_capture_does_not_clear_the_plans_last_error(results):
    case = results["keeps-an-error-while-capturing"]
    assert case["status"] == "passed", case["message"]


def test_a_null_pitch_that_the_runtime_accepts_is_a_failure(run, monkeypatch):
    def bind(gpu, call, real=SimGpu.bind):
        if call.name != "hipMallocPitch":
            return real(gpu, call)
        return lambda values: (gpu.call("hipMalloc", size=16), None)

    monkeypatch.setattr(SimGpu, "bind", bind)
    step = "- {hip.malloc_pitch: {width: 4, height: 4, pitch: null}, expect_status: any_error}"
    run(step).failed("the call succeeded")


@pytest.mark.parametrize(
    ("case", "parts"),
    [
        ("crowded", ["fill the hardware queues", "4th pass"]),
        ("after-a-reset", ["the pinned buffer", "already freed"]),
        ("destroys-the-primary", ["the second time", "once for each hip.ctx_create"]),
    ],
)
def test_what_would_hang_or_crash_is_a_located_error(results, case, parts):
    assert results[case]["status"] == "error"
    assert all(part in results[case]["message"] for part in parts), results[case]["message"]


def test_a_reset_is_refused_while_a_stream_is_held(run):
    run("""
        - stream.hold: null
        - hip.device_reset:
    """).erred("use stream.release first")


def test_the_primary_context_is_released_only_if_the_case_retained_it(run):
    run("- hip.device_primary_ctx_release: 0").erred("the case has no reference")


def test_a_status_is_checked_as_it_is_written(tmp_path):
    plan = "tests: [{name: t, steps: [hip.get_error_name: hipErrorInvalidVlaue]}]"
    done = cli.planrunner("validate", cli.write_plan(tmp_path, plan), cwd=tmp_path)
    assert "hipErrorInvalidValue" in done.stdout + done.stderr


def test_waiting_for_one_threads_stream_frees_nothing_that_anothers_uses():
    resources, unmapped = Resources(), []
    in_flight, stream = InFlight(resources), Handle("stream", PER_THREAD)
    copier, bystander = (Context.__new__(Context) for _ in range(2))
    copier.device = bystander.device = 0
    memory = resources.own(Allocation("pageable", 4096, 64), unmapped.append)
    in_flight.note_queued(memory, *copier.queue_of(stream))
    memory.released = True
    with in_flight.synchronising(*bystander.queue_of(stream)):
        pass
    assert unmapped == []
    with in_flight.synchronising(*copier.queue_of(stream)):
        pass
    assert unmapped == [4096]

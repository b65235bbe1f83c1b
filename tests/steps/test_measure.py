"""The measuring steps. A simulated copy takes 8 µs, and 1 ns for each 25 bytes to the host."""

from collections import defaultdict

import pytest

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.gpu.sim import SimGpu, timing
from planrunner.gpu.sim.copies import CopyCalls
from planrunner.gpu.sim.measuring import MeasuringKernels
from planrunner.steps import stopwatch

BUFFERS = """
    - {hip.host_malloc: 200000, as: host}
    - {hip.malloc: 200000, as: device}
    - {hip.malloc: 200000, as: other}
    - buffer.fill: {buffer: $host, seed: 1}
"""
ONE_COPY = f"""{BUFFERS}
    - {{measure.copy: {{dst: $device, src: $host, repeats: 2, passes: 8}}, as: rate}}
    - buffer.expect: {{buffer: $device, seed: 1}}
    - metric: {{name: rate, value: $rate.gb_per_s}}
"""


@pytest.fixture
def before_each_copy(monkeypatch):
    """Has a function called with the runtime and the stream, for each copy of 200,000 bytes."""

    def install(hook):
        def memcpy_async(gpu, dst, src, size, stream):
            if size == 200_000 and gpu._addresses.find(dst) and gpu._addresses.find(src):
                hook(gpu, stream)
            CopyCalls.memcpy_async(gpu, dst, src, size, stream)

        monkeypatch.setattr(SimGpu, "memcpy_async", memcpy_async)

    return install


@pytest.mark.parametrize("engine", ["copy", "kernel"])
def test_a_rate_counts_only_the_timed_copies(run, engine):
    ran = run(ONE_COPY.replace("passes: 8", f"passes: 8, engine: {engine}")).passed()
    assert ran.record.metrics["rate"].value == pytest.approx(200_000 / 16_000)


def test_no_timed_copy_can_run_until_all_are_queued(run, before_each_copy):
    is_shut = []

    def look(gpu, stream):
        try:
            gpu.stream_query(stream)
        except CallFailed:
            is_shut.append(True)
        else:
            is_shut.append(False)

    before_each_copy(look)
    assert run(ONE_COPY).passed().record.output == ""
    assert is_shut == [False] + [True] * 2 * (2 + 8)


def test_a_runtime_that_blocks_while_it_queues_is_measured_and_named(
    run, before_each_copy, monkeypatch
):
    monkeypatch.setattr(stopwatch, "_GATE_SECONDS", 0.02)
    before_each_copy(lambda gpu, stream: gpu.stream_synchronize(stream))
    assert "would not queue the work" in run(ONE_COPY).passed().record.output


def test_copies_need_no_compiler(run, monkeypatch):
    def refuse(*arguments):
        raise Unsupported("kernels need hiprtc")

    monkeypatch.setattr(SimGpu, "compile", refuse)
    assert "no gate: kernels need hiprtc" in run(ONE_COPY).passed().record.output


def test_no_gate_is_set_up_while_a_stream_is_held(run):
    steps = f"\n    - {{hip.stream_create: non_blocking, as: s}}\n    - stream.hold: $s{ONE_COPY}"
    assert "no gate: a stream is held" in run(steps).passed().record.output


def test_pageable_copies_do_not_wait_for_a_gate(run):
    steps = ONE_COPY.replace("hip.host_malloc", "numa.alloc")
    assert run(steps).passed().record.output == ""


@pytest.mark.parametrize("engine", ["copy", "kernel"])
def test_the_total_lasts_until_the_slowest_copy_ends(run, engine):
    run(f"""{BUFFERS}
    - hip.set_device: 7
    - {{hip.malloc: 200000, as: far}}
    - {{hip.malloc: 200000, as: far_too}}
    - measure.copies:
        copies: [{{dst: $far, src: $far_too}}, {{dst: $device, src: $host}}]
        engine: {engine}
        passes: 4
      as: rates
    - {{hip.get_device: , as: current}}
    - buffer.expect: {{buffer: $device, seed: 1}}
    - assert:
        - "[round(each, 2) for each in rates.each] == [24.24, 12.5]"
        - round(rates.total, 2) == 25
        - current == 7
    """).passed()


def test_a_copy_that_has_been_timed_keeps_up_its_load_on_the_others(
    run, before_each_copy, monkeypatch
):
    queued, record = defaultdict(str), SimGpu.event_record

    def event_record(gpu, event, stream):
        queued[stream] += "|"
        record(gpu, event, stream)

    def note_copy(gpu, stream):
        queued[stream] += "c"

    before_each_copy(note_copy)
    monkeypatch.setattr(SimGpu, "event_record", event_record)
    run(f"""{BUFFERS}
    - {{hip.host_malloc: 200000, as: back}}
    - measure.copies:
        copies: [{{dst: $device, src: $host}}, {{dst: $back, src: $other}}]
        passes: 3
    - buffer.expect: {{buffer: $device, seed: 1}}
    """).passed()
    # A first copy, then the start, the timed copies, the stop, and the second round.
    assert list(queued.values()) == ["c|ccc|ccc|"] * 2


@pytest.mark.parametrize(
    ("gpu", "status", "message"),
    [(1, "passed", ""), ("null", "failed", "on GPU 0: dst is on GPU 1, and peer access is not")],
)
def test_the_source_does_the_work_unless_another_gpu_is_named(run, gpu, status, message):
    steps = f"""{BUFFERS}
    - hip.set_device: 1
    - {{hip.malloc: 200000, as: far}}
    - hip.device_enable_peer_access: 0
    - measure.copy: {{dst: $far, src: $device, engine: kernel, gpu: GPU}}
    - buffer.expect: {{buffer: $far, same_as: $device}}
    """
    run(steps.replace("GPU", f"{gpu}")).ended(status, message)


def test_only_figures_from_copies_record_their_method(run):
    metrics = run(f"""{ONE_COPY}
    - {{measure.latency: $host, as: wait}}
    - metric: {{name: doubled, value: $(2 * rate.max)}}
    - metric: {{name: wait, value: $wait}}
    """).passed().record.metrics  # fmt: skip
    methods = {name: metric.method for name, metric in metrics.items()}
    assert methods == {"rate": "gated", "doubled": "gated", "wait": ""}


def test_latency_is_the_time_of_one_load(run):
    run(f"""{BUFFERS}
    - {{measure.latency: {{buffer: $host, repeats: 3}}, as: to_host}}
    - {{measure.latency: $device, as: within}}
    - assert: [round(to_host) == 1200, round(within) == 300]
    """).passed()


@pytest.mark.parametrize("kernel", ["_link_lines", "_chase"])
def test_latency_fails_if_a_kernel_does_not_run(run, monkeypatch, kernel):
    monkeypatch.setattr(MeasuringKernels, kernel, lambda *arguments: 1000)
    run(f"{BUFFERS}\n    - measure.latency: $host\n    - assert: host.size > 0").failed(
        "a load gave wrong data, or a kernel did not run"
    )


def test_a_clock_that_stands_still_fails(run, monkeypatch):
    monkeypatch.setattr(timing, "nanoseconds", lambda size, rate: 0)
    run(ONE_COPY).failed("took no time")


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("measure.copy: {dst: $part, src: $host}", "dst has 64 bytes, too few for the 200,000"),
        ("measure.copy: {dst: $device, src: $host, gpu: 8}", "gpu is 8, and this machine has"),
        ("measure.copy: {dst: $device, src: $part, engine: kernel}", "a multiple of 16 bytes"),
        ("measure.copy: {dst: $device, src: $plain, engine: kernel}", "src is pageable memory"),
        ("measure.copies: [{dst: $other, src: $freed}]", "copies[0].src was already freed"),
        ("measure.copies: [{dst: $other, src: $host}, {dst: $other}]", "at index 1, it needs both"),
        ("measure.copies: [{dst: $other, scr: $host}]", "did you mean 'src'?"),
        ("measure.copies: [$host]", "expected {dst: BUFFER, src: BUFFER}"),
        ("measure.copies: $[b for b in [host] if b.size == 1]", "1 to 4,096 copies, not 0"),
        ("measure.latency: $host.slice(0, 64KiB)", "65,536 bytes; use 128"),
        ("measure.latency: $plain", "buffer is pageable memory"),
    ],
)
def test_mistakes(run, step, message):
    run(f"""{BUFFERS}
    - {{numa.alloc: 200000, as: plain}}
    - {{hip.malloc: 64, as: freed}}
    - hip.free: $freed
    - let: {{part: "$host.slice(4, 64)"}}
    - {step}
    - assert: host.size > 0
    """).erred(message)

"""A plugin's step calls the runtime with a step's guards, and its statuses are seen."""

import pytest

from planrunner import Buffer, CallFailed, Context, Stream, call, step
from planrunner.engine.step import STEPS


@pytest.fixture(autouse=True)
def plugin():
    @step("mine.ones", gpu=True)
    def ones(context: Context, size: int, stream: Stream) -> Buffer:
        buffer = call(context, "hipMalloc", "out", size)
        source = call(context, "hipHostMalloc", size=size)
        source.view()[:] = bytes([1]) * size
        call(context, "hipMemcpyAsync", dst=buffer, src=source, stream=stream)
        call(context, "hipStreamSynchronize", stream=stream)
        return buffer

    @step("mine.call", gpu=True)
    def any_call(context: Context, function: str, given: dict) -> object:
        return call(context, function, **given)

    @step("mine.peek")
    def peek(context: Context, buffer: Buffer) -> int:
        return buffer.view()[0]

    @step("mine.busy")
    def busy(context: Context) -> None:
        raise CallFailed("site_lock", "EBUSY")

    yield
    for name in ("ones", "call", "peek", "busy"):
        del STEPS[f"mine.{name}"]


@pytest.mark.parametrize("stream", ["$made", "null"])
def test_it_takes_and_gives_buffers_and_streams(run, stream):
    run(f"""
        - {{mine.call: {{function: hipStreamCreate, given: {{}}}}, as: made}}
        - {{mine.ones: {{size: 4096, stream: {stream}}}, as: b}}
        - buffer.expect: {{buffer: $b, byte: 1}}
    """).passed()


def test_what_it_creates_is_freed_after_the_case(run, bench):
    before = bench.devices.gpu.call("hipMemGetInfo")
    run("""
        - {mine.ones: {size: 4194304, stream: null}, as: b}
        - assert: b.size == 4MiB
    """).passed()
    assert bench.devices.gpu.call("hipMemGetInfo") == before


def test_expect_status_sees_its_status(run):
    huge = "mine.call: {function: hipMalloc, given: {size: 100TiB}}"
    run(f"- {huge}\n  expect_status: hipErrorOutOfMemory").passed()
    run(f"- {huge}").failed("hipMalloc gave hipErrorOutOfMemory")
    run("- mine.busy:\n  expect_status: EBUSY").passed()
    run("- mine.busy:\n  expect_status: EINVAL").failed("site_lock gave EBUSY, wanted EINVAL")


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("mine.call: {function: hipMemset, given: {buffer: $b, byte: 0, size: 65}}", "overruns"),
        ("mine.call: {function: hipFree, given: {buffer: $freed}}", "already freed"),
        ("mine.call: {function: hipMalloc, given: {sise: 1}}", "did you mean 'size'?"),
        ("mine.call: {function: hipMalloc, given: {}}", "hipMalloc needs size"),
        ("mine.call: {function: hipMaloc, given: {size: 1}}", "did you mean 'hipMalloc'?"),
        ("mine.peek: $freed", "already freed"),
        ("mine.peek: $b", "a device buffer has no view"),
    ],
)
def test_it_has_a_steps_guards(run, last, message):
    run(f"""
        - {{hip.malloc: 64, as: b}}
        - {{hip.malloc: 64, as: freed}}
        - hip.free: $freed
        - {last}
    """).erred(message)

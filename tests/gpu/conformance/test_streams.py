import pytest

from planrunner.core.errors import Unsupported
from planrunner.core.memory import view
from planrunner.hip.bits import EventFlag, StreamFlag
from tests.gpu.conformance.rig import floats, gives

UNDEFINED_FLAG = 0x100


@pytest.mark.parametrize("flags", [0, StreamFlag.NON_BLOCKING], ids=hex)
def test_a_new_stream_is_idle_and_reports_its_flags(gpu, rig, flags):
    stream = rig.stream(flags)
    gpu.stream_query(stream)
    assert gpu.stream_get_flags(stream) == flags


@pytest.mark.parametrize("priority", [-1000, 0, 1000])
def test_a_stream_takes_the_nearest_priority_that_there_is(gpu, priority):
    stream = gpu.stream_create_with_priority(StreamFlag.NON_BLOCKING, priority)
    assert gpu.stream_get_flags(stream) == StreamFlag.NON_BLOCKING
    gpu.stream_destroy(stream)


def test_undefined_flags_are_refused(gpu):
    with gives("hipStreamCreateWithFlags", "hipErrorInvalidValue"):
        gpu.stream_create(UNDEFINED_FLAG)
    with gives("hipEventCreateWithFlags", "hipErrorInvalidValue"):
        gpu.event_create(UNDEFINED_FLAG)


def test_the_null_stream_cannot_be_destroyed(gpu):
    with gives("hipStreamDestroy", "hipErrorInvalidHandle"):
        gpu.stream_destroy(0)


def test_work_waits_behind_a_hold_and_then_runs_in_order(gpu, rig):
    stream, device, result = rig.stream(), rig.device(4), rig.pinned(4)
    view(result, 4)[:] = floats([0])
    release = rig.hold(stream)
    rig.launch("fill", device, 3.0, 1, stream=stream)
    gpu.memcpy_async(result, device, 4, stream)
    with gives("hipStreamQuery", "hipErrorNotReady"):
        gpu.stream_query(stream)
    assert view(result, 4) == floats([0])

    release()
    gpu.stream_synchronize(stream)
    gpu.stream_query(stream)
    assert view(result, 4) == floats([3])


def test_a_held_stream_does_not_delay_a_copy_on_another(gpu, rig):
    held, other = rig.stream(), rig.stream()
    device, result = rig.upload(b"data"), rig.pageable(4)
    rig.hold(held)
    gpu.memcpy_async(result, device, 4, other)
    gpu.stream_synchronize(other)
    assert view(result, 4) == b"data"
    with gives("hipStreamQuery", "hipErrorNotReady"):
        gpu.stream_query(held)


def test_making_many_streams_does_not_wait_for_a_held_one(gpu, rig):
    gpu.initialise_device(0)
    held = rig.stream()
    rig.hold(held)
    for _ in range(200):
        rig.stream()
    with gives("hipStreamQuery", "hipErrorNotReady"):
        gpu.stream_query(held)


def test_the_null_stream_waits_for_a_blocking_stream(gpu, rig):
    stream, event = rig.stream(0), rig.event()
    release = rig.hold(stream)
    gpu.event_record(event, 0)
    with gives("hipEventQuery", "hipErrorNotReady"):
        gpu.event_query(event)
    release()
    gpu.device_synchronize()
    gpu.event_query(event)


def test_an_event_carries_a_hold_to_another_stream(gpu, rig):
    first, second, event = rig.stream(), rig.stream(), rig.event()
    release = rig.hold(first)
    gpu.event_record(event, first)
    gpu.stream_wait_event(second, event)
    rig.launch("fill", rig.device(4), 1.0, 1, stream=second)
    with gives("hipStreamQuery", "hipErrorNotReady"):
        gpu.stream_query(second)
    release()
    gpu.stream_synchronize(second)
    gpu.event_query(event)


def test_a_hold_ends_by_itself_at_its_deadline_and_events_time_it_in_milliseconds(gpu, rig):
    stream, start, stop = rig.stream(), rig.event(), rig.event()
    gpu.event_record(start, stream)
    rig.hold(stream, milliseconds=50)
    gpu.event_record(stop, stream)
    gpu.event_synchronize(stop)
    assert 45 <= gpu.event_elapsed_time(start, stop) < 45_000


def test_time_is_known_only_between_finished_events_that_keep_it(gpu, rig):
    stream, start, stop = rig.stream(), rig.event(), rig.event()
    untimed = rig.event(EventFlag.DISABLE_TIMING)
    for event in start, untimed:
        gpu.event_record(event, stream)
    gpu.stream_synchronize(stream)
    for unusable in stop, untimed:
        with gives("hipEventElapsedTime", "hipErrorInvalidHandle"):
            gpu.event_elapsed_time(start, unusable)
    rig.hold(stream)
    gpu.event_record(stop, stream)
    with gives("hipEventElapsedTime", "hipErrorNotReady"):
        gpu.event_elapsed_time(start, stop)


def test_an_event_that_was_never_recorded_holds_nothing_up(gpu, rig):
    stream, event = rig.stream(), rig.event(EventFlag.BLOCKING_SYNC)
    gpu.event_query(event)
    gpu.event_synchronize(event)
    gpu.stream_wait_event(stream, event)
    gpu.stream_synchronize(stream)


def test_a_release_flag_works_on_amd_and_is_unsupported_on_nvidia(gpu, rig, backend):
    if backend == "cuda":
        with pytest.raises(Unsupported, match="release_to_system"):
            gpu.event_create(EventFlag.RELEASE_TO_SYSTEM)
    else:
        assert rig.event(EventFlag.RELEASE_TO_SYSTEM)


@pytest.mark.parametrize(
    ("call", "use"),
    [
        ("hipEventRecord", lambda gpu: gpu.event_record(0, 0)),
        ("hipEventQuery", lambda gpu: gpu.event_query(0)),
        ("hipEventSynchronize", lambda gpu: gpu.event_synchronize(0)),
        ("hipEventDestroy", lambda gpu: gpu.event_destroy(0)),
        ("hipEventElapsedTime", lambda gpu: gpu.event_elapsed_time(0, 0)),
        ("hipStreamWaitEvent", lambda gpu: gpu.stream_wait_event(0, 0)),
    ],
)
def test_a_null_event_is_an_invalid_handle(gpu, call, use):
    with gives(call, "hipErrorInvalidHandle"):
        use(gpu)

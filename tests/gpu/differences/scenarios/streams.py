import time

from planrunner.hip.bits import EventFlag
from tests.gpu.conformance.rig import floats
from tests.gpu.differences.scenario import (
    OK,
    REGISTERED_SIZE,
    answer,
    destroyed,
    scenario,
    spoiler,
    status,
    timed,
)

SIZE = 4096

# Handles and flags


@scenario
def stream_flags(gpu, rig):
    return (
        status(rig.stream, 2),
        answer(gpu.stream_get_flags, 0),
        answer(gpu.stream_get_flags, rig.stream()),
        answer(gpu.stream_destroy, 0),
    )


@scenario
def a_destroyed_stream(gpu, rig):
    stream = destroyed(gpu.stream_create(0), gpu.stream_destroy)
    calls = gpu.stream_query, gpu.stream_synchronize, gpu.stream_destroy
    return [answer(call, stream) for call in calls]


@scenario
def event_flags(gpu, rig):
    fences = (0x2000_0000, 0x4000_0000, 0x8000_0000, 0x6000_0000, 0xA000_0000, 0xC000_0000)
    return {hex(flags): status(rig.event, flags) for flags in (1, 2, 4, 6, 8, *fences)}


@scenario
def a_null_event(gpu, rig):
    alone = gpu.event_query, gpu.event_synchronize, gpu.event_destroy
    with_a_stream = gpu.event_record, gpu.stream_wait_event
    return [answer(call, 0) for call in alone], [answer(call, 0, 0) for call in with_a_stream]


@scenario
def destroying_an_event_twice(gpu, rig):
    return answer(gpu.event_destroy, destroyed(gpu.event_create(0), gpu.event_destroy))


@spoiler
def querying_a_destroyed_event(gpu, rig):
    return answer(gpu.event_query, destroyed(gpu.event_create(0), gpu.event_destroy))


def finished_event(gpu, rig, flags=0):
    event = rig.event(flags)
    gpu.event_record(event, 0)
    gpu.event_synchronize(event)
    return event


@scenario
def events_that_cannot_be_timed(gpu, rig):
    never_recorded, untimed = rig.event(), finished_event(gpu, rig, EventFlag.DISABLE_TIMING)
    with rig.on_gpu(1):
        foreign = finished_event(gpu, rig)
    stop = finished_event(gpu, rig)
    times = [answer(gpu.event_elapsed_time, e, stop) for e in (never_recorded, untimed, foreign)]
    return answer(gpu.event_query, never_recorded), times


@scenario
def recording_on_another_gpus_stream(gpu, rig):
    with rig.on_gpu(1):
        stream = rig.stream()
    return answer(gpu.event_record, rig.event(), stream)


# What waits for a busy stream


@timed
def freeing_while_a_stream_is_busy(gpu, rig):
    stream, registered = rig.stream(), rig.pageable(REGISTERED_SIZE)
    gpu.host_register(registered, REGISTERED_SIZE, 0)
    return {
        "free": rig.while_held(stream, gpu.free, gpu.malloc(SIZE)),
        "host_free": rig.while_held(stream, gpu.host_free, gpu.host_malloc(SIZE, 0)),
        "host_unregister": rig.while_held(stream, gpu.host_unregister, registered),
        "free_async": rig.while_held(stream, gpu.free_async, gpu.malloc(SIZE), stream),
    }


@timed
def loading_and_unloading_while_a_stream_is_busy(gpu, rig):
    stream, modules = rig.stream(), []

    def load():
        modules.append(gpu.module_load_data(rig.image))
        gpu.module_get_function(modules[0], "copy")

    return rig.while_held(stream, load), rig.while_held(stream, gpu.module_unload, modules[0])


@timed
def copying_asynchronously_on_a_busy_stream(gpu, rig):
    stream = rig.stream()
    device, pinned, pageable = rig.device(SIZE), rig.pinned(SIZE), rig.pageable(SIZE)
    copies = {
        "from pageable": (device, pageable),
        "to pageable": (pageable, device),
        "from pinned": (device, pinned),
        "to pinned": (pinned, device),
        "within the host": (pinned, rig.pinned(SIZE)),
    }
    return {
        name: rig.while_held(stream, gpu.memcpy_async, *ends, SIZE, stream)
        for name, ends in copies.items()
    }


@timed
def copying_and_setting_while_the_null_stream_is_busy(gpu, rig):
    device, pinned = rig.device(SIZE), rig.pinned(SIZE)
    with rig.on_gpu(1):
        foreign = rig.device(SIZE)
    calls = {
        "set device": (gpu.memset, device, 1),
        "set pinned": (gpu.memset, pinned, 1),
        "copy within a GPU": (gpu.memcpy, device, rig.device(SIZE)),
        "copy from pinned": (gpu.memcpy, device, pinned),
        "copy between GPUs": (gpu.memcpy, device, foreign),
        "peer copy": (gpu.memcpy_peer, device, 0, foreign, 1),
    }
    return {name: rig.while_held(0, *call, SIZE) for name, call in calls.items()}


@timed
def destroying_a_busy_stream(gpu, rig):
    stream = gpu.stream_create(1)
    return rig.while_held(stream, gpu.stream_destroy, stream)


@timed
def a_busy_stream_delays_one_of_eight_others(gpu, rig):
    held, others, data = rig.stream(), [rig.stream() for _ in range(8)], rig.device(4)

    def work_on_each():
        for other in others:
            rig.launch("fill", data, 1.0, 1, stream=other)
            gpu.stream_synchronize(other)

    return rig.while_held(held, work_on_each)


@timed
def a_peer_copy_behind_a_kernel_on_the_source(gpu, rig):
    source = rig.upload(floats([1]))
    with rig.on_gpu(1):
        target = rig.upload(floats([0]))
    rig.hold(0, round(rig.patience * 1000))
    rig.launch("fill", source, 2.0, 1)
    with rig.on_gpu(1):
        gpu.memcpy_peer(target, 1, source, 0, 4)
        return {floats([1]): "old data", floats([2]): "new data"}[rig.download(target, 4)]


@timed
def the_first_query_of_a_finished_stream_always_succeeds(gpu, rig):
    stream, data = rig.stream(), rig.device(4)

    def first_query():
        rig.launch("fill", data, 1.0, 1, stream=stream)
        time.sleep(rig.patience / 10)
        return answer(gpu.stream_query, stream)

    return all(first_query() == OK for _ in range(10))

from concurrent.futures import ThreadPoolExecutor

import pytest

from planrunner.core.memory import view
from planrunner.core.units import MiB
from planrunner.host.protocol import Mode, Policy
from tests.support.simgpu import NON_BLOCKING, NUMA_USER, Rig, gives, in_threads


def wait_for_event(gpu, stream):
    event = gpu.event_create(0)
    gpu.event_record(event, stream)
    gpu.event_synchronize(event)


def copy_to_host(gpu, stream):
    gpu.memcpy(gpu.host_malloc(4, 0), gpu.malloc(4), 4)


def copy_on_device(gpu, stream):
    gpu.memcpy(gpu.malloc(4), gpu.malloc(4), 4)


@pytest.mark.parametrize(
    ("then", "flushes_blocking", "flushes_non_blocking"),
    [
        (lambda gpu, stream: gpu.stream_synchronize(stream), True, True),
        (lambda gpu, stream: gpu.stream_query(stream), True, True),
        (lambda gpu, stream: gpu.device_synchronize(), True, True),
        (lambda gpu, stream: gpu.free(gpu.malloc(1)), True, True),
        (lambda gpu, stream: gpu.host_free(gpu.host_malloc(1, 0)), True, True),
        (wait_for_event, True, True),
        (lambda gpu, stream: gpu.stream_synchronize(0), True, False),
        (copy_to_host, True, False),
        (copy_on_device, False, False),
        (lambda gpu, stream: gpu.memset(gpu.malloc(1), 0, 1), False, False),
        (lambda gpu, stream: gpu.stream_synchronize(gpu.stream_create(0)), False, False),
        (lambda gpu, stream: gpu.stream_destroy(stream), False, False),
        (lambda gpu, stream: (gpu.set_device(1), gpu.device_synchronize()), False, False),
    ],
)
def test_work_runs_only_when_something_waits_for_it(then, flushes_blocking, flushes_non_blocking):
    for flags, flushes in ((0, flushes_blocking), (NON_BLOCKING, flushes_non_blocking)):
        rig = Rig()
        data, stream = rig.floats([1]), rig.gpu.stream_create(flags)
        rig.launch("fill", data, 2.0, 1, stream=stream)
        then(rig.gpu, stream)
        assert rig.peek(data, 1) == [2 if flushes else 1]


@pytest.mark.parametrize(("flags", "seen"), [(0, 2), (NON_BLOCKING, 1)])
def test_only_a_blocking_stream_waits_for_the_null_stream(rig, gpu, flags, seen):
    data, out, stream = rig.floats([1]), rig.floats([0]), gpu.stream_create(flags)
    rig.launch("fill", data, 2.0, 1)
    gpu.memcpy_async(out, data, 4, stream)
    gpu.stream_synchronize(stream)
    assert rig.peek(out, 1) == [seen]


@pytest.mark.parametrize(("waits", "seen"), [(True, 2), (False, 1)])
def test_a_missing_wait_between_streams_shows(rig, gpu, waits, seen):
    data, out = rig.floats([1]), rig.floats([0])
    producer, consumer, event = gpu.stream_create(0), gpu.stream_create(0), gpu.event_create(0)
    rig.launch("fill", data, 2.0, 1, stream=producer)
    gpu.event_record(event, producer)
    if waits:
        gpu.stream_wait_event(consumer, event)
    gpu.memcpy_async(out, data, 4, consumer)
    gpu.device_synchronize()
    assert rig.peek(out, 1) == [seen]


def test_an_asynchronous_copy_reads_pinned_memory_late_and_pageable_memory_at_once(rig, gpu):
    seen = []
    for source in (gpu.host_malloc(4, 0), rig.host.allocate(4)):
        data, stream = gpu.malloc(4), gpu.stream_create(0)
        view(source, 4).cast("f")[0] = 1
        gpu.memcpy_async(data, source, 4, stream)
        view(source, 4).cast("f")[0] = 2
        gpu.stream_synchronize(stream)
        seen += rig.peek(data, 1)
    assert seen == [2, 1]


def test_a_peer_copy_takes_its_turn_on_both_gpus(rig, gpu):
    source = rig.floats([1])
    rig.launch("fill", source, 2.0, 1)
    gpu.set_device(1)
    target = rig.floats([0])
    gpu.set_device(2)
    gpu.memcpy_peer(target, 1, source, 0, 4)
    assert rig.peek(target, 1) == [0]
    gpu.set_device(1)
    gpu.device_synchronize()
    assert rig.peek(target, 1) == [2]


def test_a_destroyed_stream_finishes_its_long_backlog(rig, gpu):
    total, one, stream, module = rig.floats([0]), rig.floats([1]), gpu.stream_create(0), rig.load()
    for _ in range(3000):
        rig.launch("add", total, one, total, 1, stream=stream, module=module)
    gpu.stream_destroy(stream)
    gpu.device_synchronize()
    assert rig.peek(total, 1) == [3000]


def test_a_held_stream_blocks_its_waiter_and_nobody_else(rig, gpu):
    data, stream = rig.floats([1]), gpu.stream_create(0)
    release = rig.hold(stream)
    rig.launch("fill", data, 2.0, 1, stream=stream)
    with ThreadPoolExecutor(1) as thread:
        waiter = thread.submit(gpu.stream_synchronize, stream)
        try:
            with gives("hipErrorNotReady"):
                gpu.stream_query(stream)
            assert rig.peek(data, 1) == [1]
            assert not waiter.done()
        finally:
            release()
        waiter.result(timeout=30)
    assert rig.peek(data, 1) == [2]


def test_holds_end_at_their_deadlines_one_after_another(rig, gpu):
    start, stop = gpu.event_create(0), gpu.event_create(0)
    gpu.event_record(start, 0)
    rig.hold(0, milliseconds=10)
    rig.hold(0, milliseconds=20)
    gpu.event_record(stop, 0)
    gpu.event_synchronize(stop)
    assert gpu.event_elapsed_time(start, stop) == 30


def test_elapsed_time_needs_recorded_events_that_were_waited_for(gpu):
    start, stop = gpu.event_create(0), gpu.event_create(0)
    gpu.event_record(start, 0)
    with gives("hipErrorInvalidHandle"):
        gpu.event_elapsed_time(start, stop)
    gpu.event_record(stop, 0)
    with gives("hipErrorNotReady"):
        gpu.event_elapsed_time(start, stop)


def test_bandwidth_depends_on_where_the_memory_is(rig, gpu):
    size = 8 * MiB
    device = gpu.malloc(size)
    local = rig.gb_per_s(device, gpu.host_malloc(size, 0), size)
    rig.host.set_policy(Policy(Mode.BIND, (0,)))
    remote = rig.gb_per_s(device, gpu.host_malloc(size, NUMA_USER), size)
    pageable = rig.gb_per_s(rig.host.allocate(size), device, size)
    on_device = rig.gb_per_s(device, gpu.malloc(size), size)
    small = rig.gb_per_s(device, gpu.host_malloc(4096, 0), 4096)
    assert small < pageable < remote < local < 25 < on_device / 10
    assert local == pytest.approx(25, rel=0.03)


def test_bandwidth_is_the_same_whatever_other_threads_do(rig, gpu):
    def measure(index, barrier):
        device, pinned = gpu.malloc(MiB), gpu.host_malloc(MiB, 0)
        return {rig.gb_per_s(device, pinned, MiB) for _ in range(10)}

    assert len(set().union(*in_threads(8, measure))) == 1

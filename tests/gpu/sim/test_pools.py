"""What holds under both of ROCm's allocators. ../differences checks the figures of ROCm 6's."""

from dataclasses import replace

import pytest

from planrunner.core.units import GiB, MiB
from planrunner.gpu.sim import SimGpu
from tests.support.simgpu import ROCM_7, Rig, gives


@pytest.fixture(params=[{}, ROCM_7], ids=["ROCm 6", "ROCm 7"])
def rig(request):
    return Rig(**request.param)


def test_what_a_pool_reserves_comes_out_of_the_gpus_free_memory(rig, gpu):
    pool = rig.pool()
    block = gpu.malloc_from_pool_async(256 * MiB, pool, 0)
    assert gpu.mem_get_info()[0] == 64 * GiB - rig.reserved(pool) <= 64 * GiB - 256 * MiB
    gpu.free_async(block, 0)
    gpu.device_synchronize()
    assert (gpu.mem_get_info()[0], rig.reserved(pool)) == (64 * GiB, 0)


@pytest.mark.parametrize(
    ("route", "reused"),
    [("same stream", True), ("other", False), ("event", True), ("event, forbidden", False)],
)
def test_a_pending_block_is_reused_only_in_stream_order(rig, gpu, route, reused):
    pool, first, event = rig.pool(), gpu.stream_create(0), gpu.event_create(0)
    second = first if route == "same stream" else gpu.stream_create(0)
    gpu.mem_pool_set_attribute(pool, "reuse_follow_event_dependencies", "forbidden" not in route)
    block = gpu.malloc_from_pool_async(32 * MiB, pool, first)
    gpu.free_async(block, first)
    if "event" in route:
        gpu.event_record(event, first)
        gpu.stream_wait_event(second, event)
    assert (gpu.malloc_from_pool_async(32 * MiB, pool, second) == block) == reused


def test_a_block_works_in_stream_order_and_leaves_nothing_for_the_next(rig, gpu):
    stream, out = gpu.stream_create(0), rig.floats([0])
    block = gpu.malloc_async(4, stream)
    rig.launch("fill", block, 7.0, 1, stream=stream)
    gpu.memcpy_async(out, block, 4, stream)
    gpu.free_async(block, stream)
    assert gpu.malloc_async(4, stream) == block
    gpu.stream_synchronize(stream)
    assert rig.peek(out, 1) == [7] != rig.peek(block, 1)


def test_a_free_that_overtakes_another_streams_kernel_is_an_illegal_access(rig, gpu):
    user, freer = gpu.stream_create(0), gpu.stream_create(0)
    block = gpu.malloc_async(4, user)
    rig.launch("fill", block, 7.0, 1, stream=user)
    gpu.free_async(block, freer)
    with gives("hipErrorIllegalAddress", "freed before use"):
        gpu.device_synchronize()


def test_a_pool_stops_at_its_own_limit_and_at_the_gpus(rig, gpu):
    pool = rig.pool(max_size=64 * MiB)
    gpu.malloc_from_pool_async(64 * MiB, pool, 0)
    with gives("hipErrorOutOfMemory"):
        gpu.malloc_from_pool_async(1, pool, 0)
    for size in (64 * GiB, 1 << 60):
        with gives("hipErrorOutOfMemory"):
            gpu.malloc_async(size, 0)


def test_counters_can_only_be_reset_and_only_the_high_ones(rig, gpu):
    pool = rig.pool()
    gpu.free(gpu.malloc_from_pool_async(1000, pool, 0))
    gpu.mem_pool_trim_to(pool, 0)
    for attribute, value in (("used_mem_high", 1), ("used_mem_current", 0)):
        with gives("hipErrorInvalidValue"):
            gpu.mem_pool_set_attribute(pool, attribute, value)
    gpu.mem_pool_set_attribute(pool, "used_mem_high", 0)
    gpu.malloc_from_pool_async(200, pool, 0)
    assert gpu.mem_pool_get_attribute(pool, "used_mem_high") == 200


def test_a_destroyed_pool_gives_its_memory_back_after_its_last_block(rig, gpu):
    pool = rig.pool(threshold=GiB)
    block = gpu.malloc_from_pool_async(1, pool, 0)
    gpu.mem_pool_destroy(pool)
    assert gpu.mem_get_info()[0] < 64 * GiB
    gpu.free_async(block, 0)
    gpu.device_synchronize()
    assert gpu.mem_get_info()[0] == 64 * GiB
    with gives("hipErrorInvalidValue"):
        gpu.mem_pool_trim_to(pool, 0)


def test_malloc_async_draws_on_the_default_pool_of_its_streams_gpu(gpu):
    gpu.set_device(1)
    stream = gpu.stream_create(0)
    gpu.set_device(0)
    gpu.malloc_async(100, stream)
    pools = [gpu.device_get_default_mem_pool(device) for device in (0, 1)]
    assert [gpu.mem_pool_get_attribute(pool, "used_mem_current") for pool in pools] == [0, 100]
    with gives("hipErrorInvalidValue"):
        gpu.mem_pool_destroy(pools[0])


def test_a_gpu_without_pools_refuses_them(rig):
    gpu = SimGpu(rig.host, [replace(rig.machine.gpus[0], supports_pools=False)])
    with gives("hipErrorNotSupported"):
        gpu.malloc_async(1, 0)

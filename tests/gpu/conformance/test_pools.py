import pytest

from planrunner.core.memory import view
from planrunner.core.units import KiB, MiB
from planrunner.hip.calls.pools import POOL_REUSE_ATTRIBUTES
from tests.gpu.conformance.rig import floats, gives

LARGE, SMALL = 256 * MiB, 2 * KiB
NEVER_RELEASE = 2**64 - 1


@pytest.fixture(autouse=True)
def _needs_pools(gpu):
    if not gpu.describe().gpus[0].supports_pools:
        pytest.skip("GPU 0 has no memory pools")


def counter(gpu, pool):
    return lambda name: gpu.mem_pool_get_attribute(pool, name)


@pytest.mark.parametrize(
    ("call", "use"),
    [
        ("hipMemPoolTrimTo", lambda gpu: gpu.mem_pool_trim_to(0, 0)),
        ("hipMemPoolDestroy", lambda gpu: gpu.mem_pool_destroy(0)),
        ("hipMemPoolGetAttribute", lambda gpu: gpu.mem_pool_get_attribute(0, "used_mem_high")),
        ("hipMemPoolSetAttribute", lambda gpu: gpu.mem_pool_set_attribute(0, "used_mem_high", 0)),
        ("hipMallocFromPoolAsync", lambda gpu: gpu.malloc_from_pool_async(SMALL, 0, 0)),
    ],
)
def test_a_null_pool_is_an_invalid_value(gpu, call, use):
    with gives(call, "hipErrorInvalidValue"):
        use(gpu)


def test_a_pool_needs_a_gpu_that_is_there(gpu):
    with gives("hipMemPoolCreate", "hipErrorInvalidValue"):
        gpu.mem_pool_create(999, 0)
    with gives("hipDeviceGetDefaultMemPool", "hipErrorInvalidDevice", "hipErrorInvalidValue"):
        gpu.device_get_default_mem_pool(999)


@pytest.mark.parametrize("threshold", [0, 512 * MiB, NEVER_RELEASE])
def test_the_threshold_reads_back_in_all_its_64_bits(gpu, rig, threshold):
    assert gpu.mem_pool_get_attribute(rig.pool(threshold), "release_threshold") == threshold


@pytest.mark.parametrize("attribute", POOL_REUSE_ATTRIBUTES)
def test_reuse_is_allowed_until_turned_off(gpu, rig, attribute):
    pool = rig.pool()
    assert gpu.mem_pool_get_attribute(pool, attribute) == 1
    gpu.mem_pool_set_attribute(pool, attribute, 0)
    assert gpu.mem_pool_get_attribute(pool, attribute) == 0


def test_a_high_water_mark_can_only_be_reset_and_a_counter_cannot_be_set(gpu, rig):
    pool, stream = rig.pool(), rig.stream()
    gpu.free_async(gpu.malloc_from_pool_async(SMALL, pool, stream), stream)
    gpu.stream_synchronize(stream)
    assert gpu.mem_pool_get_attribute(pool, "used_mem_high") == SMALL
    for attribute, value in ("used_mem_high", 1), ("used_mem_current", 0):
        with gives("hipMemPoolSetAttribute", "hipErrorInvalidValue"):
            gpu.mem_pool_set_attribute(pool, attribute, value)
    gpu.mem_pool_set_attribute(pool, "used_mem_high", 0)
    assert gpu.mem_pool_get_attribute(pool, "used_mem_high") == 0


def test_a_trim_leaves_a_pending_block_and_takes_a_finished_one(gpu, rig):
    pool, stream = rig.pool(threshold=2 * LARGE), rig.stream()
    read = counter(gpu, pool)
    large, small = (gpu.malloc_from_pool_async(size, pool, stream) for size in (LARGE, SMALL))
    # Again, since ROCm 7 loses a threshold from before the first allocation.
    gpu.mem_pool_set_attribute(pool, "release_threshold", 2 * LARGE)
    release = rig.hold(stream)
    gpu.free_async(large, stream)
    reserved = read("reserved_mem_current")
    assert reserved >= LARGE + SMALL

    gpu.mem_pool_trim_to(pool, SMALL)
    assert read("reserved_mem_current") == reserved
    release()
    gpu.stream_synchronize(stream)
    assert read("reserved_mem_current") == reserved

    gpu.mem_pool_trim_to(pool, SMALL)
    assert SMALL <= read("reserved_mem_current") <= reserved - LARGE // 2
    assert read("reserved_mem_high") == reserved
    assert (read("used_mem_current"), read("used_mem_high")) == (SMALL, LARGE + SMALL)
    gpu.free_async(small, stream)


def test_a_synchronise_gives_back_what_is_above_the_threshold(gpu, rig):
    pool, stream = rig.pool(threshold=0), rig.stream()
    gpu.free_async(gpu.malloc_from_pool_async(LARGE, pool, stream), stream)
    gpu.stream_synchronize(stream)
    assert gpu.mem_pool_get_attribute(pool, "reserved_mem_current") == 0


def test_a_stream_reuses_the_block_that_it_freed(gpu, rig):
    pool, stream = rig.pool(NEVER_RELEASE), rig.stream()
    for _ in range(3):
        gpu.free_async(gpu.malloc_from_pool_async(LARGE, pool, stream), stream)
    assert LARGE <= gpu.mem_pool_get_attribute(pool, "reserved_mem_high") < 2 * LARGE


def test_a_pool_stops_at_its_maximum_size(gpu, rig):
    pool, stream = rig.pool(max_size=64 * MiB), rig.stream()
    with gives("hipMallocFromPoolAsync", "hipErrorOutOfMemory"):
        gpu.malloc_from_pool_async(LARGE, pool, stream)


def test_malloc_async_draws_on_the_default_pool_and_its_memory_works(gpu, rig):
    read, stream, result = (
        counter(gpu, gpu.device_get_default_mem_pool(0)),
        rig.stream(),
        rig.pinned(8),
    )
    before = read("used_mem_current")
    address = gpu.malloc_async(MiB, stream)
    assert read("used_mem_current") == before + MiB
    rig.launch("fill", address, 1.5, 2, stream=stream)
    gpu.memcpy_async(result, address, 8, stream)
    gpu.free_async(address, stream)
    gpu.stream_synchronize(stream)
    assert view(result, 8) == floats([1.5, 1.5])
    assert read("used_mem_current") == before


def test_the_default_pool_cannot_be_destroyed(gpu):
    with gives("hipMemPoolDestroy", "hipErrorInvalidValue"):
        gpu.mem_pool_destroy(gpu.device_get_default_mem_pool(0))

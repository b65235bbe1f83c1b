"""ROCm 7's allocator. The figures were worked out from its source, and not seen."""

import pytest

from planrunner.core.units import GiB, KiB, MiB
from tests.support.simgpu import ROCM_7, Rig, gives


@pytest.fixture
def rig():
    return Rig(**ROCM_7)


def reserved_after_a_free(rig, pool, size, threshold=None):
    block = rig.gpu.malloc_from_pool_async(size, pool, 0)
    if threshold is not None:
        rig.gpu.mem_pool_set_attribute(pool, "release_threshold", threshold)
    rig.gpu.free_async(block, 0)
    rig.gpu.device_synchronize()
    return rig.reserved(pool) // MiB


@pytest.mark.parametrize(("size", "chunks"), [(1, 1), (32 * MiB - 256, 1), (32 * MiB, 2)])
def test_memory_is_reserved_in_chunks_and_a_block_takes_256_bytes_more(rig, gpu, size, chunks):
    pool = rig.pool()
    gpu.malloc_from_pool_async(size, pool, 0)
    assert rig.reserved(pool) == chunks * 32 * MiB
    assert gpu.mem_pool_get_attribute(pool, "used_mem_current") == size


def test_a_threshold_set_before_the_first_allocation_reads_back_but_is_lost(rig, gpu):
    early = rig.pool(threshold=GiB)
    assert reserved_after_a_free(rig, early, 256 * MiB) == 32
    assert gpu.mem_pool_get_attribute(early, "release_threshold") == GiB
    assert reserved_after_a_free(rig, rig.pool(), 256 * MiB, threshold=GiB) == 288


def test_a_synchronise_keeps_no_more_than_the_threshold(rig):
    assert reserved_after_a_free(rig, rig.pool(), 256 * MiB, threshold=100 * MiB) == 96


def test_a_trim_drops_chunks_until_the_spare_ones_are_within_the_hold(rig, gpu):
    pool = rig.pool()
    gpu.malloc_from_pool_async(63 * MiB, pool, 0)
    assert reserved_after_a_free(rig, pool, 256 * MiB, threshold=GiB) == 320
    for hold, left in (100 * MiB, 160 * MiB), (31 * MiB, 64 * MiB), (0, 64 * MiB):
        gpu.mem_pool_trim_to(pool, hold)
        assert rig.reserved(pool) == left


def test_a_much_larger_block_is_not_reused_but_its_chunks_are(rig, gpu):
    pool = rig.pool()
    large = gpu.malloc_from_pool_async(8 * MiB, pool, 0)
    gpu.free_async(large, 0)
    assert gpu.malloc_from_pool_async(KiB, pool, 0) != large
    gpu.device_synchronize()
    assert gpu.malloc_from_pool_async(KiB, pool, 0) == large
    assert gpu.mem_pool_get_attribute(pool, "used_mem_current") == 2 * KiB


def test_free_does_not_wait_for_the_work_that_uses_a_block(rig, gpu):
    block = gpu.malloc_async(4, 0)
    rig.launch("fill", block, 1.0, 1)
    gpu.free(block)
    with gives("hipErrorIllegalAddress", "freed before use"):
        gpu.device_synchronize()

from planrunner.core.units import KiB, MiB
from tests.gpu.differences.scenario import answer, destroyed, scenario, spoiler, status, timed

KEEP_ALL = 2**64 - 1
COUNTERS = ("reserved_mem_current", "reserved_mem_high", "used_mem_current", "used_mem_high")


class Pool:
    """A pool, and a stream to use it on."""

    def __init__(self, rig, threshold=KEEP_ALL, max_size=0):
        self.rig, self.gpu = rig, rig.gpu
        self.handle, self.stream = rig.pool(threshold, max_size), rig.stream()

    def allocate(self, size):
        return self.gpu.malloc_from_pool_async(size, self.handle, self.stream)

    def free(self, address):
        self.gpu.free_async(address, self.stream)
        self.gpu.stream_synchronize(self.stream)
        return self.reserved()

    def cache(self, *sizes):
        """Leave blocks in the cache. Their frees are all pending at once, so none is dropped."""
        blocks = [self.allocate(size) for size in sizes]
        release = self.rig.hold(self.stream)
        for block in blocks:
            self.gpu.free_async(block, self.stream)
        release()
        self.gpu.stream_synchronize(self.stream)
        return self.reserved()

    def trim(self, min_bytes_to_hold):
        self.gpu.mem_pool_trim_to(self.handle, min_bytes_to_hold)
        return self.reserved()

    def reserved(self):
        return self.gpu.mem_pool_get_attribute(self.handle, "reserved_mem_current")

    def counters(self):
        return {name: self.gpu.mem_pool_get_attribute(self.handle, name) for name in COUNTERS}


# The books


@scenario
def counters_after_a_small_allocation(gpu, rig):
    pool = Pool(rig)
    pool.allocate(1000)
    return pool.counters()


@scenario
def counters_after_a_larger_block_is_reused(gpu, rig):
    pool = Pool(rig)
    pool.cache(8 * MiB, 4 * MiB, 512)
    pool.allocate(KiB)
    return pool.counters()


@scenario
def another_stream_reuses_only_a_close_fit(gpu, rig):
    def reserved_after(size, opportunistic):
        pool = Pool(rig)
        gpu.mem_pool_set_attribute(pool.handle, "reuse_allow_opportunistic", opportunistic)
        pool.cache(9 * MiB)
        gpu.malloc_from_pool_async(size, pool.handle, rig.stream())
        return pool.reserved()

    return reserved_after(8 * MiB, 1), reserved_after(8 * MiB - 8, 1), reserved_after(9 * MiB, 0)


@scenario
def counters_after_the_high_marks_are_reset(gpu, rig):
    pool = Pool(rig)
    pool.allocate(4 * MiB)
    for mark in "used_mem_high", "reserved_mem_high":
        gpu.mem_pool_set_attribute(pool.handle, mark, 0)
    reset = pool.counters()
    pool.allocate(MiB)
    return reset, pool.counters()


@scenario
def a_reuse_attribute_set_to_2(gpu, rig):
    pool = rig.pool()
    gpu.mem_pool_set_attribute(pool, "reuse_allow_opportunistic", 2)
    return gpu.mem_pool_get_attribute(pool, "reuse_allow_opportunistic")


@scenario
def the_maximum_size_after_a_trim(gpu, rig):
    pool = Pool(rig, threshold=0, max_size=8 * MiB)
    pool.cache(6 * MiB)
    return pool.trim(0), status(pool.allocate, 6 * MiB), status(pool.allocate, 2 * MiB)


# Giving memory back


@scenario
def trimming_a_cache_of_several_blocks(gpu, rig):
    pool = Pool(rig)
    return pool.cache(4 * MiB, MiB, 8 * MiB), [pool.trim(n * MiB) for n in (13, 12, 9, 5)]


@scenario
def trimming_beside_a_block_in_use(gpu, rig):
    pool = Pool(rig)
    pool.allocate(8 * MiB)
    pool.cache(4 * MiB)
    return pool.trim(8 * MiB), pool.trim(0)


@scenario
def a_synchronise_with_a_cache_above_the_threshold(gpu, rig):
    return Pool(rig, threshold=10 * MiB).cache(4 * MiB, MiB, 8 * MiB)


@scenario
def which_synchronises_apply_the_threshold(gpu, rig):
    def by_event(stream):
        event = rig.event()
        gpu.event_record(event, stream)
        gpu.event_synchronize(event)

    def reserved_after(synchronise):
        pool = Pool(rig, threshold=0)
        gpu.free_async(pool.allocate(4 * MiB), pool.stream)
        synchronise(pool.stream)
        return pool.reserved()

    ways = gpu.stream_synchronize, by_event, lambda stream: gpu.device_synchronize()
    return [reserved_after(way) for way in ways]


@scenario
def freeing_block_after_block_under_no_threshold(gpu, rig):
    pool = Pool(rig)
    return [pool.free(block) for block in [pool.allocate(4 * MiB) for _ in range(4)]]


@scenario
def freeing_other_memory_beside_a_cache(gpu, rig):
    def reserved_after(free, address):
        pool = Pool(rig)
        pool.cache(4 * MiB)
        free(address)
        return pool.reserved()

    device = reserved_after(gpu.free, gpu.malloc(64))
    return device, reserved_after(gpu.host_free, gpu.host_malloc(64, 0))


@scenario
def a_free_in_one_pool_empties_one_of_two(gpu, rig):
    def empties(victim, other):
        victim.cache(4 * MiB)
        other.cache(MiB)
        return victim.reserved() == 0

    a, b = Pool(rig), Pool(rig)
    return empties(a, b) or empties(b, a)


# What waits for a busy stream


@timed
def freeing_a_block_once_and_twice_on_a_busy_stream(gpu, rig):
    pool = Pool(rig)

    def allocate_and_free(times):
        for _ in range(times):
            gpu.free_async(pool.allocate(MiB), pool.stream)

    return [rig.while_held(pool.stream, allocate_and_free, times) for times in (1, 2)]


@timed
def destroying_a_pool_with_a_pending_free(gpu, rig):
    pool, stream = gpu.mem_pool_create(0, 0), rig.stream()
    block = gpu.malloc_from_pool_async(MiB, pool, stream)

    def free_and_destroy():
        gpu.free_async(block, stream)
        gpu.mem_pool_destroy(pool)

    return rig.while_held(stream, free_and_destroy)


# Mistakes


@scenario
def pools_that_cannot_be_used_so(gpu, rig):
    return (
        answer(gpu.mem_pool_destroy, gpu.device_get_default_mem_pool(0)),
        answer(gpu.mem_pool_destroy, 0),
        status(Pool(rig).allocate, 1 << 50),
        status(gpu.malloc_from_pool_async, 64, 0, 0),
    )


@spoiler
def trimming_a_destroyed_pool(gpu, rig):
    pool = destroyed(gpu.mem_pool_create(0, 0), gpu.mem_pool_destroy)
    return answer(gpu.mem_pool_trim_to, pool, 0)


@scenario
def free_async_of_null_or_pageable_memory(gpu, rig):
    return answer(gpu.free_async, 0, 0), answer(gpu.free_async, rig.pageable(64), 0)


@scenario
def free_async_of_pinned_memory(gpu, rig):
    return answer(gpu.free_async, gpu.host_malloc(64, 0), 0)


@spoiler
def free_async_twice(gpu, rig):
    pool = Pool(rig)
    pool.allocate(2 * MiB)  # Or the second free would race to empty the cache.
    block = pool.allocate(MiB)
    return [answer(gpu.free_async, block, pool.stream) for _ in range(2)]

from planrunner.core.units import KiB, MiB
from planrunner.hip.bits import HostRegisterFlag
from tests.gpu.differences.scenario import (
    REGISTERED_SIZE,
    answer,
    destroyed,
    scenario,
    spoiler,
    status,
)

PAGE = 4 * KiB
UNMAPPED = 1 << 40
ODD_SIZES = (0, 1 << 50, 2**64 - 1)

# Allocating


@scenario
def host_malloc_flags(gpu, rig):
    known = (0, 1, 2, 4, 7, 0x2000_0000, 0x2000_0002, 0x4000_0000, 0x8000_0000, 0xC000_0000)
    meaningless = (8, 0x100, 0x1000_0000)

    def read_back(flags):
        return hex(gpu.host_get_flags(rig.pinned(PAGE, flags)))

    return {hex(flags): answer(read_back, flags) for flags in (*known, *meaningless)}


@scenario
def allocating_nothing_or_too_much(gpu, rig):
    return [(status(gpu.malloc, size), status(gpu.host_malloc, size, 0)) for size in ODD_SIZES]


def bytes_taken_by(gpu, allocate):
    before, _ = gpu.mem_get_info()
    allocate()
    return before - gpu.mem_get_info()[0]


@scenario
def free_memory_after_a_large_allocation(gpu, rig):
    return bytes_taken_by(gpu, lambda: rig.device(33 * MiB))


@scenario
def small_allocations_share_what_the_first_took(gpu, rig):
    return 0 in [bytes_taken_by(gpu, lambda: rig.device(256)) for _ in range(3)]


# Freeing


@scenario
def freeing_pageable_memory(gpu, rig):
    return [answer(free, rig.pageable(PAGE)) for free in (gpu.free, gpu.host_free)]


@scenario
def freeing_twice(gpu, rig):
    return (
        answer(gpu.free, destroyed(gpu.malloc(PAGE), gpu.free)),
        answer(gpu.host_free, destroyed(gpu.host_malloc(PAGE, 0), gpu.host_free)),
    )


@scenario
def freeing_with_the_other_kinds_call(gpu, rig):
    return answer(gpu.host_free, gpu.malloc(PAGE)), answer(gpu.free, gpu.host_malloc(PAGE, 0))


@spoiler
def freeing_from_the_middle(gpu, rig):
    device, pinned = gpu.malloc(PAGE), gpu.host_malloc(PAGE, 0)
    return answer(gpu.free, device + 256), answer(gpu.host_free, pinned + 256)


@scenario
def host_free_of_registered_memory(gpu, rig):
    return answer(gpu.host_free, rig.registered())


@spoiler
def free_of_registered_memory(gpu, rig):
    return answer(gpu.free, rig.registered())


# Registering


@scenario
def host_register_flags(gpu, rig):
    return {flags: status(rig.registered, flags) for flags in (1, 2, 4, 8, 16)}


@spoiler
def registering_twice(gpu, rig):
    whole = answer(gpu.host_register, rig.registered(), REGISTERED_SIZE, 0)
    return whole, answer(gpu.host_register, rig.registered() + PAGE, PAGE, 0)


@spoiler
def registering_what_is_not_pageable(gpu, rig):
    addresses = rig.pinned(2 * PAGE), rig.device(2 * PAGE), UNMAPPED
    return [answer(gpu.host_register, address, 2 * PAGE, 0) for address in addresses]


@scenario
def unregistering_pageable_memory_or_null(gpu, rig):
    return answer(gpu.host_unregister, rig.pageable(PAGE)), answer(gpu.host_unregister, 0)


@spoiler
def unregistering_an_allocation(gpu, rig):
    addresses = gpu.host_malloc(PAGE, 0), gpu.malloc(PAGE)
    return [answer(gpu.host_unregister, address) for address in addresses]


@spoiler
def unregistering_from_the_middle(gpu, rig):
    return answer(gpu.host_unregister, rig.registered() + PAGE)


# Asking about a pointer


def each_kind(rig):
    return {
        "pageable": rig.pageable(PAGE),
        "pinned": rig.pinned(PAGE),
        "registered": rig.registered(HostRegisterFlag.MAPPED),
        "device": rig.device(PAGE),
        "null": 0,
    }


@scenario
def host_get_flags_of_each_kind(gpu, rig):
    return {kind: answer(gpu.host_get_flags, at) for kind, at in each_kind(rig).items()}


@scenario
def the_device_pointer_of_each_kind(gpu, rig):
    def is_the_same(address):
        return gpu.host_get_device_pointer(address) == address

    return {kind: answer(is_the_same, at) for kind, at in each_kind(rig).items()}


@scenario
def pointer_attributes_of_each_kind(gpu, rig):
    def attributes(address):
        return tuple(gpu.pointer_get_attributes(address))

    with rig.on_gpu(1):
        addresses = each_kind(rig)
    addresses["pool"] = gpu.malloc_from_pool_async(PAGE, rig.pool(), 0)
    return {kind: answer(attributes, at) for kind, at in addresses.items()}


# Copying and setting


@scenario
def copying_too_much_or_with_null(gpu, rig):
    small, large = rig.device(256), rig.device(PAGE)
    copies = (small, large, PAGE), (0, small, 256), (small, 0, 256), (0, 0, 0)
    return [answer(gpu.memcpy, *copy) for copy in copies]


@spoiler
def copying_from_unmapped_memory(gpu, rig):
    return answer(gpu.memcpy, rig.device(256), UNMAPPED, 256)


@scenario
def memset_of_each_kind_and_of_too_much(gpu, rig):
    by_kind = {kind: answer(gpu.memset, at, 1, 64) for kind, at in each_kind(rig).items()}
    return by_kind, answer(gpu.memset, rig.device(256), 1, PAGE)

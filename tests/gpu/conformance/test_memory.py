import random
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

from planrunner.core.errors import Unsupported
from planrunner.core.memory import view
from planrunner.core.units import MiB
from planrunner.gpu.sim.device_memory import PointerAttributes
from planrunner.hip.bits import HostMallocFlag as Flag
from planrunner.hip.bits import HostRegisterFlag
from planrunner.host.features import READ_POLICY
from planrunner.host.protocol import Mode, Policy
from tests.gpu.conformance.rig import floats, gives

SIZE = 2 * MiB
DATA = random.Random(1).randbytes(SIZE)
IMPOSSIBLE_SIZE = 1 << 50


@pytest.mark.parametrize(
    "flags",
    [
        0,
        Flag.MAPPED,
        Flag.PORTABLE,
        Flag.WRITE_COMBINED,
        Flag.NUMA_USER,
        Flag.MAPPED | Flag.NUMA_USER,
    ],
    ids=hex,
)
@pytest.mark.parametrize("size", [8192, SIZE])
def test_pinned_memory_reports_the_flags_it_was_given(gpu, rig, host, backend, flags, size):
    if flags & Flag.NUMA_USER and backend != "cuda" and READ_POLICY in host.machine.blocked:
        pytest.skip("ROCm's numa_user fails where it cannot read the policy")
    address = rig.pinned(size, flags)
    reported = gpu.host_get_flags(address)
    if backend == "cuda":
        # It maps all pinned memory, and a small block reports the flags of the slab that it is in.
        assert reported & ~Flag.PORTABLE == flags & Flag.WRITE_COMBINED | Flag.MAPPED
    else:
        assert reported == flags
    assert gpu.host_get_flags(address + 4096) == reported
    assert gpu.pointer_get_attributes(address) == PointerAttributes("host", 0)


def test_coherence_flags_exclude_each_other_on_amd_and_are_unsupported_on_nvidia(gpu, rig, backend):
    if backend == "cuda":
        with pytest.raises(Unsupported, match="non_coherent"):
            gpu.host_malloc(SIZE, Flag.NON_COHERENT)
        return
    assert gpu.host_get_flags(rig.pinned(SIZE, Flag.NON_COHERENT)) == Flag.NON_COHERENT
    with gives("hipHostMalloc", "hipErrorInvalidValue"):
        gpu.host_malloc(SIZE, Flag.COHERENT | Flag.NON_COHERENT)


def test_numa_user_follows_the_threads_policy_and_all_else_the_gpus_node(gpu, rig, host, backend):
    if backend == "cuda":
        pytest.skip("NVIDIA promises no node")
    if reasons := host.machine.blocked.values():
        pytest.skip(next(iter(reasons)))

    def nodes_of_pinned(device, bound_to, flags):
        gpu.set_device(device)
        host.set_policy(Policy(Mode.BIND, (bound_to,)))
        return set(host.page_nodes(rig.pinned(SIZE, flags), SIZE))

    # ROCm numbers the nodes with CPUs from 0, and takes those numbers for Linux's.
    with_cpus = [node.id for node in host.machine.nodes if node.cpus]
    usable = [node for node in host.machine.memory_nodes if with_cpus[node : node + 1] == [node]]
    if not usable:
        pytest.skip("ROCm's numa_user can reach no node that this process may use")
    with ThreadPoolExecutor(1) as thread:  # The policy ends with it.
        for (device, about), node in product(enumerate(gpu.describe().gpus), usable):
            assert thread.submit(nodes_of_pinned, device, node, Flag.NUMA_USER).result() == {node}
            if about.node in usable:
                assert thread.submit(nodes_of_pinned, device, node, 0).result() == {about.node}


def test_no_bytes_are_a_null_pointer_and_a_null_pointer_can_be_freed(gpu):
    assert gpu.host_malloc(0, 0) == gpu.malloc(0) == 0
    gpu.host_free(0)
    gpu.free(0)


def test_more_than_the_gpu_has_is_out_of_memory(gpu):
    with gives("hipMalloc", "hipErrorOutOfMemory"):
        gpu.malloc(IMPOSSIBLE_SIZE)


def test_memory_cannot_be_freed_twice(gpu):
    pinned, device = gpu.host_malloc(SIZE, 0), gpu.malloc(SIZE)
    gpu.host_free(pinned)
    gpu.free(device)
    with gives("hipHostFree", "hipErrorInvalidValue"):
        gpu.host_free(pinned)
    with gives("hipFree", "hipErrorInvalidValue"):
        gpu.free(device)


def test_the_runtime_does_not_know_pageable_memory(gpu, rig):
    address = rig.pageable(SIZE)
    assert gpu.pointer_get_attributes(address) == PointerAttributes("unregistered", None)
    with gives("hipHostGetDevicePointer", "hipErrorInvalidValue"):
        gpu.host_get_device_pointer(address)
    with gives("hipHostGetFlags", "hipErrorInvalidValue"):
        gpu.host_get_flags(address)
    with gives("hipHostFree", "hipErrorInvalidValue"):
        gpu.host_free(address)
    with gives("hipHostUnregister", "hipErrorHostMemoryNotRegistered"):
        gpu.host_unregister(address)


def test_a_kernel_writes_mapped_memory_through_its_device_pointer(gpu, rig):
    address = rig.pinned(SIZE, Flag.MAPPED)
    view(address, 16)[:] = bytes(16)
    rig.launch("fill", gpu.host_get_device_pointer(address + 4), 2.5, 2)
    gpu.device_synchronize()
    assert view(address, 16) == floats([0, 2.5, 2.5, 0])


def test_registered_memory_keeps_its_data_and_is_the_gpus_until_unregistered(gpu, rig):
    address = rig.pageable(SIZE)
    view(address, SIZE)[:] = DATA
    gpu.host_register(address, SIZE, HostRegisterFlag.MAPPED)
    try:
        assert gpu.pointer_get_attributes(address).type == "host"
        rig.launch("fill", gpu.host_get_device_pointer(address), 7.0, 1)
        gpu.device_synchronize()
    finally:
        gpu.host_unregister(address)
    assert view(address, SIZE) == floats([7]) + DATA[4:]
    assert gpu.pointer_get_attributes(address).type == "unregistered"


def test_a_range_cannot_be_registered_twice(gpu, rig, rocm_defect):
    rocm_defect("ROCm registers the range again", seen_on=(6, 3))
    address = rig.pageable(SIZE)
    gpu.host_register(address, SIZE, HostRegisterFlag.MAPPED)
    try:
        with gives("hipHostRegister", "hipErrorHostMemoryAlreadyRegistered"):
            gpu.host_register(address, SIZE, 0)
    finally:
        gpu.host_unregister(address)


def test_null_or_no_bytes_cannot_be_registered(gpu, rig):
    for address, size in (0, SIZE), (rig.pageable(SIZE), 0):
        with gives("hipHostRegister", "hipErrorInvalidValue"):
            gpu.host_register(address, size, 0)


@pytest.mark.parametrize("kind", ["pageable", "pinned"])
def test_data_survives_a_trip_through_the_gpu(gpu, rig, kind):
    source, target = (getattr(rig, kind)(SIZE) for _ in range(2))
    first, second = rig.device(SIZE), rig.device(SIZE)
    view(source, SIZE)[:] = DATA
    for dst, src in (first, source), (second, first), (target, second):
        gpu.memcpy(dst, src, SIZE)
    assert view(target, SIZE) == DATA


def test_a_copy_to_the_gpu_has_arrived_when_it_returns(gpu, rig, backend):
    if backend == "cuda":
        pytest.skip("CUDA returns once pageable memory is staged")
    stream, target = rig.stream(), rig.pinned(SIZE)
    gpu.memcpy_async(target, rig.upload(DATA), SIZE, stream)
    gpu.stream_synchronize(stream)
    assert view(target, SIZE) == DATA


def test_a_copy_needs_both_ends_unless_it_is_of_no_bytes(gpu, rig):
    address = rig.device(SIZE)
    gpu.memcpy(address, 0, 0)
    for dst, src in (address, 0), (0, address):
        with gives("hipMemcpy", "hipErrorInvalidValue"):
            gpu.memcpy(dst, src, SIZE)


def test_a_copy_past_the_end_of_device_memory_is_refused(gpu, rig):
    with gives("hipMemcpy", "hipErrorInvalidValue"):
        gpu.memcpy(rig.device(SIZE) + 4096, rig.pinned(SIZE), SIZE)


def test_memset_changes_its_range_and_no_more(gpu, rig):
    address = rig.upload(bytes(8))
    gpu.memset(address + 1, 0xAB, 6)
    assert rig.download(address, 8) == b"\0" + b"\xab" * 6 + b"\0"
    with gives("hipMemset", "hipErrorInvalidValue"):
        gpu.memset(0, 1, 8)


def test_a_peer_copy_carries_data_from_the_first_gpu_to_the_last(gpu, rig):
    last, source = gpu.get_device_count() - 1, rig.upload(DATA)
    gpu.set_device(last)
    target = rig.device(SIZE)
    gpu.memcpy_peer(target, last, source, 0, SIZE)
    gpu.device_synchronize()
    assert gpu.pointer_get_attributes(target + 1) == PointerAttributes("device", last)
    assert rig.download(target, SIZE) == DATA
    with gives("hipMemcpyPeer", "hipErrorInvalidDevice"):
        gpu.memcpy_peer(target, 999, source, 0, SIZE)

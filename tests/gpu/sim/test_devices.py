from dataclasses import replace

import pytest

from planrunner.core.errors import CallFailed
from planrunner.core.units import GiB, MiB
from planrunner.gpu.protocol import Gpu
from planrunner.gpu.sim import SimGpu, default_gpus
from planrunner.gpu.sim.attributes import DEVICE_ATTRIBUTES
from planrunner.host.native import open_host
from planrunner.host.topologies import named_topology
from tests.support.simgpu import ROCM_7, Rig, gives, in_threads


def test_every_call_of_the_protocol_is_there():
    assert [name for name in vars(Gpu) if name[0] != "_" and not hasattr(SimGpu, name)] == []


@pytest.mark.parametrize(
    ("stated", "played"),
    [
        (((), None), ((6, 3, 42134), (6, 3, 3))),
        (((6, 1), None), ((6, 1), None)),
        (((), (7, 0, 1)), ((7, 0), (7, 0, 1))),
        (((7, 15, 1), (10, 0)), ((7, 15, 1), (10, 0))),
    ],
)
def test_versions_are_the_machines_or_else_rocm_6_3_3(stated, played):
    runtime = Rig(runtime_version=stated[0], rocm_version=stated[1]).gpu.describe()
    assert (runtime.runtime_version, runtime.rocm_version) == played


@pytest.mark.parametrize("version", [(), (6, 10, 5)])
def test_the_drivers_version_is_the_machines_and_never_hips(version):
    assert Rig(driver_version=version).gpu.describe().driver_version == version


def test_default_gpus_sit_on_the_first_and_last_usable_nodes_with_cpus():
    machine = named_topology("cxl-2socket")
    assert [gpu.node for gpu in default_gpus(machine)] == [0, 1]
    assert [gpu.node for gpu in default_gpus(replace(machine, cpus=(52,)))] == [1, 1]


def test_the_current_device_belongs_to_its_thread(gpu):
    def choose(index, barrier):
        first = gpu.get_device()
        gpu.set_device(index)
        barrier.wait()
        return first, gpu.get_device()

    gpu.set_device(5)
    assert in_threads(8, choose) == [(0, index) for index in range(8)]


def test_every_attribute_has_a_value_and_follows_the_gpu():
    gpu = Rig(**ROCM_7).gpu
    values = {name: gpu.device_get_attribute(name, 0) for name in DEVICE_ATTRIBUTES}
    assert (values["pci_bus_id"], values["host_numa_id"]) == (0xC1, 3)
    assert (values["compute_capability_major"], values["compute_capability_minor"]) == (9, 0)


def test_the_gpus_node_is_counted_among_those_with_cpus_and_only_from_rocm_7_2(gpu):
    assert Rig(topology="sparse-8node").gpu.device_get_attribute("host_numa_id", 1) == 6
    with pytest.raises(CallFailed, match="hipErrorInvalidValue"):
        gpu.device_get_attribute("host_numa_id", 0)


def test_a_null_pointer_has_attributes_only_from_rocm_7(gpu):
    assert Rig(**ROCM_7).gpu.pointer_get_attributes(0).type == "unregistered"
    with gives("hipErrorInvalidValue"):
        gpu.pointer_get_attributes(0)


def test_a_failure_carries_hips_name_for_the_call(gpu):
    with gives("hipErrorInvalidDevice", "^hipSetDevice gave"):
        gpu.set_device(8)
    with gives("hipErrorInvalidValue", "^hipStreamCreateWithFlags gave"):
        gpu.stream_create(2)


def test_with_no_gpus_calls_say_so(rig):
    with gives("hipErrorNoDevice"):
        SimGpu(rig.host, []).malloc(1)


def test_peer_access_is_enabled_once_and_one_way(gpu):
    assert gpu.device_can_access_peer(0, 1) and not gpu.device_can_access_peer(0, 0)
    gpu.device_enable_peer_access(1)
    with gives("hipErrorPeerAccessAlreadyEnabled"):
        gpu.device_enable_peer_access(1)
    gpu.set_device(1)
    with gives("hipErrorPeerAccessNotEnabled"):
        gpu.device_disable_peer_access(0)
    with gives("hipErrorInvalidDevice"):
        gpu.device_enable_peer_access(1)


def test_device_memory_is_accounted_and_runs_out(gpu):
    block = gpu.malloc(60 * GiB)
    assert gpu.mem_get_info() == (4 * GiB, 64 * GiB)
    with gives("hipErrorOutOfMemory"):
        gpu.malloc(5 * GiB)
    gpu.free(block)
    assert gpu.mem_get_info() == (64 * GiB, 64 * GiB)


def test_a_large_allocation_costs_only_what_is_written(rig, gpu):
    before = rig.host.usage().rss_bytes
    block = gpu.malloc(2 * GiB)
    gpu.memset(block + GiB, 0, 4)
    gpu.device_synchronize()
    assert rig.peek(block + GiB, 1) == [0]
    assert rig.host.usage().rss_bytes - before < 64 * MiB


def test_new_device_memory_is_not_all_zeros(rig, gpu):
    assert 0 not in rig.peek(gpu.malloc(16), 4)


@pytest.mark.parametrize("kind", ["null", "wild", "freed", "interior", "too short"])
def test_a_bad_address_is_refused_and_never_followed(gpu, kind):
    good, freed = gpu.malloc(64), gpu.malloc(64)
    gpu.free(freed)
    bad = {"null": 0, "wild": 0x1000, "freed": freed, "interior": good + 8}.get(kind)
    bad = gpu.malloc(63) if bad is None else bad
    for call in (
        lambda: gpu.memcpy(bad, good, 64),
        lambda: gpu.memcpy(good, bad, 64),
        lambda: gpu.memset(bad, 0, 64),
    ):
        with gives("hipErrorInvalidValue"):
            call()


def test_no_handle_or_device_address_is_used_twice(gpu):
    seen = []
    for _ in range(20):
        seen += [gpu.stream_create(0), gpu.event_create(0), gpu.malloc(1)]
        gpu.stream_destroy(seen[-3])
        gpu.event_destroy(seen[-2])
        gpu.free(seen[-1])
    assert len(set(seen)) == len(seen)
    for call in (gpu.stream_synchronize, gpu.event_query, gpu.free):
        for stale in seen[:3]:
            with pytest.raises(CallFailed):
                call(stale)


def test_pinned_memory_is_resident_on_the_real_host():
    host = open_host()
    gpu = SimGpu(host, default_gpus(host.machine))
    before = host.usage().rss_bytes
    pinned = gpu.host_malloc(32 * MiB, 0)
    assert host.usage().rss_bytes - before > 24 * MiB
    gpu.host_free(pinned)

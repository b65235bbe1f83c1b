from dataclasses import replace

import pytest

from planrunner.core.errors import Unsupported
from planrunner.core.units import TiB
from planrunner.gpu.sim import SimGpu
from planrunner.hip.bits import HostMallocFlag
from planrunner.host import features
from planrunner.host.protocol import Mode, Policy
from tests.support.simgpu import MAPPED, NUMA_USER, Rig, gives

POLICY_CALLS = (features.THREAD_POLICY, features.READ_POLICY, features.RANGE_POLICY)


@pytest.mark.parametrize(
    ("flags", "policy", "node"),
    [
        (0, Policy(Mode.BIND, (1,)), 3),
        (MAPPED, Policy(Mode.PREFERRED, (1,)), 3),
        (NUMA_USER, Policy(Mode.BIND, (1, 2)), 1),
        (NUMA_USER | MAPPED, Policy(Mode.PREFERRED, (2,)), 2),
        (NUMA_USER, Policy(Mode.INTERLEAVE, (0, 1)), 3),
        (NUMA_USER, Policy(Mode.PREFERRED_MANY, (0, 1)), 3),
        (NUMA_USER, Policy(), 3),
    ],
)
def test_pinned_pages_land_on_the_one_node_that_hip_picks(rig, flags, policy, node):
    assert rig.pinned_nodes(flags, policy) == [node] * 4


def test_numa_user_ignores_a_policy_that_has_a_mode_flag(rig, monkeypatch):
    numa_balancing = 1 << 13
    monkeypatch.setattr(rig.host, "get_policy", lambda: Policy(Mode.BIND, (1,), numa_balancing))
    assert rig.pinned_nodes(NUMA_USER) == [3] * 4


def test_pinned_pages_follow_the_current_gpu(rig):
    assert [rig.pinned_nodes(device=i)[0] for i in range(8)] == [3, 3, 1, 1, 0, 0, 2, 2]


@pytest.mark.parametrize(("home", "node"), [(2, 1), (3, 3), (None, 1)])
def test_a_gpu_without_usable_memory_of_its_own_gets_the_nearest(home, node):
    rig = Rig(memory_nodes=(1, 3))
    rig.gpu = SimGpu(rig.host, [replace(rig.machine.gpus[0], node=home)])
    assert rig.pinned_nodes() == [node] * 4


def test_with_policies_blocked_pages_still_land_near_the_gpu():
    rig = Rig(blocked=dict.fromkeys(POLICY_CALLS, "blocked"))
    assert rig.pinned_nodes() == [3] * 4
    assert rig.host.allowed_cpus() == rig.machine.cpus


def test_numa_user_fails_where_linux_hides_the_policy_and_means_nothing_on_windows():
    blocked = dict.fromkeys(POLICY_CALLS, "seccomp")
    with gives("hipErrorOutOfMemory", "cannot read the policy: seccomp"):
        Rig(blocked=blocked).pinned_nodes(NUMA_USER)
    assert Rig(blocked=blocked, os="windows").pinned_nodes(NUMA_USER) == [3] * 4


@pytest.mark.parametrize("mode", [Mode.BIND, Mode.PREFERRED])
@pytest.mark.parametrize(
    ("topology", "reached", "missed"),
    [("cxl-2socket", 1, 2), ("sparse-8node", 2, 33), ("gh200", 0, 1)],
)
def test_numa_user_reaches_only_ids_below_the_number_of_nodes_with_cpus(
    mode, topology, reached, missed
):
    rig = Rig(topology=topology)
    assert rig.pinned_nodes(NUMA_USER, Policy(mode, (reached, missed))) == [reached] * 4
    with gives("hipErrorOutOfMemory", f"cannot reach node {missed}"):
        rig.pinned_nodes(NUMA_USER, Policy(mode, (missed,)))
    assert rig.pinned_nodes() == [rig.machine.gpus[0].node] * 4


def test_with_no_way_to_place_pages_pinning_is_unsupported_unless_there_is_one_node():
    blocked = dict.fromkeys((*POLICY_CALLS, features.AFFINITY), "blocked")
    with pytest.raises(Unsupported):
        Rig(blocked=blocked).pinned_nodes()
    assert Rig(blocked=blocked, memory_nodes=(2,)).pinned_nodes() == [2] * 4


def test_registering_keeps_placed_pages_and_places_the_rest_by_the_callers_policy(rig, gpu):
    page = rig.machine.page_size
    address = rig.host.allocate(2 * page)
    rig.host.set_policy(Policy(Mode.BIND, (1,)))
    rig.host.note_write(address, page)
    rig.host.set_policy(Policy(Mode.BIND, (2,)))
    gpu.host_register(address, 2 * page, 0)
    assert rig.nodes(address, 2 * page) == [1, 2]


def test_a_copy_into_untouched_memory_places_it(rig, gpu):
    address = rig.host.allocate(4, Policy(Mode.BIND, (2,)))
    gpu.memcpy(address, gpu.malloc(4), 4)
    assert rig.nodes(address, 4) == [2]


def test_a_range_is_registered_once_and_unregistered_by_its_start(rig, gpu):
    address = rig.host.allocate(3 * 4096)
    gpu.host_register(address + 4096, 4096, 0)
    with gives("hipErrorHostMemoryAlreadyRegistered"):
        gpu.host_register(address, 3 * 4096, 0)
    with gives("hipErrorHostMemoryNotRegistered"):
        gpu.host_unregister(address + 4097)
    gpu.host_unregister(address + 4096)
    with gives("hipErrorInvalidValue"):
        gpu.host_get_device_pointer(address + 4096)


def test_only_mapped_host_memory_can_be_registered(gpu):
    for address in (0, 0x1000, gpu.malloc(4096)):
        with gives("hipErrorInvalidValue"):
            gpu.host_register(address, 4096, 0)


def test_pinning_keeps_its_flags_and_refuses_what_hip_does(gpu):
    assert gpu.host_get_flags(gpu.host_malloc(1, MAPPED | NUMA_USER)) == MAPPED | NUMA_USER
    assert gpu.host_malloc(0, 0) == 0
    with gives("hipErrorInvalidValue"):
        gpu.host_malloc(1, HostMallocFlag.COHERENT | HostMallocFlag.NON_COHERENT)
    with gives("hipErrorOutOfMemory"):
        gpu.host_malloc(TiB, 0)

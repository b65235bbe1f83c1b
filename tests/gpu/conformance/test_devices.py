import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.units import MiB
from planrunner.gpu.sim.attributes import DEVICE_ATTRIBUTES
from planrunner.gpu.sim.device_memory import PointerAttributes
from tests.gpu.conformance.rig import gives


def in_a_fresh_thread(function):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


def test_the_runtime_describes_itself_and_each_gpu(gpu, backend):
    runtime = gpu.describe()
    assert runtime.vendor == ("nvidia" if backend == "cuda" else "amd")
    assert (6, 0) <= runtime.runtime_version < (100,)
    if backend == "cuda":
        assert (6, 0) <= runtime.driver_version < (10_000,)
    else:  # It is amdgpu's or unknown, although HIP offers its own version again.
        assert runtime.driver_version != runtime.runtime_version
    assert len(runtime.gpus) == gpu.get_device_count() > 0
    for device in runtime.gpus:
        assert device.name.isprintable()
        assert re.fullmatch(r"gfx[0-9a-f]+(:\w+[+-])*|sm_\d+", device.arch)
        assert device.total_bytes > 256 * MiB


def test_a_gpus_address_agrees_with_its_attributes(gpu, backend):
    for index, device in enumerate(gpu.describe().gpus):
        if backend == "sim" and device.pci is None:
            pytest.skip("this simulated GPU is on no bus")
        domain, bus, slot = (
            gpu.device_get_attribute(f"pci_{part}_id", index)
            for part in ("domain", "bus", "device")
        )
        assert re.fullmatch(rf"{domain:04x}:{bus:02x}:{slot:02x}\.[0-7]", device.pci)


def test_a_gpus_node_is_one_of_the_hosts_and_is_known_where_there_is_only_one(gpu, host):
    nodes = [node.id for node in host.machine.nodes]
    for device in gpu.describe().gpus:
        assert device.node in (nodes if len(nodes) == 1 else [*nodes, None])


def test_every_attribute_is_a_number_or_unknown_to_the_runtime(gpu):
    known = {}
    for attribute in DEVICE_ATTRIBUTES:
        try:
            known[attribute] = gpu.device_get_attribute(attribute, 0)
        except Unsupported as reason:
            assert attribute in str(reason)
        except CallFailed as failure:  # It is newer than this runtime. The step then skips.
            assert failure.status == "hipErrorInvalidValue"
    assert {type(value) for value in known.values()} == {int}
    assert known["warp_size"] in (32, 64)
    assert known["max_threads_per_block"] == 1024
    assert known["memory_pools_supported"] == gpu.describe().gpus[0].supports_pools


@pytest.mark.parametrize("device", [-1, 999])
def test_a_gpu_that_is_not_there_is_an_invalid_device(gpu, device):
    with gives("hipSetDevice", "hipErrorInvalidDevice"):
        gpu.set_device(device)
    with gives("hipDeviceGetAttribute", "hipErrorInvalidDevice"):
        gpu.device_get_attribute("warp_size", device)
    with gives("hipDeviceCanAccessPeer", "hipErrorInvalidDevice"):
        gpu.device_can_access_peer(0, device)
    with gives("hipDeviceEnablePeerAccess", "hipErrorInvalidDevice"):
        gpu.device_enable_peer_access(device)
    assert gpu.get_device() == 0


def test_a_fresh_thread_works_on_device_0_without_asking(gpu, rig):
    gpu.set_device(gpu.get_device_count() - 1)
    address = in_a_fresh_thread(lambda: rig.device(MiB))
    assert gpu.pointer_get_attributes(address) == PointerAttributes("device", 0)
    assert in_a_fresh_thread(gpu.get_device) == 0
    assert gpu.get_device() == gpu.get_device_count() - 1


def test_a_device_initialised_by_a_thread_that_has_ended_still_works(gpu, rig):
    for device in range(gpu.get_device_count()):
        in_a_fresh_thread(lambda device=device: gpu.initialise_device(device))
        gpu.set_device(device)
        assert gpu.pointer_get_attributes(rig.device(MiB)).device == device


def test_free_memory_is_within_the_total(gpu, rig):
    rig.device(64 * MiB)
    free, total = gpu.mem_get_info()
    assert 0 < free <= total - 64 * MiB
    assert total == gpu.describe().gpus[0].total_bytes


def test_a_gpu_is_not_its_own_peer(gpu, backend):
    enabling = disabling = "hipErrorInvalidDevice"
    if backend == "cuda":
        enabling, disabling = "hipErrorPeerAccessUnsupported", "hipErrorPeerAccessNotEnabled"
    assert not gpu.device_can_access_peer(0, 0)
    with gives("hipDeviceEnablePeerAccess", enabling):
        gpu.device_enable_peer_access(0)
    with gives("hipDeviceDisablePeerAccess", disabling):
        gpu.device_disable_peer_access(0)


@pytest.mark.usefixtures("two_gpus")
def test_peer_access_is_enabled_once_and_disabled_once(gpu):
    if not gpu.device_can_access_peer(0, 1):
        pytest.skip("GPUs 0 and 1 are not peers")
    gpu.device_enable_peer_access(1)
    with gives("hipDeviceEnablePeerAccess", "hipErrorPeerAccessAlreadyEnabled"):
        gpu.device_enable_peer_access(1)
    gpu.device_disable_peer_access(1)
    with gives("hipDeviceDisablePeerAccess", "hipErrorPeerAccessNotEnabled"):
        gpu.device_disable_peer_access(1)

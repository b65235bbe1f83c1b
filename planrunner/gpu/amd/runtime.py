"""AMD's HIP runtime, through hip-python."""

import ctypes
import os
from collections.abc import Sequence
from typing import Any

import rocm.bindings.hip

from planrunner.core.errors import CallFailed, PlanMistake, Unsupported
from planrunner.core.hip_terms import DEVICE_ATTRIBUTES, POOL_ATTRIBUTES, STATUSES
from planrunner.core.machine import Device
from planrunner.gpu.amd.compiler import compile_source, has_compiler
from planrunner.gpu.amd.installation import rocm_version
from planrunner.gpu.drivers import amdgpu_version
from planrunner.gpu.libraries import loaded_files
from planrunner.gpu.locality import gpu_node
from planrunner.gpu.marshalling import KernelArguments, pool_cell
from planrunner.gpu.protocol import Dimensions, PassAs, PointerAttributes, Runtime
from planrunner.host.protocol import Host

hip: Any = rocm.bindings.hip  # Its stubs have no types.


def _members(enum: Any, prefix: str, names: Sequence[str]) -> dict[str, Any]:
    """Pair names in snake case with the members of one of HIP's enumerations."""
    by_letters = {
        name.removeprefix(prefix).removeprefix("Attr").lower(): member
        for name, member in enum.__members__.items()
    }
    return {name: by_letters[name.replace("_", "")] for name in names}


_DEVICE_ATTRIBUTES = _members(hip.hipDeviceAttribute_t, "hipDeviceAttribute", DEVICE_ATTRIBUTES)
_POOL_ATTRIBUTES = _members(hip.hipMemPoolAttr, "hipMemPool", POOL_ATTRIBUTES)
_BY_ADDRESS = hip.hipMemcpyKind.hipMemcpyDefault


def _call(function: Any, *arguments: object) -> Any:
    """Make a call that must succeed. Gives the status and then the outputs."""
    try:
        result = function(*arguments)
    except RuntimeError as error:
        if "dlsym" not in str(error):
            raise
        raise Unsupported(f"this HIP runtime has no {function.__name__}; update ROCm") from None
    except OverflowError:
        raise PlanMistake(f"an argument of {function.__name__} is out of range") from None
    except ValueError as error:
        if "not a valid hipError_t" not in str(error):
            raise
        raise CallFailed(function.__name__, "hipErrorUnknown", str(error)) from None
    if status := result[0]:
        raise CallFailed(function.__name__, STATUSES.get(status, status.name))
    return result


def _get(function: Any, *arguments: object) -> int:
    """A call's one output, as an integer. hip-python gives None for a null pointer."""
    output = _call(function, *arguments)[1]
    return 0 if output is None else int(output)


class HipGpu:
    """Each method is one call of the runtime, which keeps all the state."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def describe(self) -> Runtime:
        gpus = tuple(map(self._describe_device, range(self.get_device_count())))
        number = _get(hip.hipRuntimeGetVersion)
        version = number // 10_000_000, number // 100_000 % 100, number % 100_000
        has_compiler()  # This loads hiprtc, so that the run records which it is.
        release = next(map(rocm_version, loaded_files()), None)
        return Runtime("amd", version, amdgpu_version(), gpus, release)

    def _describe_device(self, device: int) -> Device:
        properties = _call(hip.hipGetDeviceProperties, device)[1]
        pci = str(_call(hip.hipDeviceGetPCIBusId, 32, device)[1]).lower() or None
        return Device(
            name=properties.name,
            arch=properties.gcnArchName,
            pci=pci,
            node=gpu_node(self._host, pci, self._nearest_node(device)),
            total_bytes=properties.totalGlobalMem,
            supports_pools=bool(self.device_get_attribute("memory_pools_supported", device)),
        )

    def _nearest_node(self, device: int) -> int | None:
        try:
            index = self.device_get_attribute("host_numa_id", device)
        except Unsupported:  # before ROCm 7.2
            return None
        # The runtime counts the nodes that have CPUs from 0, whatever the kernel calls them.
        nodes = [node.id for node in self._host.machine.nodes if node.cpus]
        return nodes[index] if 0 <= index < len(nodes) else None

    def initialise_device(self, device: int) -> None:
        previous = self.get_device()
        self.set_device(device)
        self.stream_query(0)  # The null stream, and its queue, are made on first use.
        self.set_device(previous)

    def compile(self, source: str, name: str, arch: str) -> bytes:
        return compile_source(source, name, arch)

    # Devices

    def set_device(self, device: int) -> None:
        _call(hip.hipSetDevice, device)

    def get_device(self) -> int:
        return _get(hip.hipGetDevice)

    def get_device_count(self) -> int:
        return _get(hip.hipGetDeviceCount)

    def device_get_attribute(self, attribute: str, device: int) -> int:
        try:
            return _get(hip.hipDeviceGetAttribute, _DEVICE_ATTRIBUTES[attribute], device)
        except CallFailed as failure:
            # A bad device has a status of its own, so this one is about the attribute.
            if failure.status == "hipErrorInvalidValue":
                raise Unsupported(f"this HIP runtime has no attribute {attribute}") from None
            raise

    def device_synchronize(self) -> None:
        _call(hip.hipDeviceSynchronize)

    def device_can_access_peer(self, device: int, peer: int) -> bool:
        return bool(_get(hip.hipDeviceCanAccessPeer, device, peer))

    def device_enable_peer_access(self, peer: int) -> None:
        _call(hip.hipDeviceEnablePeerAccess, peer, 0)

    def device_disable_peer_access(self, peer: int) -> None:
        _call(hip.hipDeviceDisablePeerAccess, peer)

    def mem_get_info(self) -> tuple[int, int]:
        _, free, total = _call(hip.hipMemGetInfo)
        return free, total

    # Host memory

    def host_malloc(self, size: int, flags: int) -> int:
        return _get(hip.hipHostMalloc, size, flags)

    def host_free(self, address: int) -> None:
        _call(hip.hipHostFree, address)

    def host_register(self, address: int, size: int, flags: int) -> None:
        _call(hip.hipHostRegister, address, size, flags)

    def host_unregister(self, address: int) -> None:
        _call(hip.hipHostUnregister, address)

    def host_get_device_pointer(self, address: int) -> int:
        return _get(hip.hipHostGetDevicePointer, address, 0)

    def host_get_flags(self, address: int) -> int:
        return _get(hip.hipHostGetFlags, address)

    # Device memory

    def malloc(self, size: int) -> int:
        return _get(hip.hipMalloc, size)

    def free(self, address: int) -> None:
        _call(hip.hipFree, address)

    def memcpy(self, dst: int, src: int, size: int) -> None:
        _call(hip.hipMemcpy, dst, src, size, _BY_ADDRESS)

    def memcpy_async(self, dst: int, src: int, size: int, stream: int) -> None:
        _call(hip.hipMemcpyAsync, dst, src, size, _BY_ADDRESS, stream)

    def memcpy_peer(self, dst: int, dst_device: int, src: int, src_device: int, size: int) -> None:
        _call(hip.hipMemcpyPeer, dst, dst_device, src, src_device, size)

    def memset(self, address: int, byte: int, size: int) -> None:
        _call(hip.hipMemset, address, byte, size)

    def pointer_get_attributes(self, address: int) -> PointerAttributes:
        found = _call(hip.hipPointerGetAttributes, address)[1]
        if found.type == hip.hipMemoryType.hipMemoryTypeUnregistered:
            return PointerAttributes("unregistered", None)
        if found.isManaged:
            return PointerAttributes("managed", found.device)
        on_host = found.type == hip.hipMemoryType.hipMemoryTypeHost
        return PointerAttributes("host" if on_host else "device", found.device)

    # Streams and events

    def stream_create(self, flags: int) -> int:
        return _get(hip.hipStreamCreateWithFlags, flags)

    def stream_create_with_priority(self, flags: int, priority: int) -> int:
        return _get(hip.hipStreamCreateWithPriority, flags, priority)

    def stream_destroy(self, stream: int) -> None:
        _call(hip.hipStreamDestroy, stream)

    def stream_synchronize(self, stream: int) -> None:
        _call(hip.hipStreamSynchronize, stream)

    def stream_query(self, stream: int) -> None:
        _call(hip.hipStreamQuery, stream)

    def stream_get_flags(self, stream: int) -> int:
        return _get(hip.hipStreamGetFlags, stream)

    def stream_wait_event(self, stream: int, event: int) -> None:
        _call(hip.hipStreamWaitEvent, stream, event, 0)

    def event_create(self, flags: int) -> int:
        return _get(hip.hipEventCreateWithFlags, flags)

    def event_record(self, event: int, stream: int) -> None:
        _call(hip.hipEventRecord, event, stream)

    def event_query(self, event: int) -> None:
        _call(hip.hipEventQuery, event)

    def event_synchronize(self, event: int) -> None:
        _call(hip.hipEventSynchronize, event)

    def event_destroy(self, event: int) -> None:
        _call(hip.hipEventDestroy, event)

    def event_elapsed_time(self, start: int, stop: int) -> float:
        return float(_call(hip.hipEventElapsedTime, start, stop)[1])

    # Pools

    def mem_pool_create(self, device: int, max_size: int) -> int:
        properties = hip.hipMemPoolProps()
        properties.allocType = hip.hipMemAllocationType.hipMemAllocationTypePinned
        properties.location.type = hip.hipMemLocationType.hipMemLocationTypeDevice
        properties.location.id = device
        properties.maxSize = max_size
        return _get(hip.hipMemPoolCreate, properties)

    def mem_pool_destroy(self, pool: int) -> None:
        _call(hip.hipMemPoolDestroy, pool)

    def device_get_default_mem_pool(self, device: int) -> int:
        return _get(hip.hipDeviceGetDefaultMemPool, device)

    # The value goes by its address. Given a ctypes pointer, hip-python would pass the pointer's.

    def mem_pool_set_attribute(self, pool: int, attribute: str, value: int) -> None:
        cell = pool_cell(attribute, value)
        _call(hip.hipMemPoolSetAttribute, pool, _POOL_ATTRIBUTES[attribute], ctypes.addressof(cell))

    def mem_pool_get_attribute(self, pool: int, attribute: str) -> int:
        cell = pool_cell(attribute)
        _call(hip.hipMemPoolGetAttribute, pool, _POOL_ATTRIBUTES[attribute], ctypes.addressof(cell))
        return cell.value

    def mem_pool_trim_to(self, pool: int, min_bytes_to_hold: int) -> None:
        _call(hip.hipMemPoolTrimTo, pool, min_bytes_to_hold)

    def malloc_async(self, size: int, stream: int) -> int:
        return _get(hip.hipMallocAsync, size, stream)

    def malloc_from_pool_async(self, size: int, pool: int, stream: int) -> int:
        return _get(hip.hipMallocFromPoolAsync, size, pool, stream)

    def free_async(self, address: int, stream: int) -> None:
        _call(hip.hipFreeAsync, address, stream)

    # Modules

    def module_load_data(self, image: bytes | None) -> int:
        return _get(hip.hipModuleLoadData, image)

    def module_load(self, path: str) -> int:
        return _get(hip.hipModuleLoad, os.fsencode(path))

    def module_get_function(self, module: int, name: str) -> int:
        return _get(hip.hipModuleGetFunction, module, name.encode())

    def module_unload(self, module: int) -> None:
        _call(hip.hipModuleUnload, module)

    def module_launch_kernel(
        self,
        function: int,
        grid: Dimensions,
        block: Dimensions,
        arguments: Sequence[bytes],
        stream: int,
        shared_bytes: int,
        pass_as: PassAs,
    ) -> None:
        packed = KernelArguments(arguments, pass_as, end_marker=3)
        shape = (*grid, *block, shared_bytes)
        _call(hip.hipModuleLaunchKernel, function, *shape, stream, packed.params, packed.extra)

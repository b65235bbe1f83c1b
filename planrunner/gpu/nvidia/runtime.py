"""NVIDIA's driver API, through cuda-bindings, made to behave as HIP does."""

import os
from collections.abc import Sequence
from typing import Any

from cuda.bindings import driver as cu

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.hip_terms import EventFlag, HostMallocFlag, HostRegisterFlag
from planrunner.core.machine import Device
from planrunner.gpu.drivers import nvidia_driver_version
from planrunner.gpu.locality import gpu_node
from planrunner.gpu.marshalling import KernelArguments
from planrunner.gpu.nvidia import terms, versions
from planrunner.gpu.nvidia.contexts import Contexts, call_driver
from planrunner.gpu.protocol import Dimensions, PassAs, PointerAttributes, Runtime
from planrunner.host.protocol import Host

_NUMA_USER = HostMallocFlag.NUMA_USER.value
# The driver never sees numa_user. It maps all pinned memory and makes it portable, asked or not,
# and for a small allocation it reports the flags of the slab that holds it.
_FLAGS_THE_DRIVER_LOSES = _NUMA_USER | HostMallocFlag.MAPPED.value | HostMallocFlag.PORTABLE.value
_POINTER_QUERY = [
    cu.CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
    cu.CUpointer_attribute.CU_POINTER_ATTRIBUTE_IS_MANAGED,
    cu.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
]


def _text(padded: bytes) -> str:
    return padded.partition(b"\0")[0].decode(errors="replace")


class CudaGpu:
    """Each method is one call of the driver, but where a comment says how HIP differs."""

    def __init__(self, host: Host) -> None:
        versions.check_bindings()
        self._host = host
        self._contexts = Contexts()
        self._call = self._contexts.call
        self._pinned: dict[int, tuple[int, int]] = {}
        """The size and HIP flags of each pinned range, by its address."""

    def _get(self, call: str, function: Any, *arguments: object) -> int:
        return int(self._call(call, function, *arguments)[1])

    def describe(self) -> Runtime:
        versions.check_compiler()  # Here, so that discovery pays for it and no worker does.
        gpus = tuple(map(self._describe_device, range(self.get_device_count())))
        number = call_driver("hipDriverGetVersion", cu.cuDriverGetVersion)[1]
        cuda = number // 1000, number % 1000 // 10
        return Runtime("nvidia", cuda, nvidia_driver_version() or cuda, gpus)

    def _describe_device(self, device: int) -> Device:
        pci = _text(
            call_driver("hipDeviceGetPCIBusId", cu.cuDeviceGetPCIBusId, 32, device)[1]
        ).lower()
        major = self.device_get_attribute("compute_capability_major", device)
        minor = self.device_get_attribute("compute_capability_minor", device)
        return Device(
            name=_text(call_driver("hipDeviceGetName", cu.cuDeviceGetName, 256, device)[1]),
            arch=f"sm_{major}{minor}",
            pci=pci or None,
            node=gpu_node(self._host, pci, self._nearest_node(device)),
            total_bytes=call_driver("hipDeviceTotalMem", cu.cuDeviceTotalMem, device)[1],
            supports_pools=bool(self.device_get_attribute("memory_pools_supported", device)),
        )

    def _nearest_node(self, device: int) -> int | None:
        try:
            return self.device_get_attribute("host_numa_id", device)
        except Unsupported:
            return None

    def initialise_device(self, device: int) -> None:
        self._contexts.prepare(device)

    def compile(self, source: str, name: str, arch: str) -> bytes:
        from planrunner.gpu.nvidia.compiler import compile_source

        return compile_source(source, name, arch)

    # Devices

    def set_device(self, device: int) -> None:
        self._contexts.enter(device)

    def get_device(self) -> int:
        return self._get("hipGetDevice", cu.cuCtxGetDevice)

    def get_device_count(self) -> int:
        return int(call_driver("hipGetDeviceCount", cu.cuDeviceGetCount)[1])

    def device_get_attribute(self, attribute: str, device: int) -> int:
        which = terms.device_attribute(attribute)
        try:
            return int(
                call_driver("hipDeviceGetAttribute", cu.cuDeviceGetAttribute, which, device)[1]
            )
        except CallFailed as failure:
            # A bad device has a status of its own, so this one is about the attribute.
            if failure.status == "hipErrorInvalidValue":
                raise Unsupported(f"this NVIDIA driver has no attribute {attribute}") from None
            raise

    def device_synchronize(self) -> None:
        self._call("hipDeviceSynchronize", cu.cuCtxSynchronize)

    def device_can_access_peer(self, device: int, peer: int) -> bool:
        return bool(
            call_driver("hipDeviceCanAccessPeer", cu.cuDeviceCanAccessPeer, device, peer)[1]
        )

    def device_enable_peer_access(self, peer: int) -> None:
        call = "hipDeviceEnablePeerAccess"
        self._call(call, cu.cuCtxEnablePeerAccess, self._peer_context(call, peer), 0)

    def device_disable_peer_access(self, peer: int) -> None:
        call = "hipDeviceDisablePeerAccess"
        self._call(call, cu.cuCtxDisablePeerAccess, self._peer_context(call, peer))

    def _peer_context(self, call: str, peer: int) -> Any:
        # HIP has one status for every GPU that is no peer, the current one included.
        if not call_driver(call, cu.cuDeviceCanAccessPeer, self.get_device(), peer)[1]:
            raise CallFailed(call, "hipErrorInvalidDevice")
        return self._contexts.of(peer, call)

    def mem_get_info(self) -> tuple[int, int]:
        _, free, total = self._call("hipMemGetInfo", cu.cuMemGetInfo)
        return free, total

    # Host memory

    def host_malloc(self, size: int, flags: int) -> int:
        terms.require_flags(HostMallocFlag, flags)
        address = self._get("hipHostMalloc", cu.cuMemHostAlloc, size, int(flags) & ~_NUMA_USER)
        self._pinned[address] = size, int(flags)
        return address

    def host_free(self, address: int) -> None:
        self._unpin("hipHostFree", cu.cuMemFreeHost, address)

    def host_register(self, address: int, size: int, flags: int) -> None:
        terms.require_flags(HostRegisterFlag, flags)
        self._call("hipHostRegister", cu.cuMemHostRegister, address, size, flags)
        self._pinned[address] = size, int(flags)

    def host_unregister(self, address: int) -> None:
        self._unpin("hipHostUnregister", cu.cuMemHostUnregister, address)

    def _unpin(self, call: str, function: Any, address: int) -> None:
        # Forget it first: once it is free, another thread may be given the same address.
        record = self._pinned.pop(address, None)
        try:
            self._call(call, function, address)
        except CallFailed:
            if record:
                self._pinned[address] = record
            raise

    def host_get_device_pointer(self, address: int) -> int:
        return self._get("hipHostGetDevicePointer", cu.cuMemHostGetDevicePointer, address, 0)

    def host_get_flags(self, address: int) -> int:
        reported = self._get("hipHostGetFlags", cu.cuMemHostGetFlags, address)
        for start, (size, passed) in self._pinned.copy().items():
            if start <= address < start + size:
                return reported & ~_FLAGS_THE_DRIVER_LOSES | passed & _FLAGS_THE_DRIVER_LOSES
        return reported

    # Device memory

    def malloc(self, size: int) -> int:
        # The driver refuses the size 0, for which HIP gives null.
        return self._get("hipMalloc", cu.cuMemAlloc, size) if size else 0

    def free(self, address: int) -> None:
        self._call("hipFree", cu.cuMemFree, address)

    def memcpy(self, dst: int, src: int, size: int) -> None:
        self._call("hipMemcpy", cu.cuMemcpy, dst, src, size)
        # The driver returns once pageable memory is staged. HIP returns once it has arrived.
        call_driver("hipMemcpy", cu.cuStreamSynchronize, 0)

    def memcpy_async(self, dst: int, src: int, size: int, stream: int) -> None:
        self._call("hipMemcpyAsync", cu.cuMemcpyAsync, dst, src, size, stream)

    def memcpy_peer(self, dst: int, dst_device: int, src: int, src_device: int, size: int) -> None:
        call = "hipMemcpyPeer"
        to, origin = self._contexts.of(dst_device, call), self._contexts.of(src_device, call)
        self._call(call, cu.cuMemcpyPeer, dst, to, src, origin, size)

    def memset(self, address: int, byte: int, size: int) -> None:
        self._call("hipMemset", cu.cuMemsetD8, address, byte & 0xFF, size)

    def pointer_get_attributes(self, address: int) -> PointerAttributes:
        query = len(_POINTER_QUERY), _POINTER_QUERY, address
        _, found = self._call("hipPointerGetAttributes", cu.cuPointerGetAttributes, *query)
        kind, is_managed, device = map(int, found)
        if not kind:
            return PointerAttributes("unregistered", None)
        if is_managed:
            return PointerAttributes("managed", device)
        on_host = kind == cu.CUmemorytype.CU_MEMORYTYPE_HOST
        return PointerAttributes("host" if on_host else "device", device)

    # Streams and events

    def stream_create(self, flags: int) -> int:
        return self._get("hipStreamCreateWithFlags", cu.cuStreamCreate, flags)

    def stream_create_with_priority(self, flags: int, priority: int) -> int:
        call = "hipStreamCreateWithPriority"
        return self._get(call, cu.cuStreamCreateWithPriority, flags, priority)

    def stream_destroy(self, stream: int) -> None:
        self._call("hipStreamDestroy", cu.cuStreamDestroy, stream)

    def stream_synchronize(self, stream: int) -> None:
        self._call("hipStreamSynchronize", cu.cuStreamSynchronize, stream)

    def stream_query(self, stream: int) -> None:
        self._call("hipStreamQuery", cu.cuStreamQuery, stream)

    def stream_get_flags(self, stream: int) -> int:
        return self._get("hipStreamGetFlags", cu.cuStreamGetFlags, stream)

    def stream_wait_event(self, stream: int, event: int) -> None:
        self._call("hipStreamWaitEvent", cu.cuStreamWaitEvent, stream, event, 0)

    def event_create(self, flags: int) -> int:
        terms.require_flags(EventFlag, flags)
        return self._get("hipEventCreateWithFlags", cu.cuEventCreate, flags)

    def event_record(self, event: int, stream: int) -> None:
        self._call("hipEventRecord", cu.cuEventRecord, event, stream)

    def event_query(self, event: int) -> None:
        self._call("hipEventQuery", cu.cuEventQuery, event)

    def event_synchronize(self, event: int) -> None:
        self._call("hipEventSynchronize", cu.cuEventSynchronize, event)

    def event_destroy(self, event: int) -> None:
        self._call("hipEventDestroy", cu.cuEventDestroy, event)

    def event_elapsed_time(self, start: int, stop: int) -> float:
        return float(self._call("hipEventElapsedTime", cu.cuEventElapsedTime, start, stop)[1])

    # Pools

    def mem_pool_create(self, device: int, max_size: int) -> int:
        properties = cu.CUmemPoolProps()
        properties.allocType = cu.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.location.type = cu.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        properties.location.id = device
        properties.maxSize = max_size
        return self._get("hipMemPoolCreate", cu.cuMemPoolCreate, properties)

    def mem_pool_destroy(self, pool: int) -> None:
        self._call("hipMemPoolDestroy", cu.cuMemPoolDestroy, pool)

    def device_get_default_mem_pool(self, device: int) -> int:
        return self._get("hipDeviceGetDefaultMemPool", cu.cuDeviceGetDefaultMemPool, device)

    def mem_pool_set_attribute(self, pool: int, attribute: str, value: int) -> None:
        which, typed = terms.CUDA_POOL_ATTRIBUTES[attribute], terms.pool_value(attribute, value)
        self._call("hipMemPoolSetAttribute", cu.cuMemPoolSetAttribute, pool, which, typed)

    def mem_pool_get_attribute(self, pool: int, attribute: str) -> int:
        which = terms.CUDA_POOL_ATTRIBUTES[attribute]
        return self._get("hipMemPoolGetAttribute", cu.cuMemPoolGetAttribute, pool, which)

    def mem_pool_trim_to(self, pool: int, min_bytes_to_hold: int) -> None:
        self._call("hipMemPoolTrimTo", cu.cuMemPoolTrimTo, pool, min_bytes_to_hold)

    def malloc_async(self, size: int, stream: int) -> int:
        return self._get("hipMallocAsync", cu.cuMemAllocAsync, size, stream)

    def malloc_from_pool_async(self, size: int, pool: int, stream: int) -> int:
        return self._get("hipMallocFromPoolAsync", cu.cuMemAllocFromPoolAsync, size, pool, stream)

    def free_async(self, address: int, stream: int) -> None:
        self._call("hipFreeAsync", cu.cuMemFreeAsync, address, stream)

    # Modules

    def module_load_data(self, image: bytes | None) -> int:
        return self._get("hipModuleLoadData", cu.cuModuleLoadData, image)

    def module_load(self, path: str) -> int:
        return self._get("hipModuleLoad", cu.cuModuleLoad, os.fsencode(path))

    def module_get_function(self, module: int, name: str) -> int:
        call = "hipModuleGetFunction"
        return int(self._on_module(call, cu.cuModuleGetFunction, module, name.encode())[1])

    def module_unload(self, module: int) -> None:
        self._on_module("hipModuleUnload", cu.cuModuleUnload, module)

    def _on_module(self, call: str, function: Any, module: int, *arguments: object) -> Any:
        try:
            return self._call(call, function, module, *arguments)
        except CallFailed as failure:
            # HIP looks a module up, and so a stale one is not found.
            if module and failure.status == "hipErrorInvalidHandle":
                raise CallFailed(call, "hipErrorNotFound", "CUDA_ERROR_INVALID_HANDLE") from None
            raise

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
        packed = KernelArguments(arguments, pass_as, end_marker=0)
        launch = (function, *grid, *block, shared_bytes, stream, packed.params, packed.extra)
        self._call("hipModuleLaunchKernel", cu.cuLaunchKernel, *launch)

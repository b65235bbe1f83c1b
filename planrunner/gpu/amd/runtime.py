"""AMD's HIP runtime."""

import ctypes
from collections.abc import Sequence
from contextlib import suppress
from types import ModuleType

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.machine import Device
from planrunner.gpu.amd.compile_apart import compile_apart
from planrunner.gpu.amd.compiler import compile_source, has_compiler
from planrunner.gpu.amd.installation import rocm_version
from planrunner.gpu.c_function import CFunction, address_in
from planrunner.gpu.drivers import amdgpu_version
from planrunner.gpu.emulator.refusal import is_emulated
from planrunner.gpu.health.amd import identify
from planrunner.gpu.health.record import Identity
from planrunner.gpu.libraries import loaded_files
from planrunner.gpu.locality import gpu_node
from planrunner.gpu.protocol import Bound, Gpu, Runtime
from planrunner.hip.statuses import STATUSES
from planrunner.hip.table import Call
from planrunner.host.protocol import Host

_HIP_7 = 70_000_000


class HipGpu(Gpu):
    """Calls go through hip-python's C layer, or where there is none, straight to the library."""

    def __init__(self, host: Host, library: ctypes.CDLL, c_layer: ModuleType | None) -> None:
        self._host = host
        self._library = library
        self._c_layer = c_layer

    def entry_point(self, call: Call) -> int:
        if not hasattr(self._library, call.symbol):
            raise Unsupported(f"this HIP runtime has no {call.name}; update ROCm")
        return ctypes.cast(self._library[call.symbol], ctypes.c_void_p).value or 0

    def failure(self, call: str, status: int) -> CallFailed:
        if status in STATUSES:
            return CallFailed(call, STATUSES[status])
        return CallFailed(call, "hipErrorUnknown", f"status {status}")

    def bind(self, call: Call) -> Bound:
        in_the_library = self.entry_point(call)
        address = (self._c_layer and address_in(self._c_layer, call.name)) or in_the_library
        parameters = call.parameters
        if call.in_rocm_6 and self.call("hipRuntimeGetVersion") < _HIP_7:
            parameters = parameters | call.in_rocm_6
        return CFunction(call, parameters, address, "amd", self.failure).quickest()

    def describe(self) -> Runtime:
        gpus = tuple(map(self._describe_device, range(self.call("hipGetDeviceCount"))))
        number = self.call("hipRuntimeGetVersion")
        version = number // 10_000_000, number // 100_000 % 100, number % 100_000
        has_compiler()  # This loads hiprtc, so that the run records which it is.
        release = next(map(rocm_version, loaded_files()), None)
        return Runtime("amd", version, amdgpu_version(), gpus, release)

    def _describe_device(self, device: int) -> Device:
        properties = self.call("hipGetDeviceProperties", device=device)
        pci = self.call("hipDeviceGetPCIBusId", device=device).lower() or None
        return Device(
            name=properties.name,
            arch=properties.gcn_arch_name,
            pci=pci,
            node=gpu_node(self._host, pci, self._nearest_node(device)),
            total_bytes=properties.total_global_mem,
            supports_pools=bool(properties.memory_pools_supported),
            **(Identity() if is_emulated() else identify(pci))._asdict(),
        )

    def _nearest_node(self, device: int) -> int | None:
        # The runtime counts the nodes that have CPUs from 0, whatever the kernel calls them.
        nodes = dict(enumerate(node.id for node in self._host.machine.nodes if node.cpus))
        with suppress(CallFailed):  # The attribute came in ROCm 7.2.
            index = self.call("hipDeviceGetAttribute", attribute="host_numa_id", device=device)
            return nodes.get(index)
        return None

    def initialise_device(self, device: int) -> None:
        previous = self.call("hipGetDevice")
        self.call("hipSetDevice", device=device)
        self.call("hipStreamQuery", stream=0)  # The null stream's queue is made on first use.
        self.call("hipSetDevice", device=previous)

    def compile(self, source: str, name: str, arch: str, options: Sequence[str] = ()) -> bytes:
        return compile_source(source, name, arch, options)

    def compile_safely(self, source: str, name: str, arch: str) -> bytes:
        return compile_apart(source, name, arch)

"""NVIDIA's runtime and driver, through cuda-bindings' C layer."""

import ctypes
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from cuda.bindings import cydriver, cyruntime

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.machine import Device
from planrunner.gpu.c_function import CFunction, address_in
from planrunner.gpu.drivers import nvidia_driver_version
from planrunner.gpu.health.nvidia import identify
from planrunner.gpu.locality import gpu_node
from planrunner.gpu.nvidia import versions
from planrunner.gpu.nvidia.statuses import failure, naming_stale_modules
from planrunner.gpu.protocol import Bound, Gpu, Runtime
from planrunner.hip.cuda import cuda_call
from planrunner.hip.table import Call
from planrunner.host.protocol import Host

_SPARE_STREAMS = 256


class _Thread(threading.local):
    has_context = False


class CudaGpu(Gpu):
    def __init__(self, host: Host, driver: ctypes.CDLL) -> None:
        versions.check_bindings()
        self._host = host
        self._driver = driver
        self._thread = _Thread()

    def entry_point(self, call: Call) -> int:
        if (cuda := cuda_call(call)) is None:
            raise Unsupported(f"CUDA has nothing like {call.name}")
        address = address_in(cydriver if cuda.is_the_drivers else cyruntime, cuda.name)
        if not address or versions.bindings_major() < cuda.since:
            raise Unsupported(f"{call.name} needs {cuda.name}, from a newer cuda-bindings")
        if cuda.is_the_drivers and not hasattr(self._driver, cuda.name):
            raise Unsupported(f"this NVIDIA driver has no {cuda.name}; update it")
        return address

    def failure(self, call: str, status: int) -> CallFailed:
        return failure(call, status)

    def bind(self, call: Call) -> Bound:
        address, cuda = self.entry_point(call), cuda_call(call)
        assert cuda
        function = CFunction(call, cuda.parameters, address, "nvidia", failure).quickest()
        if not cuda.is_the_drivers or cuda.name.startswith("cuDevice"):
            return function
        if call.name in ("hipModuleUnload", "hipModuleGetFunction"):
            function = naming_stale_modules(function)

        def in_a_context(values: Mapping[str, Any]) -> Any:
            # The runtime gives a thread its device's context when needed. The driver does not.
            if not self._thread.has_context:
                self.call("hipSetDevice", device=self.call("hipGetDevice"))
                self._thread.has_context = True
            return function(values)

        return in_a_context

    def describe(self) -> Runtime:
        versions.check_compiler()  # Here, so that discovery pays for it and no worker does.
        gpus = tuple(map(self._describe_device, range(self.call("hipGetDeviceCount"))))
        number = self.call("hipDriverGetVersion")
        cuda = number // 1000, number % 1000 // 10
        return Runtime("nvidia", cuda, nvidia_driver_version() or cuda, gpus)

    def _describe_device(self, device: int) -> Device:
        def attribute(name: str) -> int:
            return int(self.call("hipDeviceGetAttribute", attribute=name, device=device))

        pci, nearest_node = self.call("hipDeviceGetPCIBusId", device=device).lower(), None
        with suppress(CallFailed):
            nearest_node = attribute("host_numa_id")
        major, minor = attribute("compute_capability_major"), attribute("compute_capability_minor")
        return Device(
            name=self.call("hipDeviceGetName", device=device),
            arch=f"sm_{major}{minor}",
            pci=pci or None,
            node=gpu_node(self._host, pci, nearest_node),
            total_bytes=self.call("hipDeviceTotalMem", device=device),
            supports_pools=bool(attribute("memory_pools_supported")),
            **identify(pci)._asdict(),
        )

    def initialise_device(self, device: int) -> None:
        """Create and destroy spare streams, so that the driver has room for later ones.

        It makes room for about 40 streams at a time, and waits for the GPU to do so. Behind a held
        stream, that would last until the hold's deadline.
        """
        previous = self.call("hipGetDevice")
        self.call("hipSetDevice", device=device)
        for stream in [self.call("hipStreamCreate") for _ in range(_SPARE_STREAMS)]:
            self.call("hipStreamDestroy", stream=stream)
        self.call("hipSetDevice", device=previous)

    def compile(self, source: str, name: str, arch: str, options: Sequence[str] = ()) -> bytes:
        from planrunner.gpu.nvidia.compiler import compile_source

        return compile_source(source, name, arch, options)

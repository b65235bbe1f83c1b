"""A worker's GPUs. They outlive its cases, because a context takes a quarter of a second."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import TypeVar

from planrunner.core.errors import CallFailed
from planrunner.core.hip_terms import StreamFlag
from planrunner.gpu import kernels
from planrunner.gpu.protocol import Gpu, NoRuntime
from planrunner.steps.images import Image, ImageCache

Result = TypeVar("Result")


@dataclass(slots=True)
class _ReadyDevice:
    private_stream: int
    builtins: dict[str, int] = field(default_factory=dict)


class Devices:
    """Opens the runtime, and each device, when first needed and from a neutral thread.

    A runtime starts helper threads as it initialises. From a case's thread, they would inherit
    that case's memory policy and CPUs, and carry them into every later case.
    """

    def __init__(self, open_gpu: Callable[[], Gpu], image_folder: Path) -> None:
        from concurrent.futures import ThreadPoolExecutor

        self._neutral = ThreadPoolExecutor(max_workers=1)
        self._images = ImageCache(image_folder)
        self._ready: dict[int, _ReadyDevice] = {}
        self._builtins_lock = Lock()
        self._gpu: Gpu | NoRuntime
        try:
            self._gpu = self._neutrally(open_gpu)
        except NoRuntime as error:
            self._gpu = error

    @property
    def available(self) -> bool:
        return not isinstance(self._gpu, NoRuntime)

    @property
    def gpu(self) -> Gpu:
        if isinstance(self._gpu, NoRuntime):
            raise CallFailed("hipInit", "hipErrorNoDevice", str(self._gpu))
        return self._gpu

    def _neutrally(self, work: Callable[[], Result]) -> Result:
        return self._neutral.submit(work).result()

    def prepare(self, device: int) -> None:
        if device not in self._ready:
            self._neutrally(lambda: self._initialise(device))

    def _initialise(self, device: int) -> None:
        if device not in self._ready:
            self.gpu.set_device(device)
            self.gpu.initialise_device(device)
            self._ready[device] = _ReadyDevice(self.gpu.stream_create(StreamFlag.NON_BLOCKING))

    def private_stream(self, device: int) -> int:
        """A stream that waits for none of the plan's."""
        self.prepare(device)
        return self._ready[device].private_stream

    def is_private(self, handle: int) -> bool:
        ready = list(self._ready.values())
        return any(handle in (each.private_stream, *each.builtins.values()) for each in ready)

    def compile(self, source: str, name: str, arch: str) -> Image:
        return self._images.get(source, arch, lambda: self.gpu.compile(source, name, arch))

    def builtin_image(self, arch: str) -> Image:
        return self.compile(kernels.builtin_source(), "builtin.hip", arch)

    def builtin(self, name: str, device: int, arch: str) -> int:
        """A built-in kernel's function handle."""
        self.prepare(device)
        builtins = self._ready[device].builtins
        with self._builtins_lock:
            if not builtins:
                builtins.update(self._neutrally(lambda: self._load_builtins(device, arch)))
        return builtins[name]

    def _load_builtins(self, device: int, arch: str) -> dict[str, int]:
        # All at once: loading a function later could wait for a hold that is already running.
        self.gpu.set_device(device)
        module = self.gpu.module_load_data(self.builtin_image(arch).data)
        names = (*kernels.SIGNATURES, kernels.HOLD)
        return {name: self.gpu.module_get_function(module, name) for name in names}

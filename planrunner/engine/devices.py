"""A worker's GPUs. They outlive its cases, because a context takes a quarter of a second."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import TypeVar

from planrunner.core.errors import CallFailed, PlanMistake, Unsupported
from planrunner.core.units import MiB
from planrunner.engine.data_kernels import DataKernels
from planrunner.engine.handles import Handle
from planrunner.engine.holds import Hold, Holds
from planrunner.engine.images import Image, ImageCache, Source
from planrunner.gpu import data_kernels, kernels
from planrunner.gpu.protocol import Gpu, NoRuntime
from planrunner.hip.bits import HostMallocFlag, StreamFlag

Result = TypeVar("Result")

_HIGHEST_PRIORITY = -1000
"""Runtimes clamp it to their range."""
_STAGING_BYTES = 2 * MiB
"""On NVIDIA a smaller block would share a slab with the plan's buffers, and fix their node."""


@dataclass(frozen=True, slots=True)
class Staging:
    """Pinned memory that a kernel can reach. Threads take turns with it."""

    host_address: int
    device_address: int
    lock: Lock = field(default_factory=Lock)

    def covers(self, address: int) -> bool:
        return 0 <= address - self.host_address < _STAGING_BYTES


@dataclass(slots=True)
class _ReadyDevice:
    private_stream: int
    builtins: dict[str, int] = field(default_factory=dict)
    staging: Staging | None = None
    data_kernels: DataKernels | None = None

    def owns(self, handle: int) -> bool:
        if self.data_kernels and self.data_kernels.owns(handle):
            return True
        in_staging = self.staging is not None and self.staging.covers(handle)
        return in_staging or handle in (self.private_stream, *self.builtins.values())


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
        self._archs_once_held: Sequence[str] = ()
        self._features: dict[tuple[str, int], bool] = {}
        self._compiler_failures: dict[str, str] = {}
        self.holds = Holds()
        self.queue_sharers: list[Handle] = []
        """The plan's streams that may be on the same hardware queue as a private stream."""
        self.foreign_contexts: set[int] = set()
        """Contexts that a plan has made, in which the built-in kernels are not loaded."""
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
            self.gpu.call("hipSetDevice", device=device)
            self.gpu.initialise_device(device)
            stream = self.gpu.call(
                "hipStreamCreateWithPriority",
                flags=StreamFlag.NON_BLOCKING,
                priority=_HIGHEST_PRIORITY,
            )
            ready = _ReadyDevice(stream)
            self._equip_for_holds(device, ready)
            self._ready[device] = ready

    def forget(self, device: int) -> None:
        """Drop what was prepared for a device, after a reset. It is recreated when next needed."""
        self._ready.pop(device, None)

    def private_stream(self, device: int) -> int:
        """The runner's own stream, which never waits for the plan's streams.

        Streams share a few hardware queues, but only with streams of their own priority.
        """
        self.prepare(device)
        return self._ready[device].private_stream

    def has(self, attribute: str, device: int) -> bool:
        """Whether a GPU says that it has a feature."""
        if (attribute, device) not in self._features:
            found = self.gpu.call("hipDeviceGetAttribute", attribute=attribute, device=device)
            self._features[attribute, device] = bool(found)
        return self._features[attribute, device]

    def is_private(self, handle: int) -> bool:
        return any(ready.owns(handle) for ready in list(self._ready.values()))

    def compile(self, source: Source, arch: str) -> Image:
        text, name, options, _ = source
        return self._images.get(source, arch, lambda: self.gpu.compile(text, name, arch, options))

    def builtin_image(self, arch: str) -> Image:
        return self.compile(Source(kernels.builtin_source(), "builtin.hip"), arch)

    def builtin(self, name: str, device: int, arch: str) -> int:
        """A built-in kernel's function handle."""
        if self.foreign_contexts and self.gpu.call("hipCtxGetCurrent") in self.foreign_contexts:
            raise Unsupported(
                "on NVIDIA GPUs the built-in kernels run only in the primary context; "
                "use hip.ctx_pop_current first, or load a kernel in this context"
            )
        self.prepare(device)
        ready = self._ready[device]
        if not ready.builtins:
            self._neutrally(lambda: self._load_builtins(device, ready, arch))
        return ready.builtins[name]

    def _load_builtins(self, device: int, ready: _ReadyDevice, arch: str) -> None:
        # All at once: loading a function later could wait for a hold that is already running.
        if not ready.builtins:
            self.gpu.call("hipSetDevice", device=device)
            module = self.gpu.call("hipModuleLoadData", image=self.builtin_image(arch).data)
            names = (*kernels.SIGNATURES, *kernels.MEASURING, kernels.HOLD, kernels.COPY_BYTES)
            ready.builtins = {
                name: self.gpu.call("hipModuleGetFunction", module=module, name=name)
                for name in names
            }

    def data_kernels(self, device: int, arch: str) -> DataKernels:
        """The kernels that fill and check. Raises `Unsupported` with the reason if unavailable."""
        if self.foreign_contexts:
            raise Unsupported("the runner's kernels are not in the contexts that the plan has made")
        self.prepare(device)
        ready = self._ready[device]
        if ready.data_kernels:
            return ready.data_kernels
        with self.holds.copy_engine() as nothing_is_held:
            if not nothing_is_held:
                raise Unsupported(
                    "loading the runner's kernels could wait for the held stream; "
                    "use them once on this GPU before stream.hold"
                )
            return self._neutrally(lambda: self._load_data_kernels(device, ready, arch))

    def _load_data_kernels(self, device: int, ready: _ReadyDevice, arch: str) -> DataKernels:
        if not ready.data_kernels:
            image = self._dispensable_image(data_kernels.source(), "data_kernels.hip", arch)
            try:
                self.gpu.call("hipSetDevice", device=device)
                ready.data_kernels = DataKernels(self.gpu, device, image.data)
            except CallFailed as failure:
                raise Unsupported(f"the runner's kernels did not load: {failure}") from None
        return ready.data_kernels

    def try_compiling_builtins(self, arch: str) -> None:
        """Compile the built-in kernels for a step that can do without them.

        A broken compiler raises `Unsupported`.
        """
        self._dispensable_image(kernels.builtin_source(), "builtin.hip", arch)

    def _dispensable_image(self, text: str, name: str, arch: str) -> Image:
        if arch not in self._compiler_failures:
            try:
                return self._images.get(
                    Source(text, name), arch, lambda: self.gpu.compile_safely(text, name, arch)
                )
            except CallFailed as failure:
                self._compiler_failures[arch] = failure.detail.strip().partition("\n")[0]
        raise Unsupported(f"the runner's kernels did not compile: {self._compiler_failures[arch]}")

    def begin_hold(self, hold: Hold, archs: Sequence[str]) -> None:
        """Start a hold. Loading and pinning could block on it, so every GPU is prepared first."""

        def equip_all() -> None:
            self._archs_once_held = archs
            for device, ready in self._ready.items():
                self._equip_for_holds(device, ready)

        self._neutrally(equip_all)
        self.holds.begin(hold)

    def _equip_for_holds(self, device: int, ready: _ReadyDevice) -> None:
        if self._archs_once_held and not ready.staging:
            self._load_builtins(device, ready, self._archs_once_held[device])
            self.gpu.call("hipSetDevice", device=device)
            address = self.gpu.call(
                "hipHostMalloc", size=_STAGING_BYTES, flags=HostMallocFlag.MAPPED
            )
            ready.staging = Staging(
                address, self.gpu.call("hipHostGetDevicePointer", buffer=address)
            )

    def require_own_queue(self, device: int) -> None:
        """Check that the private stream has its own hardware queue, as needed during a hold."""
        if any(stream.live and stream.device == device for stream in self.queue_sharers):
            raise PlanMistake(
                "device memory cannot be reached while a stream is held, because this case's "
                "streams of the greatest priority fill the hardware queues of that priority, one "
                "of which the runner needs; make fewer of them, or use pinned memory"
            )

    def staging(self, device: int) -> Staging:
        """The memory through which a kernel copies for the runner while a stream is held."""
        self.require_own_queue(device)
        self.prepare(device)
        staging = self._ready[device].staging
        assert staging
        return staging

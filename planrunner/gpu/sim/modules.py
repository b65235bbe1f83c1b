"""Calls that load modules and launch their kernels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Literal

from planrunner.core.machine import Device
from planrunner.gpu.kernels import HOLD
from planrunner.gpu.sim.attributes import FIXED
from planrunner.gpu.sim.handles import Handles
from planrunner.gpu.sim.images import build_image, image_arch
from planrunner.gpu.sim.kernels import PARAMETERS, Launch
from planrunner.gpu.sim.release import Release
from planrunner.gpu.sim.sim_device import SimDevice
from planrunner.gpu.sim.state import SimState, hip_call
from planrunner.gpu.sim.status import (
    INVALID_CONFIGURATION,
    INVALID_DEVICE,
    INVALID_HANDLE,
    INVALID_VALUE,
    NOT_FOUND,
    HipError,
)
from planrunner.gpu.sim.work import Action
from planrunner.host.protocol import Host

Dimensions = tuple[int, int, int]
PassAs = Literal["params", "extra"]


@dataclass(eq=False)
class Module:
    sim_device: SimDevice
    functions: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Function:
    module: Module
    name: str


class ModuleCalls(SimState):
    def __init__(self, host: Host, gpus: Sequence[Device]) -> None:
        super().__init__(host, gpus)
        self._modules = Handles[Module]("module", INVALID_HANDLE, NOT_FOUND)
        self._functions = Handles[Function]("function", INVALID_HANDLE, INVALID_HANDLE)

    def compile(self, source: str, name: str, arch: str, options: Sequence[str] = ()) -> bytes:
        return build_image(source, name, arch)

    @hip_call
    def module_load_data(self, image: bytes | None) -> int:
        if image is None:
            raise HipError(INVALID_VALUE, "the image is null")
        return self._load(image)

    @hip_call
    def module_load(self, path: str) -> int:
        if not path:
            raise HipError(INVALID_VALUE, "the path is empty")
        try:
            image = Path(path).read_bytes()
        except IsADirectoryError as error:
            raise HipError(INVALID_VALUE, str(error)) from error
        except (OSError, ValueError) as error:
            raise HipError("hipErrorFileNotFound", str(error)) from error
        if not image and not self._release.is_7_or_later:
            raise HipError(INVALID_VALUE, f"{path} is empty")
        return self._load(image)

    @hip_call
    def module_get_function(self, module: int, name: str) -> int:
        if not name:
            raise HipError(INVALID_VALUE, "the name is empty")
        functions = self._modules[module].functions
        if name not in functions:
            raise HipError(NOT_FOUND, f"the module has {', '.join(functions)}, but no {name}")
        return functions[name]

    @hip_call
    def module_unload(self, module: int) -> None:
        for function in self._modules.remove(module).functions.values():
            self._functions.remove(function)

    @hip_call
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
        kernel, queue = self._functions[function], self._stream(stream)
        _check_shape(grid, block, shared_bytes, self._release)
        if kernel.module.sim_device is not queue.sim_device:
            raise HipError(
                INVALID_DEVICE,
                f"the module is on GPU {kernel.module.sim_device.index}, "
                f"and the stream on GPU {queue.sim_device.index}",
            )
        launch = Launch(kernel.name, arguments, queue.sim_device, self._addresses, self._host)
        work = self._submit(queue, self._action(launch, kernel.module, pass_as))
        work.spins = kernel.name == HOLD

    def _load(self, image: bytes) -> int:
        sim_device, arch = self._current_sim_device(), image_arch(image)
        # What follows a colon names features, as in gfx90a:xnack-.
        if arch.partition(":")[0] != sim_device.device.arch.partition(":")[0]:
            raise HipError(
                "hipErrorNoBinaryForGpu", f"the image is for {arch}, not {sim_device.device.arch}"
            )
        module = Module(sim_device)
        for name in PARAMETERS:
            module.functions[name] = self._functions.add(Function(module, name))
        return self._modules.add(module)

    def _action(self, launch: Launch, module: Module, pass_as: PassAs) -> Action:
        """What a launch really does. Only faults make it differ from what was asked."""
        return launch


def _check_shape(grid: Dimensions, block: Dimensions, shared_bytes: int, release: Release) -> None:
    """Check a launch's shape. The grid is bounded by its threads, not the GPU's stated limits."""
    if_empty, if_crowded = INVALID_CONFIGURATION, INVALID_VALUE
    if release.is_7_or_later:
        if_empty, if_crowded = if_crowded, if_empty
    for axis, blocks, threads in zip("xyz", grid, block, strict=True):
        if blocks * threads >= 1 << 32:
            status = INVALID_CONFIGURATION if axis == "x" else INVALID_VALUE
            raise HipError(status, f"the threads along {axis} do not fit in 32 bits")
    if min(*grid, *block) < 1:
        raise HipError(if_empty, "the grid and the block need at least 1 along each axis")
    if prod(block) > (limit := FIXED["max_threads_per_block"]):
        raise HipError(if_crowded, f"a block has {limit:,} threads at most")
    if shared_bytes > (limit := FIXED["max_shared_memory_per_block"]):
        raise HipError(INVALID_VALUE, f"a block has {limit:,} bytes of shared memory at most")

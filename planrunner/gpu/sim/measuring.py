"""The kernels of the `measure` steps. Their costs depend on the link that they cross."""

import struct
from functools import partial

from planrunner.core.memory import view
from planrunner.gpu.kernels import CHASE, COPY_VECTORS, LINE_BYTES, LINK_LINES
from planrunner.gpu.sim import timing
from planrunner.gpu.sim.copies import CopyCalls
from planrunner.gpu.sim.kernels import Launch
from planrunner.gpu.sim.modules import Module, ModuleCalls, PassAs
from planrunner.gpu.sim.work import Action

_OFFSET = struct.Struct("=Q")


class MeasuringKernels(CopyCalls, ModuleCalls):
    def _action(self, launch: Launch, module: Module, pass_as: PassAs) -> Action:
        own = {COPY_VECTORS: self._copy_vectors, LINK_LINES: self._link_lines, CHASE: self._chase}
        if launch.name in own:
            return partial(own[launch.name], launch, module)
        return super()._action(launch, module, pass_as)

    def _copy_vectors(self, launch: Launch, module: Module, began: float) -> int:
        size = launch.values["size"]
        target, source = launch.span("dst", size), launch.span("src", size)
        self._move(target, source)
        return timing.nanoseconds(size * launch.values["passes"], self._rate(target, source))

    def _link_lines(self, launch: Launch, module: Module, began: float) -> int:
        size = launch.values["size"]
        ring = view(launch.span("ring", size).for_writing(self._host), size).cast("Q")
        for offset in range(0, size, LINE_BYTES):
            ring[offset // _OFFSET.size] = (offset + LINE_BYTES) % size
        return timing.nanoseconds(size, timing.DEVICE_RATE)

    def _chase(self, launch: Launch, module: Module, began: float) -> int:
        size, loads = launch.values["size"], int(launch.values["loads"])
        span = launch.span("ring", size)
        ring, offset = view(span.for_reading(), size), launch.values["start"]
        for _ in range(loads):
            if offset < size:
                (offset,) = _OFFSET.unpack_from(ring, offset)
        end = launch.span("end", _OFFSET.size).for_writing(self._host)
        view(end, _OFFSET.size)[:] = _OFFSET.pack(offset)
        return round(loads * timing.load_nanoseconds(self._host, span, module.sim_device))

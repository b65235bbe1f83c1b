"""The chain of loads by which latency is measured."""

from planrunner.core.errors import CheckFailed
from planrunner.engine import access, launches
from planrunner.engine.context import Context
from planrunner.engine.handles import Buffer
from planrunner.gpu.kernels import CHASE, LINE_BYTES, LINK_LINES
from planrunner.steps.stopwatch import Lane, shared_page
from planrunner.steps.transfers import compute_units

_LOADS = 4096
_WORD = 8


class Ring:
    """A buffer in which each cache line holds the offset of the next.

    Each pass starts where the last ended, and no pass loads a line twice.
    """

    def __init__(self, context: Context, buffer: Buffer, lane: Lane, passes: int) -> None:
        self._context, self._lane, self._passes = context, lane, passes
        self._address = access.device_pointer(context, buffer)
        self._size = buffer.size - buffer.size % LINE_BYTES
        self._ends = shared_page(context).slice(_WORD, _WORD * passes)
        self.loads = min(_LOADS, self._size // LINE_BYTES)

    def link(self) -> None:
        lane, arguments = self._lane, launches.words(self._address, self._size)
        lines = self._size // LINE_BYTES
        launches.start(self._context, LINK_LINES, lane.device, lines, arguments, lane.stream)

    def chase(self, sample: int) -> None:
        context, device = self._context, self._lane.device
        self._ends.view()[:] = b"\xff" * self._ends.size
        ends, units = access.device_pointer(context, self._ends), compute_units(context, device)
        function = context.devices.builtin(CHASE, device, launches.arch_of(context, device))
        for turn in range(self._passes):
            unit = (sample + turn * units // self._passes) % units
            start, end = self._start(sample, turn), ends + _WORD * turn
            context.gpu.call(
                "hipModuleLaunchKernel",
                function=function,
                grid_x=units,
                block_x=1,
                stream=self._lane.stream,
                params=launches.words(self._address, self._size, start, self.loads, unit, end),
            )

    def check_ends(self, sample: int) -> None:
        for turn, found in enumerate(self._ends.view().cast("Q").tolist()):
            if found != (wanted := self._start(sample, turn + 1)):
                raise CheckFailed(
                    f"a chain of {self.loads:,} loads ended at offset {found:#x}, not {wanted:#x}; "
                    "a load gave wrong data, or a kernel did not run",
                    expected=f"{wanted:#x}",
                    actual=f"{found:#x}",
                )

    def _start(self, sample: int, turn: int) -> int:
        return (sample * self._passes + turn) * self.loads * LINE_BYTES % self._size

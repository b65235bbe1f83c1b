"""The kernels that fill and check buffers, and load the arithmetic units."""

from functools import partial
from typing import NamedTuple

from planrunner.core.memory import view
from planrunner.core.units import Percent
from planrunner.gpu import data_kernels
from planrunner.gpu.contents import Contents
from planrunner.gpu.data_kernels import ALL_RIGHT, COUNT_UP, FOUND_WRONG, SWEEP, VERDICT
from planrunner.gpu.sim import timing
from planrunner.gpu.sim.kernels import Launch
from planrunner.gpu.sim.modules import Module, ModuleCalls, PassAs
from planrunner.gpu.sim.work import Action
from planrunner.gpu.sweeps import Action as SweepAction
from planrunner.gpu.sweeps import HostSweeper, Sweep, Wanted

_TYPES = {name: type_name for type_name, name in COUNT_UP.items()}
_OPERATIONS_PER_NANOSECOND = 20_000


class _OtherBuffer(NamedTuple):
    memory: memoryview
    type_name: str
    is_periodic: bool = False

    def write(self, offset: int, target: memoryview) -> None:
        target[:] = self.memory[offset : offset + len(target)]


class DataKernelCalls(ModuleCalls):
    def _action(self, launch: Launch, module: Module, pass_as: PassAs) -> Action:
        if launch.name in data_kernels.SIGNATURES:
            return partial(self._sweep if launch.name == SWEEP else self._count_up, launch)
        return super()._action(launch, module, pass_as)

    def _sweep(self, launch: Launch, began: float) -> int:
        """Run the sweep kernel. The first block reports the verdict for all the blocks."""
        given, size = launch.values, launch.values["size"]
        wanted: Wanted = Contents(*(given[field] for field in Contents._fields))
        if given["other"]:
            other = view(launch.span("other", size).for_reading(), size)
            wanted = _OtherBuffer(other, wanted.type_name)
        tolerance = Percent(given["tolerance"]) if given["is_share"] else given["tolerance"]
        sweep = Sweep(SweepAction(given["action"]), wanted, tolerance)
        data = launch.span("data", size)
        address = data.for_writing(self._host) if sweep.writes else data.for_reading()
        verdict = HostSweeper(sweep).whole(view(address, size))
        blocks = data_kernels.sweep_blocks(size)
        receipts = self._output(launch, "receipts", blocks)
        receipts[:] = bytes([ALL_RIGHT]) * blocks
        if verdict.wrong:
            receipts[0] = FOUND_WRONG
            self._output(launch, "verdicts", VERDICT.size)[:] = data_kernels.pack_verdict(verdict)
        return timing.nanoseconds(size * (sweep.checks + sweep.writes), timing.DEVICE_RATE)

    def _count_up(self, launch: Launch, began: float) -> int:
        from planrunner.core.numeric import np

        count, rounds = launch.values["count"], launch.values["rounds"]
        kind = np.dtype(_TYPES[launch.name])
        np.frombuffer(self._output(launch, "numbers", count * kind.itemsize), kind)[:] += rounds
        operations = count * rounds * data_kernels.OPERATIONS_PER_ROUND
        return timing.nanoseconds(operations, _OPERATIONS_PER_NANOSECOND)

    def _output(self, launch: Launch, parameter: str, size: int) -> memoryview:
        return view(launch.span(parameter, size).for_writing(self._host), size)

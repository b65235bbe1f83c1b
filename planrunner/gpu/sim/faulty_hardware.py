"""The faults that damage data: in a GPU's memory, its links and its arithmetic."""

from typing import Any

from planrunner.core.memory import view
from planrunner.core.units import KiB
from planrunner.gpu.sim.copies import CopyCalls
from planrunner.gpu.sim.data_kernels import DataKernelCalls
from planrunner.gpu.sim.device_memory import DeviceMemoryCalls
from planrunner.gpu.sim.kernels import Launch
from planrunner.gpu.sim.modules import ModuleCalls
from planrunner.gpu.sim.regions import Region, Span

_PAGE = 4 * KiB
_LEAST_DAMAGED = 256 * KiB
_STUCK_BYTE, _STUCK_BIT = 100_002, 5
_TWIN_PAGES = (64 * KiB, 192 * KiB)
"""The offsets of two aliased pages, which differ in one address bit."""


class _WithStuckBit(Region):
    def real_address(self) -> int:
        address = super().real_address()
        view(address + _STUCK_BYTE, 1)[0] |= 1 << _STUCK_BIT
        return address


class _WithTwinPages(Region):
    """Memory with two aliased pages.

    Before each access, a changed page is copied to its twin. The higher page goes first.
    """

    _shared = bytes(_PAGE)

    def real_address(self) -> int:
        address = super().real_address()
        low, high = (view(address + offset, _PAGE) for offset in _TWIN_PAGES)
        self._shared = bytes(low if bytes(high) == self._shared else high)
        low[:] = high[:] = self._shared
        return address


class _DamagedMemory(DeviceMemoryCalls):
    def _damage(self, address: int, damaged: type[Region]) -> int:
        with self._lock:
            region = self._addresses.find(address)
            is_last = region and region.sim_device is self._sim_devices[-1]
            if region and is_last and region.size >= _LEAST_DAMAGED:
                self._addresses.remove(region)
                both = (damaged,) if type(region) is Region else (damaged, type(region))
                kind = type(damaged.__name__, both, {})
                self._addresses.add(kind(region.kind, address, region.size, region.sim_device))
        return address


class StuckBit(_DamagedMemory):
    def malloc(self, size: int) -> int:
        return self._damage(super().malloc(size), _WithStuckBit)


class AliasedAddress(_DamagedMemory):
    def malloc(self, size: int) -> int:
        return self._damage(super().malloc(size), _WithTwinPages)


class PeerLinkCorrupt(CopyCalls):
    def _move(self, target: Span, source: Span) -> None:
        super()._move(target, source)
        route = [end.region.sim_device for end in (source, target) if end.region.on_device]
        if len(self._sim_devices) > 1 and route == [self._sim_devices[-1], self._sim_devices[0]]:
            arrived = view(target.for_writing(self._host), target.size)
            arrived[::_PAGE] = bytes(byte ^ 0x10 for byte in arrived[::_PAGE])


class WrongArithmetic(DataKernelCalls):
    def _count_up(self, launch: Launch, began: float) -> int:
        cost = super()._count_up(launch, began)
        numbers = launch.span("numbers", launch.values["count"])
        if numbers.region.sim_device is self._sim_devices[-1]:
            view(numbers.for_writing(self._host), numbers.size)[1000] ^= 1
        return cost


class NoKernelRuns(ModuleCalls):
    def module_launch_kernel(self, *arguments: Any, **named: Any) -> None:
        pass

"""What each fault does. Its class overrides one family of calls, which knows nothing of faults."""

import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from types import FrameType
from weakref import WeakKeyDictionary, WeakSet

from planrunner.core.errors import Unsupported
from planrunner.core.machine import Device
from planrunner.core.memory import view
from planrunner.gpu.sim import faulty_hardware
from planrunner.gpu.sim.copies import CopyCalls
from planrunner.gpu.sim.device_memory import DeviceMemoryCalls
from planrunner.gpu.sim.devices import DeviceCalls
from planrunner.gpu.sim.host_memory import HostMemoryCalls
from planrunner.gpu.sim.kernels import RUNNERS_OWN, Launch
from planrunner.gpu.sim.modules import Module, ModuleCalls, PassAs
from planrunner.gpu.sim.sim_device import SimDevice
from planrunner.gpu.sim.state import SimState
from planrunner.gpu.sim.status import HipError
from planrunner.gpu.sim.work import Action, Work, marker
from planrunner.hip.bits import HostMallocFlag
from planrunner.host.protocol import Host, Policy

# Placement


class _PinningFault(HostMemoryCalls):
    def _another_node(self, node: int) -> int:
        nodes = self._host.machine.memory_nodes
        return min((other for other in nodes if other > node), default=min(nodes))

    def _on_last_gpu(self) -> bool:
        return self._caller.device == len(self._sim_devices) - 1

    def _is_fatal(self, flags: int) -> bool:
        both = HostMallocFlag.MAPPED | HostMallocFlag.NUMA_USER
        return flags & both == both and self._on_last_gpu()


class NumaUserIgnored(HostMemoryCalls):
    def _pinned_node(self, flags: int) -> int:
        return super()._pinned_node(flags & ~int(HostMallocFlag.NUMA_USER))


class LastPageMisplaced(_PinningFault):
    def _pin_new_pages(self, size: int, node: int) -> int:
        address = super()._pin_new_pages(size, node)
        with suppress(Unsupported):
            self._host.move(address + size - 1, 1, self._another_node(node))
        return address


class WrongWhenMapped(_PinningFault):
    def _pinned_node(self, flags: int) -> int:
        node = super()._pinned_node(flags)
        return self._another_node(node) if flags & HostMallocFlag.MAPPED else node


class WrongOnHighestNode(_PinningFault):
    def _pinned_node(self, flags: int) -> int:
        node = super()._pinned_node(flags)
        return self._another_node(node) if node == max(self._host.machine.memory_nodes) else node


class WrongOnLastGpu(_PinningFault):
    def _pinned_node(self, flags: int) -> int:
        node = super()._pinned_node(flags)
        return self._another_node(node) if self._on_last_gpu() else node


class NearestNodeZero(HostMemoryCalls):
    def _nearest_node(self) -> int:
        return min(self._host.machine.memory_nodes)


def _threads() -> dict[int, FrameType]:
    """Each live thread's first frame, which unlike its id no later thread will have.

    `threading` does not know of a case's threads.
    """
    threads = sys._current_frames()
    for ident, frame in threads.items():
        while frame.f_back:
            frame = frame.f_back
        threads[ident] = frame
    return threads


class PolicyCrossesThreads(HostMemoryCalls):
    """One thread's policy reaches every thread that is alive then, and so no later case."""

    def __init__(self, host: Host, gpus: Sequence[Device]) -> None:
        super().__init__(host, gpus)
        self._imposed: dict[FrameType, Policy] = {}

    def _thread_policy(self) -> Policy:
        others = _threads()
        caller = others.pop(threading.get_ident())
        if caller in self._imposed:
            return self._imposed[caller]
        policy = super()._thread_policy()
        self._imposed = dict.fromkeys(others.values(), policy)
        return policy


class RegisterMovesPages(HostMemoryCalls):
    def host_register(self, address: int, size: int, flags: int) -> None:
        super().host_register(address, size, flags)
        with suppress(Unsupported):
            self._host.move(address, size, self._nearest_node())


# Pools


class TrimDoesNothing(DeviceMemoryCalls):
    def mem_pool_trim_to(self, pool: int, min_bytes_to_hold: int) -> None:
        super().mem_pool_trim_to(pool, 1 << 64)


class TrimFreesPending(DeviceMemoryCalls):
    def mem_pool_trim_to(self, pool: int, min_bytes_to_hold: int) -> None:
        with self._lock:
            if pool in self._pools.live:
                for block in self._pools[pool].cache:
                    block.last_free = None
            super().mem_pool_trim_to(pool, min_bytes_to_hold)


class ThresholdIgnored(DeviceMemoryCalls):
    def _release_spare_memory(self, sim_device: SimDevice) -> None:
        super()._release_spare_memory(sim_device)
        for pool in self._pools_on(sim_device):
            pool.trim_to(0)


class HighWaterWrong(DeviceMemoryCalls):
    def mem_pool_get_attribute(self, pool: int, attribute: str) -> int:
        return super().mem_pool_get_attribute(pool, attribute.replace("_high", "_current"))


class NullPoolAccepted(DeviceMemoryCalls):
    def mem_pool_trim_to(self, pool: int, min_bytes_to_hold: int) -> None:
        if pool:
            super().mem_pool_trim_to(pool, min_bytes_to_hold)


# Modules. They spare the runner's own kernels, so that a failure points at the plan's.


class ConcurrentLoadsCorrupt(ModuleCalls):
    def __init__(self, host: Host, gpus: Sequence[Device]) -> None:
        super().__init__(host, gpus)
        self._loaders = WeakKeyDictionary[Module, FrameType]()
        self._corrupt = WeakSet[Module]()

    def _load(self, image: bytes) -> int:
        others = _threads()
        caller = others.pop(threading.get_ident())
        loaders = [self._loaders[module] for module in self._modules.live.values()]
        handle = super()._load(image)
        self._loaders[self._modules[handle]] = caller
        if any(loader in others.values() for loader in loaders):
            self._corrupt.add(self._modules[handle])
        return handle

    def _action(self, launch: Launch, module: Module, pass_as: PassAs) -> Action:
        action = super()._action(launch, module, pass_as)

        def flip_a_bit(began: float) -> int | None:
            cost = action(began)
            launch.output().view("uint32")[-1] ^= 1 << 30
            return cost

        is_hit = module in self._corrupt and launch.name not in RUNNERS_OWN and launch.values["n"]
        return flip_a_bit if is_hit else action


class LaunchDoesNothing(ModuleCalls):
    def _action(self, launch: Launch, module: Module, pass_as: PassAs) -> Action:
        return super()._action(launch, module, pass_as) if launch.name in RUNNERS_OWN else marker


class ExtraArgsIgnored(ModuleCalls):
    def _action(self, launch: Launch, module: Module, pass_as: PassAs) -> Action:
        ignored = pass_as == "extra" and launch.name not in RUNNERS_OWN
        return marker if ignored else super()._action(launch, module, pass_as)


class AllThreadsOnGpu0(DeviceCalls):
    def set_device(self, device: int) -> None:
        super().set_device(device)
        super().set_device(0)


class DescriptorsLeak(ModuleCalls):
    def _load(self, image: bytes) -> int:
        try:
            os.open(os.devnull, os.O_RDONLY)
        except OSError as error:
            raise HipError("hipErrorOperatingSystem", str(error)) from error
        return super()._load(image)


# The process


class CallSegfaults(_PinningFault):
    def host_malloc(self, size: int, flags: int) -> int:
        if self._is_fatal(flags):
            # Not through a ctypes call, which on Windows turns the crash into an exception.
            view(1, 1)[0] = 0
        return super().host_malloc(size, flags)


class CallHangs(_PinningFault):
    def host_malloc(self, size: int, flags: int) -> int:
        if self._is_fatal(flags):
            threading.Event().wait()
        return super().host_malloc(size, flags)


class GpuHangs(SimState):
    def _poll(self, goals: Sequence[Work]) -> bool:
        is_stuck = any(goal.health is self._sim_devices[-1].health for goal in goals)
        return not is_stuck and super()._poll(goals)


class GpuMissing(SimState):
    def __init__(self, host: Host, gpus: Sequence[Device]) -> None:
        super().__init__(host, gpus[:-1])


class LinkHalfSpeed(CopyCalls):
    def _host_link_rate(self, sim_device: SimDevice) -> float:
        rate = super()._host_link_rate(sim_device)
        return rate / 2 if sim_device is self._sim_devices[-1] else rate


def faulty_calls(fault: str) -> type[SimState]:
    """The class that is named after a fault: `CallHangs` for `call-hangs`."""
    found: type[SimState] = (globals() | vars(faulty_hardware))[fault.title().replace("-", "")]
    return found

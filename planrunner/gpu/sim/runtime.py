"""The whole simulated runtime, put together from its families of calls."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from planrunner.core.errors import CommandError
from planrunner.core.machine import Device, Machine
from planrunner.core.text import unknown
from planrunner.core.units import GiB
from planrunner.gpu.protocol import Bound, Gpu
from planrunner.gpu.sim.binding import bind
from planrunner.gpu.sim.data_kernels import DataKernelCalls
from planrunner.gpu.sim.devices import DeviceCalls
from planrunner.gpu.sim.faults import FAULTS
from planrunner.gpu.sim.faulty_calls import faulty_calls
from planrunner.gpu.sim.host_memory import HostMemoryCalls
from planrunner.gpu.sim.measuring import MeasuringKernels
from planrunner.gpu.sim.streams import StreamCalls
from planrunner.hip.table import Call
from planrunner.host.protocol import Host


class SimGpu(DeviceCalls, HostMemoryCalls, StreamCalls, MeasuringKernels, DataKernelCalls, Gpu):
    """The simulated runtime. Each fault adds a base class that overrides some calls."""

    def __new__(cls, host: Host, gpus: Sequence[Device], faults: Collection[str] = ()) -> SimGpu:
        for fault in faults:
            if fault not in FAULTS:
                raise CommandError(unknown("simulator fault", fault, FAULTS))
        faulty = [faulty_calls(name) for name in FAULTS if name in faults]
        # Python still looks in such a class before the family of calls that it derives from.
        return super().__new__(type(cls.__name__, (cls, *faulty), {}) if faulty else cls)

    def __init__(self, host: Host, gpus: Sequence[Device], faults: Collection[str] = ()) -> None:
        super().__init__(host, gpus)

    def bind(self, call: Call) -> Bound:
        return bind(self, call)


def default_gpus(machine: Machine) -> tuple[Device, ...]:
    """Two GPUs for a real machine, on its first and last usable nodes with CPUs."""
    nodes = machine.cpu_nodes
    return tuple(
        Device(
            name="Simulated GPU",
            arch="gfx90a",
            pci=None,
            node=nodes[place] if nodes else None,
            total_bytes=64 * GiB,
            supports_pools=True,
        )
        for place in (0, -1)
    )

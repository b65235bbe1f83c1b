"""A simulated GPU runtime on a named machine, with the moves that its tests share."""

import struct
import threading
from array import array
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest

from planrunner.core.errors import CallFailed
from planrunner.core.memory import view
from planrunner.gpu.kernels import builtin_source
from planrunner.gpu.sim import SimGpu, default_gpus
from planrunner.hip.bits import HostMallocFlag, StreamFlag
from planrunner.host.sim import SimHost
from planrunner.host.topologies import named_topology

MAPPED, NUMA_USER = HostMallocFlag.MAPPED, HostMallocFlag.NUMA_USER
NON_BLOCKING = StreamFlag.NON_BLOCKING
ONE = (1, 1, 1)
ROCM_7 = {"runtime_version": (7, 2, 26015), "rocm_version": (7, 2, 0)}


class Rig:
    """By default, ROCm 6.3.3 and eight GPUs on nodes 3, 3, 1, 1, 0, 0, 2 and 2."""

    def __init__(self, *faults, topology="mi250x-nps4", **changes):
        self.machine = replace(named_topology(topology), **changes)
        self.host = SimHost(self.machine)
        self.gpu = SimGpu(self.host, self.machine.gpus or default_gpus(self.machine), faults)

    def nodes(self, address, size):
        return list(self.host.page_nodes(address, size))

    def pinned_nodes(self, flags=0, policy=None, device=0):
        """Where four new pinned pages land."""
        if policy:
            self.host.set_policy(policy)
        self.gpu.set_device(device)
        size = 4 * self.machine.page_size
        return self.nodes(self.gpu.host_malloc(size, flags), size)

    def floats(self, values):
        """Device memory that holds these values."""
        data = array("f", values)
        address = self.gpu.malloc(4 * len(data))
        self._private_copy(address, data.buffer_info()[0], 4 * len(data))
        return address

    def peek(self, address, count):
        """Read floats without synchronising anything else."""
        data = array("f", bytes(4 * count))
        self._private_copy(data.buffer_info()[0], address, 4 * count)
        return list(data)

    def _private_copy(self, dst, src, size):
        stream = self.gpu.stream_create(NON_BLOCKING)
        self.gpu.memcpy_async(dst, src, size, stream)
        self.gpu.stream_synchronize(stream)

    def image(self):
        return self.gpu.compile(builtin_source(), "builtin", self.gpu.describe().gpus[0].arch)

    def load(self):
        return self.gpu.module_load_data(self.image())

    def launch(self, name, *values, stream=0, module=None, pass_as="params"):
        function = self.gpu.module_get_function(module or self.load(), name)
        arguments = [struct.pack("f" if isinstance(v, float) else "Q", v) for v in values]
        self.gpu.module_launch_kernel(function, ONE, ONE, arguments, stream, 0, pass_as)

    def hold(self, stream, milliseconds=60_000):
        """Gives the function that releases the stream."""
        flag = self.gpu.host_malloc(4, MAPPED)
        self.launch("hold", flag, milliseconds, stream=stream)

        def release():
            view(flag, 4)[0] = 1

        return release

    def pool(self, threshold=0, max_size=0):
        pool = self.gpu.mem_pool_create(0, max_size)
        self.gpu.mem_pool_set_attribute(pool, "release_threshold", threshold)
        return pool

    def reserved(self, pool):
        return self.gpu.mem_pool_get_attribute(pool, "reserved_mem_current")

    def gb_per_s(self, dst, src, size):
        gpu = self.gpu
        stream, start, stop = gpu.stream_create(0), gpu.event_create(0), gpu.event_create(0)
        gpu.event_record(start, stream)
        gpu.memcpy_async(dst, src, size, stream)
        gpu.event_record(stop, stream)
        gpu.event_synchronize(stop)
        return size / gpu.event_elapsed_time(start, stop) / 1e6


@contextmanager
def gives(status, match=None):
    with pytest.raises(CallFailed, match=match) as caught:
        yield
    assert caught.value.status == status


def in_threads(count, body):
    """Run body(index, barrier) in that many new threads at once, and give the results."""
    barrier = threading.Barrier(count, timeout=30)

    def start_together(index):
        barrier.wait()
        return body(index, barrier)

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(start_together, range(count)))

"""Buffers, streams and kernels for one test, released when it ends."""

import ctypes
import struct
from array import array
from contextlib import contextmanager

import pytest

from planrunner.core.errors import CallFailed
from planrunner.core.hip_terms import HostMallocFlag, StreamFlag
from planrunner.core.memory import view
from planrunner.gpu.kernels import HOLD, SIGNATURES

HOLD_DEADLINE_MS = 20_000


@contextmanager
def gives(call, *statuses):
    """Several statuses are given only where versions of HIP differ."""
    with pytest.raises(CallFailed) as caught:
        yield
    assert caught.value.call == call
    assert caught.value.status in statuses


def floats(values):
    return array("f", values).tobytes()


def pack(*arguments):
    """An integer is 64 bits wide, as a pointer or a count is."""
    return [struct.pack("f" if isinstance(value, float) else "Q", value) for value in arguments]


class Rig:
    def __init__(self, gpu, host, image, cleanup):
        self.gpu = gpu
        self._host = host
        self._cleanup = cleanup
        self._holds = []
        # Loaded now, because on CUDA a load waits for every held stream.
        module = self._keep(gpu.module_load_data(image), gpu.module_unload)
        self._kernels = {
            name: gpu.module_get_function(module, name) for name in (*SIGNATURES, HOLD)
        }

    def _keep(self, handle, release):
        self._cleanup.callback(release, handle)
        return handle

    def settle(self):
        for release in self._holds:
            release()
        self.gpu.device_synchronize()

    def pageable(self, size):
        address = self._host.allocate(size)
        self._cleanup.callback(self._host.release, address, size)
        return address

    def pinned(self, size, flags=0):
        return self._keep(self.gpu.host_malloc(size, flags), self.gpu.host_free)

    def device(self, size):
        return self._keep(self.gpu.malloc(size), self.gpu.free)

    def stream(self, flags=StreamFlag.NON_BLOCKING):
        return self._keep(self.gpu.stream_create(flags), self.gpu.stream_destroy)

    def event(self, flags=0):
        return self._keep(self.gpu.event_create(flags), self.gpu.event_destroy)

    def pool(self, threshold=0, max_size=0):
        pool = self._keep(self.gpu.mem_pool_create(0, max_size), self.gpu.mem_pool_destroy)
        self.gpu.mem_pool_set_attribute(pool, "release_threshold", threshold)
        return pool

    def upload(self, data):
        address, source = self.device(len(data)), ctypes.create_string_buffer(data)
        self.gpu.memcpy(address, ctypes.addressof(source), len(data))
        return address

    def download(self, address, size):
        target = ctypes.create_string_buffer(size)
        self.gpu.memcpy(ctypes.addressof(target), address, size)
        return target.raw

    def launch(self, name, *arguments, stream=0, pass_as="params", grid=2, block=64):
        shape = (grid, 1, 1), (block, 1, 1)
        function = self._kernels[name]
        self.gpu.module_launch_kernel(function, *shape, pack(*arguments), stream, 0, pass_as)

    def hold(self, stream, milliseconds=HOLD_DEADLINE_MS):
        """Keep a stream busy, and give the function that lets it go."""
        flag = self.pinned(4, HostMallocFlag.MAPPED | HostMallocFlag.PORTABLE)
        view(flag, 4)[:] = bytes(4)
        pointer = self.gpu.host_get_device_pointer(flag)
        self.launch(HOLD, pointer, milliseconds, stream=stream, grid=1, block=1)

        def release():
            view(flag, 4)[0] = 1

        self._holds.append(release)
        return release

"""The tests' one way to a backend: it opens one, and lends a test buffers, streams and kernels."""

import ctypes
import os
import struct
from array import array
from contextlib import ExitStack, contextmanager

import pytest

from planrunner.core.errors import CallFailed
from planrunner.core.memory import view
from planrunner.gpu.kernels import COPY_BYTES, HOLD, SIGNATURES, builtin_source
from planrunner.gpu.runtimes import open_runtime
from planrunner.gpu.sim import SimGpu, default_gpus
from planrunner.hip.bits import HostMallocFlag, StreamFlag
from tests.support.methods import Methods

CHOSEN = os.environ.get("CONFORMANCE_BACKEND")
HOLD_DEADLINE_MS = 20_000


def open_gpu(backend, host):
    """An object with a method for each call, as the simulator has them."""
    if backend == "sim":
        return SimGpu(host, default_gpus(host.machine))
    return Methods(open_runtime(backend, host))


def builtin_image(gpu):
    return gpu.compile(builtin_source(), "builtin.hip", gpu.describe().gpus[0].arch)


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
    def __init__(self, gpu, host, image):
        self.gpu = gpu
        self.image = image
        self._host = host
        self._cleanup = ExitStack()
        self._cleanup.callback(gpu.set_device, 0)
        self._holds = []
        # Loaded now, because on CUDA a load waits for every held stream.
        module = self._keep(gpu.module_load_data(image), gpu.module_unload)
        self._kernels = {
            name: gpu.module_get_function(module, name) for name in (*SIGNATURES, HOLD, COPY_BYTES)
        }

    def _keep(self, handle, release):
        self._cleanup.callback(release, handle)
        return handle

    def close(self):
        """Let the GPU finish, and give back all that was lent."""
        with self._cleanup:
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
        if CHOSEN == "cuda":  # It returns once the data is staged.
            self.gpu.stream_synchronize(0)
        return address

    def download(self, address, size):
        target = ctypes.create_string_buffer(size)
        self.gpu.memcpy(ctypes.addressof(target), address, size)
        return target.raw

    def launch(self, kernel, *arguments, stream=0, pass_as="params", grid=2, block=64, shared=0):
        """`kernel` is a built-in one's name, or a function. A shape is x alone, or all three."""
        function = self._kernels[kernel] if isinstance(kernel, str) else kernel
        shapes = [(each, 1, 1) if isinstance(each, int) else each for each in (grid, block)]
        self.gpu.module_launch_kernel(function, *shapes, pack(*arguments), stream, shared, pass_as)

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

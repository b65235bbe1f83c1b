import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from planrunner.core.errors import Unsupported
from planrunner.core.memory import view
from planrunner.gpu.kernels import COPY_BYTES, builtin_source
from planrunner.gpu.protocol import CompileFailed
from tests.gpu.conformance.rig import floats, gives, pack

N = 1000  # More than the threads of a launch, and no multiple of them.
ONE = (1, 1, 1)

both_ways = pytest.mark.parametrize("pass_as", ["params", "extra"])

USERS_KERNEL = """
#include <hip/hip_runtime.h>

extern "C" __global__ void mixed(char a, double b, short c, unsigned* out, int d) {
    HIP_DYNAMIC_SHARED(unsigned, shared)
    shared[hipThreadIdx_x] = hipThreadIdx_x + hipBlockIdx_y * hipBlockDim_x;
    __syncthreads();
    out[shared[hipThreadIdx_x]] = a + (int)b + c + d + __shfl(shared[hipThreadIdx_x], 1);
}
"""


@both_ways
def test_the_built_in_kernels_cover_n_values_and_no_more(gpu, rig, pass_as):
    ramp = rig.upload(floats(range(N + 1)))
    filled, added, copied = (rig.upload(floats([-1] * (N + 1))) for _ in range(3))
    rig.launch("fill", filled, 0.5, N, pass_as=pass_as)
    rig.launch("add", ramp, filled, added, N, pass_as=pass_as)
    rig.launch("copy", added, copied, N, pass_as=pass_as)
    assert rig.download(filled, 4 * (N + 1)) == floats([0.5] * N + [-1])
    for result in added, copied:
        assert rig.download(result, 4 * (N + 1)) == floats([i + 0.5 for i in range(N)] + [-1])


def test_copy_bytes_needs_no_alignment(rig):
    source, target = rig.upload(b"abcdefghijk"), rig.upload(b"-" * 11)
    rig.launch(COPY_BYTES, source + 1, target + 2, 7)
    assert rig.download(target, 11) == b"--bcdefgh--"


@both_ways
@pytest.mark.usefixtures("real_compiler")
def test_a_users_hip_kernel_gets_arguments_of_every_width(gpu, rig, pass_as):
    module = gpu.module_load_data(
        gpu.compile(USERS_KERNEL, "mixed.hip", gpu.describe().gpus[0].arch)
    )
    out = rig.device(16)
    values = {"b": 1, "d": 20.0, "h": 300, "Q": out, "i": 4000}
    arguments = [struct.pack(*item) for item in values.items()]
    function = gpu.module_get_function(module, "mixed")
    gpu.module_launch_kernel(function, (1, 2, 1), (2, 1, 1), arguments, 0, 8, pass_as)
    assert struct.unpack("4I", rig.download(out, 16)) == (4322, 4322, 4324, 4324)
    gpu.module_unload(module)


def test_a_compile_error_carries_the_log_where_there_is_a_compiler(gpu, backend):
    source = builtin_source() + "\n#error out of cheese\n"
    refusal, log = (Unsupported, "") if backend == "sim" else (CompileFailed, "out of cheese")
    with pytest.raises(refusal, match=rf"broken\.hip.*{log}"):
        gpu.compile(source, "broken.hip", gpu.describe().gpus[0].arch)


def test_a_module_loads_from_a_file(gpu, image, tmp_path):
    path = tmp_path / "kernels é.co"
    with gives("hipModuleLoad", "hipErrorFileNotFound"):
        gpu.module_load(str(path))
    path.write_bytes(image)
    module = gpu.module_load(str(path))
    assert gpu.module_get_function(module, "copy")
    with gives("hipModuleGetFunction", "hipErrorNotFound"):
        gpu.module_get_function(module, "absent")
    gpu.module_unload(module)


def test_null_and_nonsense_are_not_images(gpu):
    with gives("hipModuleLoadData", "hipErrorInvalidValue"):
        gpu.module_load_data(None)
    with gives("hipModuleLoadData", "hipErrorInvalidImage", "hipErrorInvalidKernelFile"):
        gpu.module_load_data(b"not a code object".ljust(4096, b"\0"))


def test_a_null_module_or_function_is_refused(gpu):
    with gives("hipModuleUnload", "hipErrorInvalidHandle", "hipErrorNotFound"):
        gpu.module_unload(0)
    with gives("hipModuleGetFunction", "hipErrorInvalidHandle", "hipErrorNotFound"):
        gpu.module_get_function(0, "copy")
    with gives("hipModuleLaunchKernel", "hipErrorInvalidHandle", "hipErrorInvalidImage"):
        gpu.module_launch_kernel(0, ONE, ONE, pack(0), 0, 0, "params")


@pytest.mark.parametrize("shape", [{"grid": 0}, {"block": 0}, {"block": 2048}], ids=str)
def test_an_impossible_launch_is_refused(rig, shape):
    with gives("hipModuleLaunchKernel", "hipErrorInvalidValue", "hipErrorInvalidConfiguration"):
        rig.launch("fill", rig.device(4), 1.0, 1, **shape)


@both_ways
def test_threads_on_every_gpu_each_load_launch_and_unload(gpu, rig, pass_as):
    gpus = gpu.describe().gpus
    images = {d.arch: gpu.compile(builtin_source(), "builtin.hip", d.arch) for d in set(gpus)}
    threads = 8 * len(gpus)
    together = threading.Barrier(threads, timeout=60)

    def copy_own_data(thread):
        device, data = thread % len(gpus), floats(range(thread, thread + 64))
        gpu.set_device(device)
        stream, source, target = rig.stream(), rig.upload(data), rig.device(len(data))
        result = rig.pinned(len(data))
        together.wait()
        module = gpu.module_load_data(images[gpus[device].arch])
        function, arguments = gpu.module_get_function(module, "copy"), pack(source, target, 64)
        gpu.module_launch_kernel(function, ONE, (64, 1, 1), arguments, stream, 0, pass_as)
        gpu.memcpy_async(result, target, len(data), stream)
        gpu.stream_synchronize(stream)
        gpu.module_unload(module)
        assert view(result, len(data)) == data
        assert gpu.get_device() == gpu.pointer_get_attributes(target).device == device

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(copy_own_data, range(threads)))

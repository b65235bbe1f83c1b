import math

import pytest

from planrunner.core.errors import Unsupported
from planrunner.core.memory import view
from planrunner.gpu.kernels import builtin_source
from tests.support.simgpu import ONE, ROCM_7, Rig, gives, in_threads


def test_each_kernel_computes_exactly_n_elements(rig, gpu):
    a, b, out = rig.floats([1, 3e38, 3]), rig.floats([10, 3e38, 30]), rig.floats([0] * 6)
    rig.launch("add", a, b, out, 2)
    rig.launch("copy", b, out + 8, 1, pass_as="extra")
    rig.launch("fill", out + 12, 0.5, 2)
    gpu.device_synchronize()
    assert rig.peek(out, 6) == [11, math.inf, 10, 0.5, 0.5, 0]


def test_an_image_in_a_file_loads_into_another_runtime(rig, gpu, tmp_path):
    path = tmp_path / "builtin.co"
    path.write_bytes(Rig().image())
    data = rig.floats([0])
    rig.launch("fill", data, 4.0, 1, module=gpu.module_load(str(path)))
    gpu.device_synchronize()
    assert rig.peek(data, 1) == [4]


def test_other_source_is_unsupported(gpu):
    with pytest.raises(Unsupported, match=r"cannot compile mine\.hip"):
        gpu.compile("__global__ void mine() {}", "mine.hip", "gfx90a")


@pytest.mark.parametrize(
    "image",
    [
        b"\x7fELF\2\1",
        b"__CLANG_OFFLOAD_BUNDLE__",
        b"CCOB\2",
        b"\x50\xed\x55\xba\1",
        b"//\n// Generated\n\n.version 8.0\n",
    ],
)
def test_a_real_code_object_is_unsupported(gpu, image):
    with pytest.raises(Unsupported, match="only the built-in kernels"):
        gpu.module_load_data(image)


def test_a_bad_image_gives_its_own_error(gpu, tmp_path):
    with gives("hipErrorInvalidImage"):
        gpu.module_load_data(b"garbage")
    with gives("hipErrorInvalidValue"):
        gpu.module_load_data(None)
    with gives("hipErrorFileNotFound"):
        gpu.module_load(str(tmp_path / "absent"))
    with gives("hipErrorNoBinaryForGpu"):
        gpu.module_load_data(gpu.compile(builtin_source(), "builtin", "gfx1100"))


def test_functions_go_with_their_module(rig, gpu):
    module = rig.load()
    function = gpu.module_get_function(module, "copy")
    with gives("hipErrorNotFound"):
        gpu.module_get_function(module, "absent")
    gpu.module_unload(module)
    with gives("hipErrorInvalidHandle"):
        gpu.module_launch_kernel(function, ONE, ONE, [bytes(8)] * 3, 0, 0, "params")


@pytest.mark.parametrize(
    ("grid", "block", "shared", "sizes", "on_rocm_6", "on_rocm_7"),
    [
        ((0, 1, 1), ONE, 0, (8, 8, 8), "Configuration", "Value"),
        (ONE, (1025, 1, 1), 0, (8, 8, 8), "Value", "Configuration"),
        (ONE, (64, 64, 1), 0, (8, 8, 8), "Value", "Configuration"),
        (ONE, ONE, 1 << 20, (8, 8, 8), "Value", "Value"),
        (ONE, ONE, 0, (8, 8, 4), "Value", "Value"),
        (ONE, ONE, 0, (8, 8), "Value", "Value"),
        ((1 << 30, 1, 1), (4, 1, 1), 0, (8, 8, 8), "Configuration", "Configuration"),
    ],
)
def test_a_bad_launch_is_refused(grid, block, shared, sizes, on_rocm_6, on_rocm_7):
    arguments = [*map(bytes, sizes)]
    for rig, invalid in (Rig(), on_rocm_6), (Rig(**ROCM_7), on_rocm_7):
        function = rig.gpu.module_get_function(rig.load(), "copy")
        with gives(f"hipErrorInvalid{invalid}"):
            rig.gpu.module_launch_kernel(function, grid, block, arguments, 0, shared, "params")


def test_an_empty_file_is_an_invalid_image_only_from_rocm_7(tmp_path):
    (tmp_path / "empty.co").touch()
    for rig, status in (Rig(), "hipErrorInvalidValue"), (Rig(**ROCM_7), "hipErrorInvalidImage"):
        with gives(status):
            rig.gpu.module_load(str(tmp_path / "empty.co"))


def test_a_function_does_not_run_on_another_gpus_stream(rig, gpu):
    module = rig.load()
    gpu.set_device(1)
    with gives("hipErrorInvalidDevice"):
        rig.launch("fill", gpu.malloc(4), 1.0, 1, module=module)


def freed(rig):
    address = rig.gpu.malloc(8)
    rig.gpu.free(address)
    return address


def on_gpu_1(rig):
    rig.gpu.set_device(1)
    address = rig.gpu.malloc(8)
    rig.gpu.set_device(0)
    return address


def from_a_peers_pool(rig):
    rig.gpu.device_enable_peer_access(1)
    return rig.gpu.malloc_from_pool_async(8, rig.gpu.device_get_default_mem_pool(1), 0)


@pytest.mark.parametrize(
    "target",
    [
        lambda rig: 0,
        lambda rig: rig.gpu.malloc(7),
        lambda rig: rig.host.allocate(8),
        freed,
        on_gpu_1,
        from_a_peers_pool,
    ],
)
def test_an_illegal_access_is_sticky_from_the_next_synchronise_on_its_gpu_alone(rig, gpu, target):
    rig.launch("fill", target(rig), 1.0, 2)
    for call in (gpu.device_synchronize, lambda: gpu.stream_query(0), lambda: gpu.malloc(1)):
        with gives("hipErrorIllegalAddress", "kernel fill on GPU 0: dst"):
            call()
    gpu.set_device(1)
    gpu.device_synchronize()


def test_a_kernel_that_overruns_host_memory_writes_none_of_it(rig, gpu):
    pinned = gpu.host_malloc(8, 0)
    rig.launch("fill", pinned, 1.0, 3)
    with gives("hipErrorIllegalAddress"):
        gpu.device_synchronize()
    assert bytes(view(pinned, 12)) == bytes(12)


def test_a_kernel_reaches_a_peer_once_access_is_enabled(rig, gpu):
    data = on_gpu_1(rig)
    gpu.device_enable_peer_access(1)
    rig.launch("fill", data, 1.0, 2)
    gpu.device_synchronize()
    assert rig.peek(data, 2) == [1, 1]


def test_many_threads_load_launch_and_free_at_once(rig, gpu):
    def work(index, barrier):
        gpu.set_device(index % 8)
        module, stream = rig.load(), gpu.stream_create(0)
        source, target = rig.floats([index] * 4), gpu.malloc(16)
        rig.launch("copy", source, target, 4, stream=stream, module=module)
        gpu.stream_synchronize(stream)
        gpu.module_unload(module)
        gpu.free(source)
        return rig.peek(target, 4)

    assert in_threads(64, work) == [[index] * 4 for index in range(64)]

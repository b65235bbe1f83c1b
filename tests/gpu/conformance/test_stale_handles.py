"""A real runtime may read freed memory for a stale handle, so only the models are tested."""

import pytest

from tests.gpu.conformance.rig import gives


@pytest.fixture(autouse=True)
def _only_models(backend):
    if backend in ("hip", "cuda"):
        pytest.skip("a stale handle may crash a real runtime")


def test_a_destroyed_stream_or_event_is_an_invalid_handle(gpu):
    stream, event = gpu.stream_create(0), gpu.event_create(0)
    gpu.stream_destroy(stream)
    gpu.event_destroy(event)
    with gives("hipStreamQuery", "hipErrorInvalidHandle"):
        gpu.stream_query(stream)
    with gives("hipEventQuery", "hipErrorInvalidHandle"):
        gpu.event_query(event)


def test_a_destroyed_pool_is_an_invalid_value(gpu):
    pool = gpu.mem_pool_create(0, 0)
    gpu.mem_pool_destroy(pool)
    with gives("hipMemPoolTrimTo", "hipErrorInvalidValue"):
        gpu.mem_pool_trim_to(pool, 0)


def test_an_unloaded_module_is_not_found_and_its_function_is_an_invalid_handle(gpu, image):
    module = gpu.module_load_data(image)
    function = gpu.module_get_function(module, "copy")
    gpu.module_unload(module)
    with gives("hipModuleUnload", "hipErrorNotFound"):
        gpu.module_unload(module)
    with gives("hipModuleLaunchKernel", "hipErrorInvalidHandle"):
        gpu.module_launch_kernel(function, (1, 1, 1), (1, 1, 1), [bytes(8)] * 3, 0, 0, "params")

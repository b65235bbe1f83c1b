"""One suite for every GPU backend.

By default it runs on the simulator, and on hip-python over the stand-in. On real hardware:

    CONFORMANCE_BACKEND=hip pytest tests/gpu/conformance      (or cuda)
"""

import os
from contextlib import ExitStack

import pytest

from planrunner.gpu.kernels import builtin_source
from planrunner.gpu.protocol import NoRuntime
from planrunner.gpu.runtimes import open_runtime
from planrunner.host.native import open_host
from tests.gpu.conformance.rig import Rig
from tests.support.standin import build_standin

CHOSEN = os.environ.get("CONFORMANCE_BACKEND")


@pytest.fixture(scope="session", params=[CHOSEN] if CHOSEN else ["sim", "standin"])
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def host():
    return open_host()


@pytest.fixture(scope="session")
def gpu(backend, host):
    if backend == "sim":
        from planrunner.gpu.sim import SimGpu, default_gpus

        return SimGpu(host, default_gpus(host.machine))
    if backend == "standin":
        return open_standin(host)
    if backend not in ("hip", "cuda"):
        pytest.exit(f"CONFORMANCE_BACKEND is {backend!r}; choose hip, cuda, sim or standin", 4)
    try:
        return open_runtime(backend, host)
    except NoRuntime as reason:
        pytest.exit(f"cannot test the {backend} backend: {reason}", 1)


def open_standin(host):
    """hip-python keeps the libraries that it first loads, so the environment can be put back."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROCM_PATH", str(build_standin()))
        for prefix in ("ROCR", "HIP", "CUDA"):
            patch.delenv(f"{prefix}_VISIBLE_DEVICES", raising=False)
        gpu = open_runtime("hip", host)
        gpu.compile("", "empty.hip", "gfx90a")
    return gpu


@pytest.fixture(scope="session")
def image(gpu):
    return gpu.compile(builtin_source(), "builtin.hip", gpu.describe().gpus[0].arch)


@pytest.fixture
def rig(gpu, host, image):
    with ExitStack() as cleanup:
        cleanup.callback(gpu.set_device, 0)
        rig = Rig(gpu, host, image, cleanup)
        yield rig
        rig.settle()


@pytest.fixture
def two_gpus(gpu):
    if gpu.get_device_count() < 2:
        pytest.skip("needs a second GPU")


@pytest.fixture
def real_compiler(backend):
    if backend not in ("hip", "cuda"):
        pytest.skip("runs only the built-in kernels")

"""One suite for every GPU backend.

By default the calls are tested on the simulator, and whole plans on the emulator too. A process
gets the emulator only as it starts, so ../test_conformance_suite.py starts one for the calls.
On real hardware:

    CONFORMANCE_BACKEND=hip pytest tests/gpu/conformance      (or cuda)
"""

from contextlib import closing

import pytest

from planrunner.gpu.protocol import NoRuntime
from planrunner.host.native import open_host
from tests.gpu.conformance.rig import CHOSEN, Rig, builtin_image, open_gpu


@pytest.fixture(scope="session", params=[CHOSEN or "sim"])
def backend(request):
    if request.param not in ("hip", "cuda", "sim"):
        pytest.exit(f"CONFORMANCE_BACKEND is {request.param!r}; choose hip, cuda or sim", 4)
    return request.param


@pytest.fixture(scope="session")
def host():
    return open_host()


@pytest.fixture(scope="session")
def gpu(backend, host):
    try:
        return open_gpu(backend, host)
    except NoRuntime as reason:
        pytest.exit(f"cannot test the {backend} backend: {reason}", 1)


@pytest.fixture(scope="session")
def image(gpu):
    return builtin_image(gpu)


@pytest.fixture
def rig(gpu, host, image):
    with closing(Rig(gpu, host, image)) as rig:
        yield rig


@pytest.fixture
def two_gpus(gpu):
    if gpu.get_device_count() < 2:
        pytest.skip("needs a second GPU")


@pytest.fixture
def real_compiler(backend):
    if backend == "sim":
        pytest.skip("runs only the built-in kernels")


@pytest.fixture
def rocm_defect(request, backend, gpu):
    """Expects the rest of the test to fail on the version of HIP that was seen to fail it.

    Other versions may do either.
    """

    def expect(reason, seen_on):
        if backend == "hip":
            was_seen = gpu.describe().runtime_version[:2] == seen_on
            request.applymarker(pytest.mark.xfail(reason=reason, strict=was_seen))

    return expect

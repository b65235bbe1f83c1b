import pytest

from tests.support.simgpu import Rig


@pytest.fixture
def rig():
    return Rig()


@pytest.fixture
def gpu(rig):
    return rig.gpu

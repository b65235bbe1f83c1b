"""Opening the host on any system."""

import sys

import pytest

from planrunner.host import features
from planrunner.host.native import open_host
from planrunner.host.portable import PortableHost
from tests.host.features_in_use import refusals
from tests.host.helpers import allocated


def test_an_unknown_system_gets_plain_memory_and_a_reason_for_the_rest(monkeypatch):
    monkeypatch.setattr(sys, "platform", "sunos5")
    host = open_host()
    assert isinstance(host, PortableHost)
    assert host.machine.memory_nodes == host.machine.cpu_nodes == (0,)
    assert refusals(host) == host.machine.blocked
    assert set(host.machine.blocked) == set(features.ALL)
    with allocated(host, 3) as pages:
        data = pages.fill(b"ab").read()
        host.populate(pages.address, pages.size)
        assert pages.read() == data == b"ab" * (pages.size // 2)


@pytest.mark.parametrize(
    ("name", "value", "is_recorded"),
    [
        ("ROCR_VISIBLE_DEVICES", "GPU-4b2c1a9f,1", True),
        ("HIP_VISIBLE_DEVICES", "", True),
        ("CUDA_VISIBLE_DEVICES", "0,1", True),
        ("HSA_OVERRIDE_GFX_VERSION", "9.4.2", True),
        ("ROCM_PATH", "/opt/rocm", True),
        ("AMD_LOG_MASK", "0x7F", True),
        ("GPU_MAX_HW_QUEUES", "8", True),
        ("GPU_CLOUD_ACCOUNT", "hunter2", False),
        ("AMD_API_KEY", "1234", False),
        ("ROCM_REPO_PASSWORD", "hunter2", False),
        ("HIP_CI_token", "hunter2", False),
        ("CUDA_MIRROR", "https://me:hunter2@example.org", False),
        ("HIPCHAT_ROOM", "1", False),
        ("EDITOR", "vi", False),
    ],
)
def test_only_harmless_runtime_variables_are_recorded(monkeypatch, name, value, is_recorded):
    monkeypatch.setenv(name, value)
    assert open_host().machine.env.get(name) == (value if is_recorded else None)

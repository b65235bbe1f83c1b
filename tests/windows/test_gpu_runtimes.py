"""What is said of GPU runtimes on Windows."""

import sys
from types import SimpleNamespace

import pytest

from planrunner.gpu import drivers, runtimes


@pytest.fixture
def system32(tmp_path, monkeypatch):
    monkeypatch.setattr(drivers, "sys", SimpleNamespace(platform="win32"))
    (tmp_path / "System32").mkdir()
    return tmp_path / "System32"


@pytest.mark.parametrize(
    ("name", "library", "vendor"),
    [("hip", "amdhip64_6.dll", "AMD"), ("cuda", "nvcuda.dll", "NVIDIA")],
)
def test_a_driver_is_known_by_its_library(system32, name, library, vendor):
    environ = {"SYSTEMROOT": str(system32.parent)}
    assert drivers.compute_driver(name, environ) is None
    assert f"install {vendor}'s driver" in drivers.why_no_device(name, environ)
    (system32 / library).touch()
    assert library in drivers.compute_driver(name, environ)
    assert "check that the driver is loaded" in drivers.why_no_device(name, environ)


def test_hip_python_is_used_where_it_can_be_imported(monkeypatch):
    gpu = SimpleNamespace(get_device_count=lambda: 1)
    modules = {
        "rocm.bindings": SimpleNamespace(hip=SimpleNamespace(has_symbol=lambda name: True)),
        "rocm.version": SimpleNamespace(ROCM_VERSION_TUPLE=(10, 0, 0)),
        "planrunner.gpu.amd.runtime": SimpleNamespace(HipGpu=lambda host: gpu),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(runtimes, "_importable", modules.__contains__)
    monkeypatch.setattr(runtimes, "sys", SimpleNamespace(platform="win32"))
    assert runtimes.open_runtime("hip", host=None) is gpu

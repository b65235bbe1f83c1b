"""What is said of GPU runtimes on Windows."""

from types import SimpleNamespace

import pytest

from planrunner.gpu import drivers
from planrunner.gpu.amd import installation
from planrunner.gpu.protocol import NoRuntime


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


@pytest.mark.parametrize(
    ("name", "files", "chosen"),
    [
        ("amdhip64", "System32/amdhip64.dll sdk/bin/amdhip64_6.dll", 1),
        ("amdhip64", "System32/amdhip64_6.dll sdk/bin/amdhip64_6.dll", 0),
        ("amdhip64", "System32/amdhip64_7.dll System32/amdhip64_10.dll", 1),
        ("hiprtc", "sdk/bin/hiprtc0602.dll sdk/bin/hiprtc-builtins0604.dll", 0),
        ("amd_comgr", "System32/amd_comgr_3.dll sdk/bin/amd_comgr_2.dll", 1),
    ],
)
def test_which_of_amds_libraries_is_chosen(tmp_path, monkeypatch, name, files, chosen):
    monkeypatch.setattr(installation, "sys", SimpleNamespace(platform="win32"))
    paths = [tmp_path / file for file in files.split()]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    environ = {"SYSTEMROOT": str(tmp_path), "HIP_PATH": str(tmp_path / "sdk")}
    assert installation.find_library(name, environ) == paths[chosen]


def test_rocm_path_outranks_the_driver_and_must_have_a_runtime(system32, monkeypatch):
    monkeypatch.setattr(installation, "sys", SimpleNamespace(platform="win32"))
    (system32 / "amdhip64_7.dll").touch()
    build = system32.with_name("build")
    (build / "bin").mkdir(parents=True)
    environ = {"SYSTEMROOT": str(system32.parent), "ROCM_PATH": str(build)}
    with pytest.raises(NoRuntime, match=r"has no bin\\amdhip64_N.dll"):
        installation.find_runtime(environ)
    (build / "bin/amdhip64_6.dll").touch()
    assert installation.find_runtime(environ) == build / "bin/amdhip64_6.dll"

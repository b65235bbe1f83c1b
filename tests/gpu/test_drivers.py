"""Evidence of a compute driver, read from a made-up /dev and /sys."""

import errno
import sys

import pytest

from planrunner.gpu import drivers
from planrunner.gpu.drivers import (
    amdgpu_version,
    compute_driver,
    nvidia_driver_version,
    why_no_device,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's device files")

TOPOLOGY = "sys/class/kfd/kfd/topology/nodes"
AMD_CPU = {"dev/kfd": "", f"{TOPOLOGY}/0/properties": "simd_count 0\ndrm_render_minor 0\n"}
AMD_GPU = {f"{TOPOLOGY}/1/properties": "simd_count 416\ndrm_render_minor 129\n"}
MACHINES = {
    "hip": AMD_CPU | AMD_GPU | {"dev/dri/renderD129": ""},
    "cuda": {"dev/nvidiactl": "", "dev/nvidia3": ""},
}
GPU_FILES = {"hip": "dev/dri/renderD129", "cuda": "dev/nvidia3"}

each_vendor = pytest.mark.parametrize("name", MACHINES)


@pytest.fixture
def machine(tmp_path):
    def with_files(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path

    return with_files


def refuse(monkeypatch, path, error):
    """Root may open any file, and a test cannot make a device cgroup."""
    monkeypatch.setattr(drivers, "_access", lambda file: error if file == path else 0)


@each_vendor
def test_a_driver_with_a_gpu_is_evidence_for_its_vendor_alone(machine, name):
    root = machine(MACHINES[name])
    assert f"compute driver is present ({root / GPU_FILES[name]})" in compute_driver(name, {}, root)
    assert compute_driver("cuda" if name == "hip" else "hip", {}, root) is None


@each_vendor
def test_a_display_controller_or_a_driver_with_no_gpu_is_no_evidence(machine, name):
    root = machine(AMD_CPU | {"dev/dri/card0": "", "dev/dri/renderD128": "", "dev/nvidiactl": ""})
    assert compute_driver(name, {}, root) is None


def test_a_container_that_sees_the_hosts_sysfs_but_was_given_no_gpu_has_no_evidence(machine):
    assert compute_driver("hip", {}, machine(AMD_CPU | AMD_GPU)) is None


@pytest.mark.parametrize(
    ("name", "variable", "value"),
    [
        ("hip", "ROCR_VISIBLE_DEVICES", ""),
        ("hip", "HIP_VISIBLE_DEVICES", "-1"),
        ("hip", "HIP_VISIBLE_DEVICES", ""),
        ("hip", "CUDA_VISIBLE_DEVICES", ""),
        ("hip", "CUDA_VISIBLE_DEVICES", "NoDevFiles"),
        ("cuda", "CUDA_VISIBLE_DEVICES", ""),
    ],
)
def test_a_scheduler_that_gave_no_gpu_leaves_no_evidence(machine, name, variable, value):
    root = machine(MACHINES[name])
    assert compute_driver(name, {variable: value}, root) is None
    assert f"hidden by {variable}={value!r}" in why_no_device(name, {variable: value}, root)


@each_vendor
@pytest.mark.parametrize("value", ["7", "GPU-0123456789abcdef"])
def test_being_given_a_gpu_that_is_missing_is_still_evidence(machine, name, value):
    root, environ = machine(MACHINES[name]), {"CUDA_VISIBLE_DEVICES": value}
    assert compute_driver(name, environ, root)
    assert "may name a GPU that is not there" in why_no_device(name, environ, root)


@each_vendor
def test_a_gpu_kept_back_by_a_cgroup_is_no_evidence(machine, monkeypatch, name):
    root = machine(MACHINES[name])
    refuse(monkeypatch, root / GPU_FILES[name], errno.EPERM)
    assert compute_driver(name, {}, root) is None
    assert "ask the scheduler" in why_no_device(name, {}, root)


@pytest.mark.parametrize("file", ["dev/kfd", "dev/dri/renderD129"])
def test_a_missing_permission_is_evidence_and_has_a_remedy(machine, monkeypatch, file):
    root = machine(MACHINES["hip"])
    refuse(monkeypatch, root / file, errno.EACCES)
    assert compute_driver("hip", {}, root)
    assert f"may not open {root / file}; join its group" in why_no_device("hip", {}, root)


def test_without_the_drivers_file_the_remedy_is_to_load_it(tmp_path):
    assert "dev/kfd does not exist; load AMD's kernel driver" in why_no_device("hip", {}, tmp_path)


def test_nvidias_release_is_read_from_the_drivers_banner(machine, tmp_path):
    assert nvidia_driver_version(tmp_path) == ()
    banner = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.178.04  Release Build\n"
    root = machine({"proc/driver/nvidia/version": banner + "GCC version:  gcc version 13.3.0 \n"})
    assert nvidia_driver_version(root) == (580, 178, 4)


def test_amdgpus_version_is_unknown_unless_the_module_states_it(machine, tmp_path):
    assert amdgpu_version(tmp_path) == ()
    assert amdgpu_version(machine({"sys/module/amdgpu/version": "6.10.5\n"})) == (6, 10, 5)

"""`compare` between two real releases of ROCm, each over the emulator."""

from hashlib import sha256

from tests.reports.printing import squeezed
from tests.support.cli import PLANS, planrunner
from tests.support.needs import need
from tests.support.rocm import OLDER_ROCM, ROCM, emulated


def hip_library(rocm):
    path = (rocm / "lib/libamdhip64.so").resolve()
    return f"{path} (sha256 {sha256(path.read_bytes()).hexdigest()[:12]})"


def test_an_update_of_rocm_is_named_by_its_release_and_its_libraries(tmp_path):
    sides = {"old": emulated(ROCM_PATH=OLDER_ROCM), "new": emulated(ROCM_PATH=ROCM)}
    need((OLDER_ROCM / "lib/libamdhip64.so").exists(), "ROCm 6.1")
    for out, env in sides.items():
        flags = ["--backend=emulated", "-k", "registered", f"--out={out}"]
        done = planrunner("run", PLANS / "numa.yaml", *flags, cwd=tmp_path, env=env)
        assert done.returncode == 0, done.stdout
        assert hip_library(env["ROCM_PATH"]) in done.stdout

    done = planrunner("compare", "old", "new", cwd=tmp_path)
    lines = squeezed(done.stdout)
    assert done.returncode == 0 and "(real runtime, emulated GPUs): 0 passes lost" in done.stdout
    assert "ROCm 6.1.0 -> 6.3.3" in lines
    assert f"libamdhip64 {hip_library(OLDER_ROCM)} -> {hip_library(ROCM)}" in lines
    page = (tmp_path / "new/compare.html").read_text(encoding="utf-8")
    assert f"<mark>{hip_library(ROCM)}</mark>" in page

"""Which build of ROCm a run loads, and what it says of it."""

import hashlib
import json
from pathlib import Path

import pytest

from planrunner.gpu.amd.installation import find_library, rocm_version
from tests.support import cli
from tests.support.rocm import ROCM, emulated, faulty_runtime

PLAN = "tests: [{name: t, steps: [{hip.malloc: 256, expect_status: success}]}]"


def run(folder, **variables):
    return cli.run_text(PLAN, "--backend", "emulated", cwd=folder, env=emulated(**variables))


def touch(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_the_loaded_libraries_are_recorded_with_their_hashes(tmp_path):
    done = cli.planrunner(
        "topology", "--json", "--backend", "emulated", cwd=tmp_path, env=emulated()
    )
    libraries = json.loads(done.stdout)["libraries"]

    names = ["libamdhip64.so", "libhsa-runtime64.so", "libhiprtc.so", "libamd_comgr.so"]
    assert [each["path"] for each in libraries] == [
        str((ROCM / "lib" / n).resolve()) for n in names
    ]
    for library in libraries:
        assert library["sha256"] == hashlib.sha256(Path(library["path"]).read_bytes()).hexdigest()


@pytest.mark.parametrize("variable", ["LD_LIBRARY_PATH", "LD_PRELOAD"])
def test_a_broken_build_that_the_loader_would_take_is_the_one_tested(tmp_path, variable):
    build = faulty_runtime() / "libamdhip64.so"
    where = {variable: build if variable == "LD_PRELOAD" else build.parent}
    results = run(tmp_path, HIP_FAULT="hipMalloc:2", **where)

    assert results.exit_code == 1
    assert "hipErrorOutOfMemory" in results["t"]["message"]
    assert results.header["machine"]["libraries"][0]["path"] == str(build)
    assert results.header["machine"]["rocm_version"] is None


@pytest.mark.parametrize("name", ["libamdhip64.so.6", "libhsa-runtime64.so.1"])
def test_a_build_that_will_not_load_is_not_passed_over(tmp_path, name):
    torn = touch(tmp_path / "build" / name, "torn")
    results = run(tmp_path, LD_LIBRARY_PATH=torn.parent)
    assert (results.exit_code, f"did not load ({torn}" in results.done.stdout) == (3, True)


@pytest.mark.parametrize("backend", ["hip", "emulated"])
def test_a_mistyped_rocm_path_is_an_error_though_another_rocm_would_load(tmp_path, backend):
    env = emulated(ROCM_PATH="/opt/rcom", LD_LIBRARY_PATH=faulty_runtime())
    results = cli.run_text(PLAN, "--backend", backend, cwd=tmp_path, env=env)
    assert results.exit_code == 3
    assert "ROCM_PATH is '/opt/rcom', which has no lib/libamdhip64.so" in results.done.stdout


@pytest.mark.parametrize("folder", ["lib", "lib64", "lib/x86_64-linux-gnu"])
def test_a_distributions_layout_is_found_without_its_development_links(tmp_path, folder):
    library = touch(tmp_path / folder / "libhiprtc.so.6")
    touch(tmp_path / folder / "libhiprtc-builtins.so")
    assert find_library("hiprtc", {"ROCM_HOME": str(tmp_path)}) == library


@pytest.mark.parametrize(
    ("file", "text", "release"),
    [
        (".info/version", "6.3.4-76\n", (6, 3, 4)),
        ("conda-meta/hip-runtime-amd-6.3.3-hecca717_2.json", "{}", (6, 3, 3)),
        ("conda-meta/hip-runtime-amd-extras-9.9.9-0.json", "{}", None),
        (".info/version", "unknown", None),
    ],
)
def test_the_release_is_the_installations_own_word(tmp_path, file, text, release):
    touch(tmp_path / file, text)
    assert rocm_version(touch(tmp_path / "lib/libamdhip64.so.6.3.42134")) == release

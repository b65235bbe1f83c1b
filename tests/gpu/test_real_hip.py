"""AMD's own libraries, on a machine with no GPU."""

import re
from pathlib import Path

import pytest

from tests.gpu.child import printed_by
from tests.support.needs import CACHE, need

COMPILE = """
from planrunner.gpu.amd.compiler import compile_source
from planrunner.gpu.kernels import builtin_source
"""


def over_rocm(code):
    rocm = CACHE / "rocm"
    need((rocm / "lib/libamdhip64.so").exists(), "conda-forge's hip-runtime-amd")
    # The variable hides the GPUs of a machine that has some.
    hidden = {"ROCR_VISIBLE_DEVICES": ""} if Path("/dev/kfd").exists() else {}
    return printed_by(code, ROCM_PATH=rocm, **hidden)


def test_with_no_gpu_the_runtime_does_not_open_and_says_what_to_do():
    printed = over_rocm("attempt(open_runtime, 'hip', host)")
    assert re.match(
        r"NoRuntime: HIP found no GPU: .*(load AMD's kernel driver|unset that)", printed
    )


@pytest.mark.parametrize(
    ("arch", "elf_machine"), [("gfx90a:sramecc+:xnack-", 0x3F), ("gfx942", 0x4C)]
)
def test_the_built_in_kernels_compile(arch, elf_machine, tmp_path):
    path = tmp_path / "image"
    compiled = f"compile_source(builtin_source(), 'builtin.hip', {arch!r})"
    over_rocm(f"{COMPILE}open({str(path)!r}, 'wb').write({compiled})")
    image = path.read_bytes()
    assert (image[:4], image[48]) == (b"\x7fELF", elf_machine)
    for kernel in b"copy", b"add", b"fill", b"hold":
        assert kernel + b".kd\0" in image


def test_the_source_that_conformance_takes_for_a_users_compiles():
    code = """
from tests.gpu.conformance.test_modules import USERS_KERNEL
print(b"mixed.kd" in compile_source(USERS_KERNEL, "mixed.hip", "gfx942"))
"""
    assert over_rocm(COMPILE + code) == "True"


def test_a_compile_error_carries_the_log():
    source = "__global__ void k() {\n  oops = 1;\n}"
    printed = over_rocm(f"{COMPILE}attempt(compile_source, {source!r}, 'mine.hip', 'gfx90a')")
    assert printed.startswith("CompileFailed")
    assert "mine.hip:2:3: error: use of undeclared identifier 'oops'" in printed


def test_integer_types_that_hiprtc_lacks_are_declared_and_lines_keep_their_numbers():
    """hiprtc 7 lacks uint32_t too. This one has that, and lacks the others."""
    source = """
typedef unsigned char uint16_t;
static_assert(sizeof(uint16_t) == 1 && sizeof(uint32_t) == 4 && sizeof(intptr_t) == 8, "");
static_assert((int8_t)-1 < 0 && (uint8_t)-1 == 255 && sizeof(int16_t) == 2, "");
"""
    code = f"{COMPILE}attempt(lambda: compile_source({source!r}, 'k.hip', 'gfx90a')[1:4])\n"
    code += f"attempt(compile_source, {source + 'uint8_t x = oops;'!r}, 'k.hip', 'gfx90a')"
    compiled, refused = over_rocm(code).splitlines()[:2]
    assert compiled == "b'ELF'"
    assert "k.hip:5:13: error: use of undeclared identifier 'oops'" in refused


def test_an_unknown_architecture_is_an_error_and_not_a_segfault():
    printed = over_rocm(f"{COMPILE}attempt(compile_source, '', 'empty.hip', 'gfx9999')")
    assert printed.startswith("CompileFailed: this hiprtc does not know the architecture 'gfx9999'")

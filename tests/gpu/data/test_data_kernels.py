"""The real kernels that fill and check: on the emulator, or on CONFORMANCE_BACKEND's GPUs."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import pytest

from planrunner.gpu import contents
from planrunner.gpu.contents import PAGE_WORDS
from tests.support import cli
from tests.support.needs import need, need_program
from tests.support.rocm import OLDER_ROCM, emulated

HERE = Path(__file__).parent
BACKEND = os.environ.get("CONFORMANCE_BACKEND", "emulated")


def test_they_agree_with_the_cpu_and_disturb_nothing(tmp_path):
    plans = [HERE / "agreement.yaml", HERE / "manners.yaml", "--plugin", HERE / "agreement.py"]
    env = emulated() if BACKEND == "emulated" else {}
    results = cli.run(*plans, "--backend", BACKEND, cwd=tmp_path, env=env, timeout=600)
    assert results.exit_code == 0, results.done.stdout
    assert len(results.having("skipped")) == (BACKEND == "emulated"), results.done.stdout
    alias = results["a-real-alias-is-named"]["message"]
    own, other = re.search(
        r"offset ([\d,]+) is the one that belongs at \w+ ([\d,]+)", alias
    ).groups()
    assert abs(int(own.replace(",", "")) - int(other.replace(",", ""))) == 2 << 20


def test_where_the_compiler_ends_its_process_copies_do_the_work(tmp_path):
    need((OLDER_ROCM / "lib/libamdhip64.so").exists(), "ROCm 6.1")
    flags = ["--backend", "emulated", "--where", "gpu == 0", "-k", "each-gpu", "-k", "bandwidth"]
    env = emulated(ROCM_PATH=OLDER_ROCM)
    results = cli.run(cli.PLANS / "memory-test.yaml", *flags, cwd=tmp_path, env=env)
    assert results.counts == {"passed": 1, "skipped": 1}, results.done.stdout
    assert "through copies, since" in results["each-gpu[gpu=0]"]["output"]
    assert "did not compile: clang" in results["memory-bandwidth[gpu=0]"]["message"]


@pytest.fixture(scope="module")
def word_in_c(tmp_path_factory):
    need_program("cc")
    library = tmp_path_factory.mktemp("c") / "contents.so"
    source = Path(contents.__file__).with_suffix(".h").read_text() + (
        "pr_u64 word(const pr_contents *c, pr_u64 index) { return pr_word(*c, index); }"
    )
    flags = ["-std=c99", "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-xc", "-"]
    subprocess.run(["cc", *flags, "-o", library], input=source, text=True, check=True)
    word = ctypes.CDLL(str(library)).word
    word.restype = ctypes.c_uint64
    return lambda wanted, index: word((ctypes.c_uint64 * 6)(*wanted), ctypes.c_uint64(index))


@pytest.mark.parametrize(
    "wanted",
    [
        *(contents.pattern(name, 61, flip) for name in contents.PATTERNS for flip in (False, True)),
        contents.ramp(-(1 << 62), 1_000_003, "int64"),
        contents.ramp(0.1, 1 / 3, "float32"),
        contents.ramp(-1e-3, 1e-7, "float16"),
        contents.ramp(0.1, 1 / 3, "float64"),
    ],
)
def test_c_gives_the_same_words_far_into_a_buffer(word_in_c, wanted):
    for first in (0, 8_000, PAGE_WORDS - 5, (1 << 29) - 5, (1 << 36) - 5):
        words = memoryview(bytearray(80))
        wanted.write(8 * first, words)
        assert list(words.cast("Q")) == [word_in_c(wanted, first + i) for i in range(10)], first

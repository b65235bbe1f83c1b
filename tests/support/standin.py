"""Builds a small C stand-in for libamdhip64 and libhiprtc, for the real hip-python to load.

It shows two GPUs, at PCI 0000:41:00.0 and 0000:81:00.0, whose memory is the host's. It runs the
built-in kernels and no others, and its compiler refuses only a source with `#error` in it.
Besides ROCR_, HIP_ and CUDA_VISIBLE_DEVICES, it obeys these variables:

STANDIN_FAULT=CALL:WHAT     CALL will `segfault`, `abort`, `hang`, or return the status numbered
                            WHAT. Every discovery calls hipGetDeviceCount.
STANDIN_SAY=TEXT            Before that fault, print "TEXT (stdout)" and "TEXT (stderr)".
STANDIN_RENDEZVOUS=CALL:N   CALL waits until N threads are inside it. After five seconds without
                            them, it gives hipErrorLaunchTimeOut.
"""

import hashlib
import platform
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.needs import CACHE, need_program

SOURCES = Path(__file__).with_name("standin_src")
PCI_ADDRESSES = ("0000:41:00.0", "0000:81:00.0")


def build_standin(without=()):
    """A folder to give as ROCM_PATH. It lacks the calls in `without`, as an old runtime would."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("hip-python has wheels for Linux on x86-64 only")
    sources = b"".join(path.read_bytes() for path in sorted(SOURCES.iterdir()))
    folder = CACHE / f"standin-{hashlib.sha256(sources + repr(without).encode()).hexdigest()[:16]}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            built = Path(scratch, "rocm")
            _compile(built / "lib", without)
            with suppress(OSError):  # Another process finished the same build first.
                built.rename(folder)
    return folder


def _compile(lib, without):
    lib.mkdir(parents=True)
    command = [need_program("cc"), "-O1", "-Wall", "-shared", "-fPIC", "-pthread"]
    command += [f"-D{call}=absent_{call}" for call in without]
    runtime = [path for path in SOURCES.glob("*.c") if path.name != "hiprtc.c"]
    compiler = [SOURCES / "hiprtc.c", SOURCES / "switches.c"]
    for name, sources in {"libamdhip64.so": runtime, "libhiprtc.so": compiler}.items():
        subprocess.run([*command, *sources, "-o", lib / name], check=True)

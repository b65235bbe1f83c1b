"""How soon the stress plan catches a race of a microsecond, natively and interpreted.

python -m tests.benchmarks.race emulated|cuda [--seconds N] [--tries N]
"""

import argparse
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from tests.support import cli
from tests.support.needs import ROOT
from tests.support.rocm import faulty, faulty_runtime

RACE = ROOT / "tests/codegen/racy_runtime.c"
IN_FRONT_OF_CUDA = """
import ctypes
from planrunner.gpu.nvidia.runtime import CudaGpu

racy, entry_point = ctypes.CDLL("./racy.so"), CudaGpu.entry_point

def planted(gpu, call):
    if call.name != "hipEventCreate":
        return entry_point(gpu, call)
    ctypes.c_void_p.in_dll(racy, "real_create").value = entry_point(gpu, call)
    return ctypes.cast(racy.hipEventCreate, ctypes.c_void_p).value

CudaGpu.entry_point = planted
"""


def plant(backend, folder):
    """The flags and the environment of a run whose runtime has the race."""
    if backend == "emulated":
        return ["--backend", "hip"], faulty() | {"LD_LIBRARY_PATH": faulty_runtime(RACE)}
    command = ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", RACE, "-o", folder / "racy.so"]
    subprocess.run(command, check=True)
    (folder / "plant.py").write_text(IN_FRONT_OF_CUDA)
    return ["--backend", "cuda", "--plugin", "plant.py"], {}


def describe(cases):
    caught = [case for case in cases if "hipErrorIllegalState" in case.get("message", "")]
    assert all(case in caught or case["status"] == "passed" for case in cases), cases
    if not caught:
        return f"caught in none of {len(cases)}"
    seconds = statistics.median(case["duration_s"] for case in caught)
    numbers = (re.search(r"pass_number is (\d+)", case["message"])[1] for case in caught)
    passes = statistics.median(int(number) + 1 for number in numbers)
    return (
        f"caught in {len(caught)} of {len(cases)}; medians {seconds:.3f} s and pass {passes:,.0f}"
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("backend", choices=["emulated", "cuda"])
    parser.add_argument("--seconds", default="10")
    parser.add_argument("--tries", default="5")
    options = parser.parse_args()
    plan = (cli.PLANS / "stress.yaml").read_text()
    with tempfile.TemporaryDirectory() as scratch:
        flags, env = plant(options.backend, Path(scratch))
        flags += ["--set", f"duration={options.seconds}s", "--repeat", options.tries]
        for native in ("true", "false"):
            text = plan.replace("native: true", f"native: {native}")
            chosen = ["--set", "threads=[2, 16]", "-k", "events[gpu=0"]
            cases = cli.run_text(text, *flags, *chosen, cwd=Path(scratch), env=env).cases
            for threads in (2, 16):
                those = [case for case in cases if case["params"]["threads"] == threads]
                print(f"native: {native}, {threads} threads: {describe(those)}", flush=True)


if __name__ == "__main__":
    main()

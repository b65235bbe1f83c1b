"""On a real NVIDIA GPU: planrunner against the same work with no runner around it.

python -m tests.benchmarks.gpu
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks.timing import alternate, timed
from tests.support import cli

HERE = Path(__file__).parent
ROUNDS = 5
PINNED_PLAN = """
    tests:
      - name: pinned
        matrix: {case: $range(1000)}
        steps:
          - numa.set_policy: {mode: bind, nodes: "$machine.memory_nodes[0]"}
          - hip.host_malloc: {size: 4MiB, flags: [numa_user]}
            as: buffer
          - buffer.fill: {buffer: $buffer, byte: $(case % 256)}
          - numa.expect: {buffer: $buffer, nodes: "$machine.memory_nodes[0]"}
          - hip.host_free: $buffer
"""
PINNED_LOOP = """
import ctypes
from cuda.bindings import driver
from planrunner.host.native import open_host
from planrunner.host.protocol import Mode, Policy

host, size = open_host(), 4 << 20
node = host.machine.memory_nodes[0]
driver.cuInit(0)
driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
for case in range(1000):
    host.set_policy(Policy(Mode.BIND, (node,)))
    status, address = driver.cuMemHostAlloc(size, 0)
    assert not status
    ctypes.memset(address, case % 256, size)
    assert set(host.page_nodes(address, size)) == {node}
    driver.cuMemFreeHost(address)
"""


def pinned_cases(folder):
    plan = cli.write_plan(folder, PINNED_PLAN)
    ours, plain = alternate(
        ROUNDS,
        lambda: timed([*cli.PLANRUNNER, "run", plan, "--backend", "cuda"], folder).seconds,
        lambda: timed([sys.executable, "-c", PINNED_LOOP], folder).seconds,
    )
    print(f"1,000 pinned 4 MiB cases: {ours:.2f} s, plain loop {plain:.2f} s: {ours / plain:.2f} x")


def bandwidth(folder):
    subprocess.run(["nvcc", "-O2", HERE / "bandwidth.cu", "-o", folder / "plain"], check=True)
    rates = {"to_device": ([], []), "to_host": ([], [])}
    for _ in range(ROUNDS):
        only = ["--set", "sizes=[256MiB]", "--set", "kinds=[pinned]", "--where", "gpu == 0"]
        results = cli.run(cli.PLANS / "bandwidth.yaml", "--backend", "cuda", *only, cwd=folder)
        for case in results.cases[:2]:
            rates[case["params"]["direction"]][0].append(case["metrics"]["bandwidth"]["value"])
        for line in subprocess.check_output([folder / "plain"], text=True).splitlines():
            direction, rate = line.split()
            rates[direction][1].append(float(rate))
    for direction, samples in rates.items():
        ours, plain = map(median, samples)
        print(f"256 MiB {direction}: {ours:.2f} GB/s, CUDA C {plain:.2f}: {ours / plain - 1:+.2%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        pinned_cases(Path(scratch))
        bandwidth(Path(scratch))

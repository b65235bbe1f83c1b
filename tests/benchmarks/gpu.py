"""On a real NVIDIA GPU: planrunner beside nvbandwidth, CUDA C++ and a plain Python loop.

python -m tests.benchmarks.gpu PATH_OF_NVBANDWIDTH

Build nvbandwidth from https://github.com/NVIDIA/nvbandwidth. nvcc must be on the path.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from planrunner.core.text import count
from planrunner.core.units import MiB
from planrunner.reports.wording import figure
from tests.benchmarks.timing import timed
from tests.support import cli

HERE = Path(__file__).parent
COPIES = {
    # What: the shipped plan's test, direction and engine, and nvbandwidth's test.
    "Within the GPU": ("by-size", "within", "copy", "device_local_copy"),
    "To the GPU": ("by-size", "to_device", "copy", "host_to_device_memcpy_ce"),
    "To the host": ("by-size", "to_host", "copy", "device_to_host_memcpy_ce"),
    "To the GPU, by kernel": ("by-size", "to_device", "kernel", "host_to_device_memcpy_sm"),
    "To the host, by kernel": ("by-size", "to_host", "kernel", "device_to_host_memcpy_sm"),
    "Both ways: to the GPU": (
        *("both-ways", "to_device", "copy"),
        "host_to_device_bidirectional_memcpy_ce",
    ),
    "Both ways: to the host": (
        *("both-ways", "to_host", "copy"),
        "device_to_host_bidirectional_memcpy_ce",
    ),
    "Both ways by kernel: to the GPU": (
        *("both-ways", "to_device", "kernel"),
        "host_to_device_bidirectional_memcpy_sm",
    ),
    "Both ways by kernel: to the host": (
        *("both-ways", "to_host", "kernel"),
        "device_to_host_bidirectional_memcpy_sm",
    ),
}
LATENCY = "Latency of host memory, ns"
ONE_PASS = "Both ways by kernel, one pass: total, {} MiB, GB/s"
"""With more passes, each block of nvbandwidth's two-way kernel repeats its own 16 KiB."""
PINNED_PLAN = """
    params: {cases: 1}
    tests:
      - name: pinned
        matrix: {case: $range(cases)}
        steps:
          - numa.set_policy: {mode: bind, nodes: "$machine.memory_nodes[0]"}
          - hip.host_malloc: {size: 4MiB, flags: [numa_user]}
            as: buffer
          - buffer.fill: {buffer: $buffer, byte: $(case % 256)}
          - numa.expect: {buffer: $buffer, nodes: "$machine.memory_nodes[0]"}
          - hip.host_free: $buffer
"""
PINNED_LOOP = """
import ctypes, sys
from cuda.bindings import driver
from planrunner.host.native import open_host
from planrunner.host.protocol import Mode, Policy

host, size = open_host(), 4 << 20
node = host.machine.memory_nodes[0]
driver.cuInit(0)
driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
for case in range(int(sys.argv[1])):
    host.set_policy(Policy(Mode.BIND, (node,)))
    status, address = driver.cuMemHostAlloc(size, 0)
    assert not status
    ctypes.memset(address, case % 256, size)
    assert set(host.page_nodes(address, size)) == {node}
    driver.cuMemFreeHost(address)
"""


def run(plan, *arguments, folder):
    results = cli.run(plan, "--backend", "cuda", "--no-skips", *arguments, cwd=folder, timeout=600)
    assert results.exit_code == 0, results.done.stdout + results.done.stderr
    return results.cases


def our_copies(sizes, folder):
    listed = ", ".join(f"{size}MiB" for size in sizes)
    cases = run(
        cli.PLANS / "bandwidth.yaml",
        *("-k", "by-size", "-k", "both-ways", "-k", "latency"),
        *("--set", f"curve=[{listed}]", "--set", f"sizes=[{listed}]", "--where", "gpu == 0"),
        folder=folder,
    )
    # nvbandwidth uses the nearest node, so of several nodes the best is taken.
    latencies, rates = [], {}
    for case in cases:
        test, row = case["id"].partition("[")[0].removeprefix("bandwidth/"), case["params"]
        for name, metric in case["metrics"].items():
            if test == "latency":
                latencies.append(metric["value"])
            else:
                key = (test, row.get("direction", name), row["engine"], row["size"] // MiB)
                rates[key] = max(rates.get(key, 0), metric["value"])
    return {
        f"{what}, {size} MiB, GB/s": rates[(*names[:3], size)]
        for what, names in COPIES.items()
        for size in sizes
    } | {
        ONE_PASS.format(sizes[-1]): rates["both-ways", "total", "kernel", sizes[-1]],
        LATENCY: min(latencies),
    }


def nvbandwidth(program, size, rows, *options):
    """`rows` has a name for the figure of each test."""
    printed = subprocess.check_output([program, "--json", "-b", str(size), *options, "-t", *rows])
    return {
        rows[test["name"]]: float(test["bandwidth_matrix"][0][0])
        for test in json.loads(printed)["nvbandwidth"]["testcases"]
        if "bandwidth_matrix" in test
    }


def nvbandwidths_copies(program, sizes):
    figures = {}
    for size in sizes:
        rows = {names[3]: f"{what}, {size} MiB, GB/s" for what, names in COPIES.items()}
        if size == sizes[0]:
            rows["host_device_latency_sm"] = LATENCY
        figures |= nvbandwidth(program, size, rows)
    rows = {"host_to_device_bidirectional_memcpy_sm": ONE_PASS.format(sizes[-1])}
    halves = nvbandwidth(program, sizes[-1], rows, "--loopCount", "1")
    return figures | {row: 2 * half for row, half in halves.items()}


def copies(options, folder):
    return (
        "nvbandwidth",
        lambda: our_copies(options.sizes, folder),
        lambda: nvbandwidths_copies(options.nvbandwidth, options.sizes),
    )


def against_cpp(test, rows, folder):
    """`rows` has a name for each case of a test in gpu.yaml, with the C++ program's arguments."""
    program = folder / "gpu"
    if not program.exists():
        subprocess.run(["nvcc", "-O3", "-arch=native", HERE / "gpu.cu", "-o", program], check=True)

    def ours():
        cases = run(HERE / "gpu.yaml", "-k", test, folder=folder)
        return {
            row: case["metrics"]["rate"]["value"] for row, case in zip(rows, cases, strict=True)
        }

    def theirs():
        return {row: float(subprocess.check_output([program, *rows[row]])) for row in rows}

    return "CUDA C++", ours, theirs


def memory(options, folder):
    rows = {f"Fill and check 4 GiB, {data}, GB/s": ["memory"] for data in ("seeded", "one byte")}
    return against_cpp("memory", rows, folder)


def calls(options, folder):
    rows = {
        f"Calls a second, {loop}, {count(threads, 'thread')}": ["calls", str(threads)]
        for loop in ("native", "interpreted")
        for threads in (1, 16)
    }
    return against_cpp("calls", rows, folder)


def cases(options, folder):
    command = [*cli.PLANRUNNER, "run", cli.write_plan(folder, PINNED_PLAN), "--backend", "cuda"]

    def seconds(command_for):
        return {
            f"{count(cases, 'case')}, each pinning 4 MiB, s": timed(
                command_for(cases), folder
            ).seconds
            for cases in (1, 1000)
        }

    return (
        "Python loop",
        lambda: seconds(lambda cases: [*command, "--set", f"cases={cases}"]),
        lambda: seconds(lambda cases: [sys.executable, "-c", PINNED_LOOP, str(cases)]),
    )


def print_side_by_side(peer, ours, theirs, rounds):
    """The two take turns. Each figure is the median of its rounds, and a spread is their range."""
    samples = [(ours(), theirs()) for _ in range(rounds)]
    print(f"\n{'':<52}{'planrunner':>12}{'spread':>8}{peer:>13}{'spread':>8}{'ratio':>8}")
    for row in samples[0][0]:
        own, other = ([sample[side][row] for sample in samples] for side in (0, 1))
        ratio = median(own) / median(other)
        print(f"{row:<52}{with_spread(own):>20}{with_spread(other):>21}{ratio:>8.3f}", flush=True)


def with_spread(figures):
    return f"{figure(median(figures))}{(max(figures) - min(figures)) / median(figures):>8.0%}"


def main():
    parts = {part.__name__: part for part in (copies, memory, calls, cases)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nvbandwidth", type=Path, help="the built program")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--rounds", type=int, default=7)
    sizes = [1, 4, 16, 64, 256, 512]
    parser.add_argument("--sizes", nargs="+", type=int, default=sizes, help="of copies, in MiB")
    options = parser.parse_args()
    options.nvbandwidth = options.nvbandwidth.absolute()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            print_side_by_side(*parts[name](options, Path(scratch)), options.rounds)


if __name__ == "__main__":
    main()

"""planrunner against pytest and against C, on Linux on x86-64 with memory on node 0.

python -m tests.benchmarks.runner [one] [many] [isolated] [scale] [memory]
"""

import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from tests.benchmarks.timing import alternate, timed
from tests.support import cli

HERE = Path(__file__).parent
SMALL_CASE = """
    params: {cases: 1, isolation: shared}
    tests:
      - name: small
        matrix: {case: $range(cases)}
        isolation: $isolation
        steps:
          - numa.set_policy: {mode: bind, nodes: 0}
          - numa.alloc: 16KiB
            as: buffer
          - buffer.fill: {buffer: $buffer, byte: $(case % 256)}
          - numa.expect: {buffer: $buffer, nodes: 0}
"""
GIBIBYTE = """
    tests:
      - name: gibibyte
        steps:
          - numa.alloc: {size: 1GiB, nodes: 0}
            as: buffer
          - buffer.fill: {buffer: $buffer, byte: 1}
          - repeat:
              in: 5
              steps:
                - {timed: [buffer.fill: {buffer: $buffer, byte: 1}], as: seconds}
                - metric: {name: fill, value: $seconds}
                - {timed: [buffer.expect: {buffer: $buffer, byte: 1}], as: seconds}
                - metric: {name: expect, value: $seconds}
                - {timed: [buffer.fill: {buffer: $buffer, seed: 1}], as: seconds}
                - metric: {name: seeded fill, value: $seconds}
                - {timed: [buffer.expect: {buffer: $buffer, seed: 1}], as: seconds}
                - metric: {name: seeded expect, value: $seconds}
                - {timed: [numa.expect: {buffer: $buffer, nodes: 0}], as: seconds}
                - metric: {name: placement, value: $seconds}
"""


def planrunner(folder, cases, isolation="shared"):
    """With the default backend, and all three outputs."""
    plan = cli.write_plan(folder, SMALL_CASE)
    settings = ["--set", f"cases={cases}", "--set", f"isolation={isolation}"]
    return timed([*cli.PLANRUNNER, "run", plan, *settings], folder)


def pytest(folder, cases, *options):
    """At its quickest: no plugin that it does not need, and no cache."""
    if not (folder / "test_small.py").exists():
        shutil.copy(HERE / "small_case.py", folder / "test_small.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *options]
    env = {"CASES": cases, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    return timed([*command, "--junitxml=junit.xml", "test_small.py"], folder, env)


def show(work, ours, baseline, theirs, unit="s"):
    print(f"{work}: {ours:.3f} {unit}; {baseline}: {theirs:.3f} {unit}; {ours / theirs:.2f} x")


def against_pytest(folder, work, cases, rounds):
    ours, theirs = alternate(
        rounds, lambda: planrunner(folder, cases).seconds, lambda: pytest(folder, cases).seconds
    )
    show(work, ours, "pytest", theirs)


def one(folder):
    against_pytest(folder, "one case, start to exit", 1, rounds=21)


def many(folder):
    against_pytest(folder, "10,000 cases", 10_000, rounds=5)


def isolated(folder, cases=1000):
    forked = ["-p", "pytest_forked", "--forked"]
    ours, theirs = alternate(
        3,
        lambda: planrunner(folder, cases, "process").seconds * 1000 / cases,
        lambda: pytest(folder, cases, *forked).seconds * 1000 / cases,
    )
    show("a case with isolation: process", ours, "pytest-forked", theirs, "ms")


def scale(folder):
    peaks = []

    def milliseconds_a_case(cases):
        cost = planrunner(folder, cases)
        peaks.append(cost.megabytes)
        return cost.seconds * 1000 / cases

    large, small = alternate(
        3, lambda: milliseconds_a_case(100_000), lambda: milliseconds_a_case(10_000)
    )
    show("a case among 100,000", large, "among 10,000", small, "ms")
    print(f"the largest process: {max(peaks):.0f} MB")


def memory(folder):
    subprocess.run(["cc", "-O2", "-fno-builtin", HERE / "memory.c", "-o", folder / "c"], check=True)
    plan = cli.write_plan(folder, GIBIBYTE)
    ours, theirs = defaultdict(list), defaultdict(list)
    for _ in range(3):
        peak = timed([*cli.PLANRUNNER, "run", plan], folder).megabytes
        for name, metric in cli.Results(folder / "results").cases[0]["metrics"].items():
            ours[name].append(metric["value"] * 1000)
        for line in subprocess.check_output([folder / "c"], text=True).splitlines():
            name, seconds = line.split()
            theirs[name].append(float(seconds) * 1000)
    for name, step, call in (
        ("placement", "numa.expect", "move_pages"),
        ("fill", "buffer.fill", "memset"),
        ("expect", "buffer.expect", "memcmp"),
        ("seeded fill", "buffer.fill with seed", "memset"),
        ("seeded expect", "buffer.expect with seed", "memcmp"),
    ):
        baseline = median(theirs[name.removeprefix("seeded ")])
        show(f"{step} on 1 GiB", median(ours[name]), call, baseline, "ms")
    print(f"the largest process: {peak - 2**30 / 1e6:.0f} MB more than the buffer")


BENCHMARKS = {each.__name__: each for each in (one, many, isolated, scale, memory)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or BENCHMARKS:
        with tempfile.TemporaryDirectory() as scratch:
            BENCHMARKS[chosen](Path(scratch))

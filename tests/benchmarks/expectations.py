"""What `--expectations` adds to the start of a run: reading 1,000 entries, and matching them.

python -m tests.benchmarks.expectations
"""

import random
import tempfile
import time
from pathlib import Path

import yaml

from planrunner.plan.cases.known_failures import KnownFailures
from planrunner.plan.cases.selection import Selection
from planrunner.plan.cases.suite import Suite
from planrunner.plan.expectations import load_expectations
from planrunner.plan.loader import load_plans
from planrunner.plan.topology import load_topology
from planrunner.steps.plugins import load_steps

ENTRIES = 1000
AXES = {"gpu": "$machine.gpus", "node": "$range(5)", "size": "$range(25)", "flags": "$range(5)"}
CONDITIONS = ["machine.gpu(gpu).arch == 'gfx90a'", "machine.rocm_version < [7]", None, None]


def entry(number, rng, tests):
    test, gpu, size = rng.randrange(tests), rng.randrange(8), rng.randrange(25)
    globs = [
        f"big/t{test}[gpu={gpu},node=1,size={size},flags=2]",
        f"big/t{test}[gpu={gpu},*size={size},*",
        f"*gpu={gpu},*size={size},flags={rng.randrange(5)}]",
        f"*Unit_hipSomething_{number}*",
    ]
    keys = {"case": globs[number % 4], "expect": "fail", "reason": f"bug {number}"}
    return keys | ({"if": condition} if (condition := rng.choice(CONDITIONS)) else {})


def measure(folder, tests):
    rng, plan, known = random.Random(0), folder / "big.yaml", folder / "known.yaml"
    each = {"matrix": AXES, "steps": [{"assert": "gpu + node + size + flags >= 0"}]}
    document = {"tests": [{"name": f"t{number}", **each} for number in range(tests)]}
    plan.write_text(yaml.safe_dump(document, sort_keys=False))
    known.write_text(yaml.safe_dump([entry(number, rng, tests) for number in range(ENTRIES)]))
    suite = Suite(load_plans([plan]), load_topology("mi250x-nps4"), Selection())
    times = [time.process_time()]
    entries = load_expectations([known])
    times.append(time.process_time())
    outline = KnownFailures(entries, suite.tests).outline()
    times.append(time.process_time())
    sum(1 for _ in suite.ids())
    times.append(time.process_time())
    print(
        f"{len(suite):>9,} cases: read in {times[1] - times[0]:.2f} s, matched in "
        f"{times[2] - times[1]:.2f} s of CPU; {sum(each.applies for each in outline)} entries apply"
        f" (listing the ids alone takes {times[3] - times[2]:.2f} s)"
    )


if __name__ == "__main__":
    load_steps([])
    with tempfile.TemporaryDirectory() as scratch:
        for count in (2, 20):
            measure(Path(scratch), count)

"""Whether threads that should race are on several CPUs, with and without a warm start. Linux only.

python -m tests.benchmarks.threads
"""

import tempfile
from pathlib import Path

from tests.support import cli

PLAN = """
    tests:
      - name: threads
        matrix: {case: $range(500)}
        threads: 2
        steps: [{bench.cpu: $case}]
      - name: parallel
        matrix: {case: $range(500)}
        steps: [parallel: {in: 2, steps: [bench.cpu: $case]}]
"""
PLUGIN = """
import os
from planrunner import Context, step
from planrunner.engine import case

@step("bench.cpu", check=True)
def cpu(context: Context, case: int) -> None:
    "Print this thread's CPU."
    os.write(1, b"%d " % context.host.current().cpu)

if os.environ.get("ALWAYS_WARM"):
    case._has_one_thread = lambda routine: True
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "bench.py").write_text(PLUGIN)
        for title, env in (("as shipped", {}), ("with a warm start", {"ALWAYS_WARM": 1})):
            flags = ("--backend", "none", "--plugin", "bench.py")
            cases = cli.run_text(PLAN, *flags, cwd=folder, env=env).cases
            for test in ("threads", "parallel"):
                seen = [set(c["output"].split()) for c in cases if f"/{test}[" in c["id"]]
                share = sum(len(cpus) == 1 for cpus in seen) / len(seen)
                print(f"{test}, {title}: both on one CPU in {share:.0%} of cases")

"""Shows that plans/hip/ bites: each function in turn does nothing, over AMD's real runtime.

    planrunner run plans/hip --backend emulated --plugin tests/hip/observer.py --out healthy
    python -m tests.hip.mutation healthy [FUNCTION...]

A mutant is first tried only in steps that expect no status, so that its missing effect is what
gives it away. If it survives that, it is also tried where a step expects a refusal.
"""

import json
import sys
import tempfile
from collections import defaultdict
from itertools import zip_longest
from pathlib import Path

from tests.hip.coverage import functions_of
from tests.support import cli
from tests.support.rocm import emulated

MUTATOR = Path(__file__).with_name("mutator.py")


def candidates(healthy):
    """For each function, the passing cases that call it. Each test's first case comes first."""
    tests = defaultdict(lambda: defaultdict(list))
    for case in sorted(healthy.having("passed"), key=lambda case: len(functions_of(case))):
        for function in functions_of(case):
            tests[function][case["id"].partition("[")[0]].append(case["id"])
    return {
        function: [case for row in zip_longest(*cases.values()) for case in row if case]
        for function, cases in tests.items()
    }


def noticed(mutants, plans=cli.PLANS / "hip"):
    """Runs each [function, case id, spares refusals], and gives the functions that were caught."""
    with tempfile.TemporaryDirectory() as folder:
        listing = Path(folder, "mutants.json")
        listing.write_text(json.dumps(mutants))
        flags = ["--backend", "emulated", "--plugin", MUTATOR, "--jobs", 2, "--timeout", "30s"]
        results = cli.run(plans, *flags, cwd=folder, env=emulated(MUTANTS=listing), timeout=None)
        cases = [case for case in results.cases if not case["id"].startswith("planrunner/")]
    assert len(cases) == len(mutants), results.done.stdout + results.done.stderr
    # A worker that never reached a step has noticed nothing.
    assert not any("before the first step" in case["message"] for case in cases)
    bad = (case for case in cases if case["status"] in ("failed", "error"))
    return {mutants[case.get("repetition", 1) - 1][0] for case in bad}


def survivors(cases, spares_refusals):
    """Most mutants die in their first case, so each round tries twice as many as the last."""
    alive, first, count = set(cases), 0, 1
    while mutants := [
        [function, case, spares_refusals]
        for function in sorted(alive)
        for case in cases[function][first : first + count]
    ]:
        alive -= noticed(mutants)
        print(
            f"{len(alive)} alive after {len(mutants)} more cases: {' '.join(sorted(alive))}",
            flush=True,
        )
        first, count = first + count, 2 * count
    return alive


if __name__ == "__main__":
    cases = candidates(cli.Results(Path(sys.argv[1])))
    cases = {function: cases[function] for function in sys.argv[2:] or cases}
    without_effect = survivors(cases, spares_refusals=True)
    alive = survivors({each: cases[each] for each in without_effect}, spares_refusals=False)
    print(f"Noticed {len(cases) - len(alive)} of {len(cases)}.")
    print("Only by a refusal:", *sorted(without_effect - alive))
    print("Survivors:", *sorted(alive))

"""Kills workers and the supervisor at random moments, and resumes.

CHAOS_KILLS sets the number of kills, and CHAOS_SEED the seed.
"""

import os
import random
import signal
import subprocess
from collections import Counter
from contextlib import suppress

from tests.executor.helpers import (
    LAB,
    assert_reports,
    children,
    descendants,
    linux_only,
    logged,
    running,
    statuses,
    wait_until,
    wait_until_gone,
    whole_lines,
)
from tests.support import cli
from tests.support.junit import assert_valid_junit

pytestmark = linux_only

KILLS = int(os.environ.get("CHAOS_KILLS", 16))
SEED = int(os.environ.get("CHAOS_SEED", 1))
CASES = 150
PLAN = f"""
    tests:
      - name: t
        matrix: {{n: $range({CASES})}}
        skip: {{if: n % 10 == 1, reason: by design}}
        isolation: $("process" if n % 10 == 2 else "shared")
        exclusive: $(n % 30 == 3)
        steps:
          - sleep: 10ms
          - {{exec: [sleep, 0.01], if: n % 10 == 4}}
          - {{lab.fault: abort, if: n % 10 == 5}}
          - assert: n % 10 != 6
          - lab.log: $n
    """
UNDISTURBED = {
    f"t[n={n}]": {1: "skipped", 5: "error", 6: "failed"}.get(n % 10, "passed") for n in range(CASES)
}


def recorded(out):
    cases = [line for line in whole_lines(out) if line["type"] == "case"]
    assert len({case["id"] for case in cases}) == len(cases)
    return {case["id"]: case for case in cases}


def has_ended_within(process, seconds):
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def disturb_a_run(folder, rng, kills):
    out = folder / "results"
    header = whole_lines(out)[:1]
    flags = ("--backend", "none", "--resume", "--jobs", rng.choice("113"))
    with running(*flags, cwd=folder) as supervisor:
        if rng.random() < 0.75:
            wait_until(lambda: whole_lines(out)[:1] != header)
        else:  # somewhere around the making of the new journal
            has_ended_within(supervisor, rng.uniform(0.2, 0.6))
        for _ in range(rng.randrange(4)):
            if not has_ended_within(supervisor, rng.uniform(0, 0.1)):
                with suppress(IndexError, ProcessLookupError):
                    os.kill(rng.choice(children(supervisor.pid)), signal.SIGKILL)
                    kills["worker"] += 1
        processes = descendants(supervisor.pid)
        if not has_ended_within(supervisor, rng.uniform(0, 0.1)):
            supervisor.send_signal(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
            kills["supervisor"] += 1
        status = supervisor.wait(60)
    wait_until_gone(processes)
    assert status in (1, 143, -signal.SIGKILL, -signal.SIGTERM)
    assert "Traceback" not in (folder / "console").read_text()
    if status == 143 or (out / "junit.xml").exists():
        counts = assert_reports(out) if status > 0 else assert_valid_junit(out / "junit.xml")
        assert counts["errors"], "no report of these runs may be green"


def finish_and_check(folder, worker_kills):
    flags = ("plan.yaml", *LAB, "--backend", "none", "--jobs", 3)
    results = cli.run(*flags, "--resume", cwd=folder)
    assert results.exit_code == 1
    found = statuses(results)
    assert assert_reports(results.out)["tests"] == len(found)
    # A worker that is killed while it exits gets a record of its own.
    assert {name for name in found if "[exit after" not in name} == UNDISTURBED.keys()
    casualties = [name for name in found if found[name] != UNDISTURBED.get(name)]
    assert len(casualties) <= worker_kills
    assert all("killed by SIGKILL" in results[name]["message"] for name in casualties)
    assert {str(case["params"]["n"]) for case in results.having("passed")} <= set(logged(folder))

    assert statuses(cli.run(*flags, "--rerun-failed", cwd=folder)) == UNDISTURBED


def test_every_case_ends_up_recorded_exactly_once(tmp_path_factory):
    rng, kills = random.Random(SEED), Counter()
    while kills.total() < KILLS:
        folder = tmp_path_factory.mktemp("chaos")
        cli.write_plan(folder, PLAN)
        earlier_kills, results = kills["worker"], {}
        while kills.total() < KILLS and len(results) < CASES:
            disturb_a_run(folder, rng, kills)
            earlier, results = results, recorded(folder / "results")
            assert all(results.get(case_id) == case for case_id, case in earlier.items())
        finish_and_check(folder, kills["worker"] - earlier_kills)
    print(f"kills: {dict(kills)}")

"""One finding accounts for all the failures, and every report agrees with it."""

import random
from dataclasses import replace

import pytest

from planrunner.core.records import Cause, Failure, PageStrip, RunEnd
from planrunner.reports.compare import compare
from tests.reports.printing import printed
from tests.support.records import (
    GPU_NODES,
    PINNED,
    bandwidth,
    case,
    header,
    machine,
    matrix,
    misplaced,
    outline,
    rows,
    run,
)

GPU_2, GPU_7 = "GPU 2 (0000:c9:00.0)", "GPU 7 (0000:dd:00.0)"
OTHERS_PASSED = " Cases on other GPUs passed."


def placed(fails):
    """Pinned memory belongs on the row's node under `numa_user`, and else beside the GPU."""
    cases = []
    for row in rows(node=range(4), gpu=range(8), flags=["default", "numa_user"]):
        wanted = row["node"] if row["flags"] == "numa_user" else GPU_NODES[row["gpu"]]
        failure = Failure(3, 25, pages=PageStrip(16, [wanted], [(1, 16)]))
        bad = misplaced(row=row, failure=failure, message=f"wanted node {wanted}")
        cases.append(bad if fails(row | {"wanted": wanted}) else case(row=row))
    return cases


def per_gpu(test, *bad):
    return [case(test, "failed" if gpu in bad else "passed", {"gpu": gpu}) for gpu in range(8)]


def bad_gpu():
    """As acceptance.yaml gives it: one test is skipped elsewhere, and one has no matrix."""
    link = [case("p/link", "failed" if gpu == 7 else "skipped", {"gpu": gpu}) for gpu in range(8)]
    return run([*placed(lambda row: row["gpu"] == 7), *link, misplaced("p/all-gpus")])


def bad_node():
    return run(placed(lambda row: row["wanted"] == 3))


def bad_link():
    pairs = [row for row in rows(gpu=range(8), peer=range(8)) if row["gpu"] != row["peer"]]
    cases = [case("p/peer", "failed" if {*r.values()} == {2, 7} else "passed", r) for r in pairs]
    return run(cases, tests=[replace(outline("p/peer"), gpu_axes=["gpu", "peer"])])


def wrong_machine(*cases):
    message = "found 7 GPUs, and --expect-gpus wants 8"
    fault = case("planrunner/run[expect-gpus]", "failed", message=message)
    return run([fault, *cases], tests=[outline("p/a")], end=RunEnd(3))


def failed_fast():
    stopped = RunEnd(1, stopped="--fail-fast stopped it")
    return run(per_gpu("p/a", 1)[:2], planned=8, end=stopped, tests=[*map(outline, ["p/a", "p/b"])])


FINDINGS = {
    "a GPU": (
        bad_gpu(),
        f"Of 10 failures, 9 are on {GPU_7}, and 1 is in p/all-gpus, whose results name no GPU."
        + OTHERS_PASSED,
        (f"{GPU_7}: numa/pinned: wanted node 2", "; 10 bad cases in all, 9 on GPU 7"),
    ),
    "a node": (
        bad_node(),
        "All 16 failures are on NUMA node 3.",
        ("NUMA node 3: numa/pinned: wanted node 3", "; 16 bad cases in all, on NUMA node 3"),
    ),
    "a link": (
        bad_link(),
        f"Both failures are between {GPU_2} and {GPU_7}." + OTHERS_PASSED,
        (f"{GPU_2} and {GPU_7}: p/peer", "on GPUs 2,7"),
    ),
    "a flag on one GPU": (
        run(placed(lambda row: row["gpu"] == 2 and row["flags"] == "default")),
        f"All 4 failures are on {GPU_2}. They all have flags=default." + OTHERS_PASSED,
        (GPU_2, "on GPU 2"),
    ),
    "a flag on every GPU": (
        run([*placed(lambda row: row["flags"] == "default"), misplaced("p/all-gpus")]),
        "All 33 failures are in numa/pinned and p/all-gpus, spread over all 8 GPUs. "
        "The 32 in numa/pinned all have flags=default.",
        (f"{PINNED}[node=0,gpu=0,flags=default]", "; 33 bad cases in all"),
    ),
    "a bad GPU behind a bug on every GPU": (
        run([*per_gpu("p/bug", *range(8)), *per_gpu("p/ecc", 7)]),
        f"Of 9 failures, 1 is on {GPU_7}, and 8 are in p/bug, spread over all 8 GPUs.",
        (f"{GPU_7}: p/ecc", "; 9 bad cases in all, 1 on GPU 7"),
    ),
    "two GPUs": (
        run([*per_gpu("p/a", 2, 7), *per_gpu("p/b", 7)]),
        f"Of 3 failures, 2 are on {GPU_7}, and 1 is on {GPU_2}." + OTHERS_PASSED,
        (f"{GPU_7}: p/a", "on GPUs 2,7"),
    ),
    "the only GPU tried": (
        run(per_gpu("p/a", 2)[2:3]),
        f"The only failure is in p/a, on {GPU_2}.",
        (f"{GPU_2}: p/a", "failed"),
    ),
    "a mistake and a bad exit": (
        run(
            [
                case("p/a", "error", {"gpu": 2}, cause=Cause.MISTAKE),
                case("planrunner/run[exit]", "error", message="SIGSEGV", suspects=["p/a"]),
            ],
            planned=1,
            tests=[outline("p/a")],
        ),
        "Of 2 errors, 1 is due to a mistake in the plan or an outdated known failure, "
        "and 1 is from a "
        "worker process that did not exit cleanly.",
        ("SIGSEGV", "; 2 bad cases in all"),
    ),
    "the wrong machine": (
        wrong_machine(*per_gpu("p/a", 2)),
        "The machine is not as required: found 7 GPUs, and --expect-gpus wants 8. "
        f"The only other failure is on {GPU_2}." + OTHERS_PASSED,
        ("found 7 GPUs, and --expect-gpus wants 8", "; 2 bad cases in all, 1 on GPU 2"),
    ),
}


@pytest.mark.parametrize(("results", "finding", "verdict"), FINDINGS.values(), ids=FINDINGS)
def test_every_report_gives_the_same_finding(report, results, finding, verdict):
    reports = report(results)
    assert reports.terminal.splitlines()[-3] == f"FINDING: {finding}"
    assert reports.junit.find("testsuite/system-out").text == finding
    assert finding in reports.page
    line = (reports.out / "verdict.txt").read_text().rstrip()
    assert line.startswith(verdict[0]) and line.endswith(verdict[1])


def test_a_run_that_passes_has_no_finding(report):
    reports = report(run(per_gpu("p/a")))
    assert "FINDING" not in reports.terminal
    assert reports.junit.find("testsuite/system-out") is None


def test_a_stray_failure_is_counted_and_not_blamed(report):
    cases = matrix(lambda row: row["gpu"] == 7 or [*row.values()] == ["bind", 0, 2, "default", 1])
    summary = report(run(cases)).summary
    assert summary.finding == (
        f"Of 73 failures, 72 are on {GPU_7}, and 1 is in numa/pinned, on {GPU_2}."
    )
    assert summary.diagnoses[0].parts("GPU") == {7: 72}


def test_scattered_failures_seldom_get_a_part_blamed(report):
    def scattered(seed):
        dice = random.Random(seed)
        return report(run(placed(lambda row: dice.random() < 0.1))).summary.diagnoses[0].blamed

    assert sum(bool(scattered(seed)) for seed in range(20)) <= 2


def test_a_fleets_finding_names_each_hosts_part(report):
    def host(name, fails):
        return run(placed(fails), name)

    good, node = host("n1", lambda row: False), host("n2", lambda row: row["wanted"] == 3)
    gpus = [host(name, lambda row: row["gpu"] == 7) for name in ("n3", "n4")]
    reports = report(good, node, *gpus)
    assert reports.summary.finding == (
        "All 32 failures are on 3 of 4 hosts (n3 and n4: GPU 7; n2: NUMA node 3)."
    )
    assert "16 failures in numa/pinned, on NUMA node 3" in reports.terminal
    assert report(good, node).summary.finding == (
        "Of 2 hosts, only n2 has failures. All 16 failures are on NUMA node 3."
    )


def test_fail_fast_adds_no_error_and_says_what_it_left(report):
    reports = report(failed_fast())
    assert reports.counts == {"tests": 3, "failures": 1, "errors": 0, "skipped": 1}
    left = reports.junit_cases["planrunner/run[incomplete run]"].find("skipped")
    assert left.get("message") == "2 of 8 cases recorded: --fail-fast stopped it"
    assert reports.summary.exit_code == 1


def test_a_stopped_run_whose_failure_was_waived_is_still_not_green(report):
    reports = report(replace(failed_fast(), cases=per_gpu("p/a")[:2]))
    assert (reports.summary.verdict, reports.counts["errors"]) == ("Incomplete", 1)


def test_on_windows_the_rerun_command_stops_if_its_folder_is_gone():
    windows = header(machine=machine(os="windows"), cwd=r"C:\my tests")
    assert windows.rerun_command().startswith(r"cd 'C:\my tests' -ErrorAction Stop; planrunner ")


def slower_gpu():
    slow = bandwidth(lambda row: 25 if row["gpu"] != 7 else 12.5 + row["node"])
    return compare([run(bandwidth())], [run(slow)], 0.05)


WORSE = f"All 8 worse metrics are on {GPU_7}.{OTHERS_PASSED} The change is 38.0% to 50.0%."


def test_worse_metrics_have_a_finding_and_better_ones_do_not():
    assert f"FINDING: {WORSE}" in printed(slower_gpu())
    faster = bandwidth(lambda row: 25 + row["gpu"])
    assert compare([run(bandwidth())], [run(faster)], 0.05).diagnoses == []


def test_new_failures_have_a_finding_that_leaves_out_the_old():
    old = run(placed(lambda row: row["wanted"] == 1))
    new = run(placed(lambda row: row["wanted"] in (1, 3)))
    assert compare([old], [new], 0.05).diagnoses == ["All 16 new failures are on NUMA node 3."]

"""Times `planrunner report` on a large fleet and on a large run, and the opening of their pages.

Run it from the top of the checkout: python -m tests.benchmarks.reports
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from planrunner.core.records import RunEnd
from tests.support.browser import chromium, wait_until_ready
from tests.support.records import bandwidth, header, machine, matrix

FLAGS = ["default", "numa_user", "mapped+numa_user"]


def write_journal(folder, cases, **changes):
    end = RunEnd(int(any(case.status.is_bad for case in cases)), 60.0)
    records = [header(cases, folder.name, simulated=True, **changes), *cases, end]
    folder.mkdir(parents=True)
    with (folder / "results.jsonl").open("w") as file:
        file.writelines(json.dumps(record.to_json()) + "\n" for record in records)
    return folder


def write_host(folder, fault, noise):
    """1,000 cases, 64 of them with a metric."""

    def misplaces(row):
        return fault == "placement" and row["gpu"] == 3 and row["flags"] == FLAGS[2]

    def speed(row):
        return noise.gauss(25, 0.3) / (2 if fault == "link" and row["gpu"] == 5 else 1)

    cases = [
        *matrix(misplaces),
        *matrix(test="numa/policies", policy=["bind", "local"], node=range(4), round=range(45)),
        *bandwidth(speed),
    ]
    for case in cases:
        case.duration_s = noise.uniform(0.001, 0.01)
    driver = (6, 12) if fault == "driver" else (6, 14)
    return write_journal(folder, cases, machine=machine(driver_version=driver))


def merge_fleet(scratch, hosts):
    noise = random.Random(0)
    names = [f"node{number:04}" for number in range(hosts)]
    faults = dict(zip(noise.sample(names, 3), ["placement", "link", "driver"], strict=True))
    folders = [write_host(scratch / "hosts" / name, faults.get(name), noise) for name in names]
    report(f"{hosts:,} hosts of 1,000 cases", folders, scratch / "fleet")
    failures = (scratch / "fleet" / "junit.xml").read_bytes().count(b"<failure ")
    print(f"  failures in junit.xml: {failures}, of the 24 that one host was given")
    named = open_page(scratch / "fleet", "#suspects th")
    print(f"  hosts named: {named}")
    assert sorted(named) == sorted(faults), f"the faults were on {faults}"


def report_large_run(scratch, size):
    cases = matrix(lambda row: row["gpu"] == 3, gpu=range(10), node=range(10), i=range(size // 100))
    folder = write_journal(scratch / "large", cases)
    report(f"{size:,} cases, a tenth failing", [folder], folder)
    print(f"  finding: {open_page(folder, '.claim')[0]}")


def report(title, folders, out):
    # A child's peak memory counts from its parent's at the fork, so go through a small one.
    meter = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-m", "planrunner", "report", *folders, "--out", out]
    started = time.perf_counter()
    peak_kib = int(subprocess.check_output([sys.executable, "-c", meter, *command]))
    print(f"{title}: {time.perf_counter() - started:.1f} s, {peak_kib * 1024 / 1e6:.0f} MB")
    for name in ("junit.xml", "report.html"):
        print(f"  {name}: {(out / name).stat().st_size / 1e6:.1f} MB")


def open_page(folder, selector):
    with chromium() as browser:
        page = browser.new_page()
        started = time.perf_counter()
        page.goto((folder / "report.html").as_uri(), wait_until="commit")
        page.wait_for_selector("h1")
        verdict = time.perf_counter() - started
        wait_until_ready(page)
        ready = time.perf_counter() - started
        print(f"  page: the verdict after {verdict:.2f} s, everything after {ready:.2f} s")
        return page.locator(selector).all_inner_texts()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--cases", type=int, default=100_000)
    options = parser.parse_args()
    print(f"Python {sys.version.split()[0]}, {os.cpu_count()} CPUs")
    with tempfile.TemporaryDirectory() as scratch:
        report_large_run(Path(scratch), options.cases)
        merge_fleet(Path(scratch), options.hosts)


if __name__ == "__main__":
    main()

"""Made-up records, for testing what reads them."""

from dataclasses import replace
from itertools import product

from planrunner.core.machine import Device, Machine, Node
from planrunner.core.records import (
    Attempt,
    CaseRecord,
    Failure,
    Metric,
    PageStrip,
    Run,
    RunEnd,
    RunHeader,
    Status,
    StepOutline,
    TestOutline,
    ThreadState,
)
from planrunner.core.units import GiB

PINNED = "numa/pinned"
COPY = "bandwidth/copy"
GPU_NODES = (3, 3, 1, 1, 0, 0, 2, 2)
_MARKUP = "</script><img src=x onerror=alert(1)><!--{{ 7*7 }}{% raw %}&amp;'\""
HOSTILE = _MARKUP + "\x00\x1bc\ud800\u202e\u00e9"
HOSTILE_SHOWN = _MARKUP + "\\x00\\x1bc\\ud800\\u202e\u00e9"
STEPS = [
    StepOutline("numa.set_policy", "{mode: $policy, nodes: $node}", 21, 0),
    StepOutline("hip.host_malloc", "{size: $size, flags: $flags}", 22, 0),
    StepOutline("buffer.fill", "{buffer: $buf, byte: 0xCD}", 24, 0),
    StepOutline("numa.expect", "{buffer: $buf, nodes: $node}", 25, 0),
    StepOutline("hip.host_free", "$buf", 26, 0),
]


def machine(**changes):
    """Four nodes and eight GPUs."""
    nodes = tuple(
        Node(
            n,
            tuple(range(16 * n, 16 * n + 16)),
            126 * GiB,
            120 * GiB,
            tuple(10 if other == n else 12 for other in range(4)),
        )
        for n in range(4)
    )
    gpus = tuple(
        Device("MI250X", "gfx90a", f"0000:{0xC1 + 4 * index:x}:00.0", node, 64 * GiB, True)
        for index, node in enumerate(GPU_NODES)
    )
    typical = Machine(
        *("node1", "linux", "x86_64", "6.8.0", 4096, nodes, tuple(range(64)), (0, 1, 2, 3)),
        backend="hip",
        vendor="amd",
        runtime_version=(7, 2, 0),
        driver_version=(6, 14),
        gpus=gpus,
    )
    return replace(typical, **changes)


def case(test=PINNED, status="passed", row=None, **fields):
    labels = ",".join(f"{axis}={value}" for axis, value in (row or {}).items())
    case_id = f"{test}[{labels}]" if labels else test
    return CaseRecord(case_id, Status(status), row or {}, **{"duration_s": 0.004} | fields)


def misplaced(test=PINNED, row=None, **fields):
    """A failure with everything that one can carry."""
    pages = PageStrip(1024, [2], [(2, 1023), (0, 1)])
    details = {
        "message": "1 of 1,024 pages on node 0, wanted node 2; first at page 1,023",
        "failure": Failure(3, 25, "thread 1", "1,024 pages on node 2", "1,023 on node 2", pages),
        "threads": [ThreadState("thread 0", 2, "cancelled"), ThreadState("thread 1", 3, "failed")],
        "output": "runtime: pinning 4 MiB\n",
    }
    return case(test, "failed", row, **details | fields)


def rows(**axes):
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def matrix(fails=lambda row: False, test=PINNED, **axes):
    axes = axes or {
        "policy": ["bind", "preferred", "interleave"],
        "node": range(4),
        "gpu": range(8),
        "flags": ["default", "numa_user", "mapped+numa_user"],
        "threads": [1, 4],
    }
    return [misplaced(test, row) if fails(row) else case(test, row=row) for row in rows(**axes)]


def bandwidth(speed=lambda row: 25.0, least=None):
    cases = []
    for row in rows(gpu=range(8), node=range(4), direction=["h2d", "d2h"]):
        metric = Metric(speed(row), "GB/s", min=least, better="higher")
        slow = least is not None and metric.value < least
        outcome = {"status": "failed", "message": "too slow"} if slow else {}
        cases.append(case(COPY, row=row, metrics={"bandwidth": metric}, **outcome))
    return cases


def rates(test, speed, rows):
    return [case(test, row=row, metrics={"rate": Metric(speed(row), "GB/s")}) for row in rows]


def between_peers(gpus=3):
    """GPU 1 writes to GPU 2 at 12."""
    pairs = [row for row in rows(gpu=range(gpus), peer=range(gpus)) if row["gpu"] != row["peer"]]
    return rates("peer/pairs", lambda row: 10 * row["gpu"] + row["peer"], pairs)


def by_size(gpus):
    """The sizes are out of order, and GPU 1 is twice as fast as GPU 0."""
    speeds = {"1GiB": 24, "64KiB": 6, "512KiB": 16}
    every = rows(gpu=range(gpus), size=speeds)
    return rates("bandwidth/by-size", lambda row: speeds[row["size"]] * (1 + row["gpu"]), every)


def outline(test, fingerprint="f1"):
    file = f"plans/{test.partition('/')[0]}.yaml"
    return TestOutline(test, "Pages land where asked.", file, 10, [], [], fingerprint, STEPS)


def header(cases=(), host="node1", **changes):
    typical = RunHeader(
        run_id=f"run-{host}",
        backend="hip",
        simulated=False,
        machine=machine(hostname=host),
        host=host,
        started="2026-03-01T09:30:00Z",
        version="0.1.0",
        planned=len(cases),
        tests=[outline(test) for test in dict.fromkeys(record.test for record in cases)],
        rerun=["planrunner", "run", "plans/numa.yaml"],
    )
    return replace(typical, **changes)


def run(cases, host="node1", **changes):
    """A finished run, unless `end` says otherwise. Other keywords change the header."""
    statuses = {record.status for record in cases}
    exit_code = 1 if any(s.is_bad for s in statuses) else 0 if statuses - {Status.SKIPPED} else 5
    end = changes.pop("end", RunEnd(exit_code, 1.5))
    return Run(header(cases, host, **changes), cases, end)


def every_outcome():
    retried = [Attempt(Status.FAILED, "first try"), Attempt(Status.ERROR, "second try")]
    crash = [ThreadState("thread 0", 1, "running"), ThreadState("thread 1", 1, "running")]
    return [
        case("p/passes", duration_s=4e-05),
        misplaced("p/fails"),
        case("p/crashes", "error", message="killed by SIGSEGV", threads=crash, output="bye\n"),
        case("p/skips", "skipped", message="no GPU"),
        case("p/xfails", "xfailed", message="known bug"),
        case("p/flakes", attempts=retried),
        misplaced("p/keeps-failing", attempts=retried),
    ]


def hostile_run(host="node1"):
    """A run with HOSTILE wherever a user, a driver or a machine can put text."""
    test = f"p/{HOSTILE}"
    metrics = {HOSTILE: Metric(1.0, HOSTILE)}
    failure = Failure(0, 1, HOSTILE, HOSTILE, HOSTILE)
    threads = [ThreadState(HOSTILE, 0, "running")]
    details = {"message": HOSTILE, "output": HOSTILE, "failure": failure, "threads": threads}
    attempts = [Attempt(Status.FAILED, HOSTILE)]
    cases = [
        case(test, "failed", {"v": HOSTILE}, metrics=metrics, attempts=attempts, **details),
        case(test, "passed", {"v": "plain"}, metrics=metrics, attempts=attempts),
        case("p/skips", "skipped", message=HOSTILE),
    ]
    steps = [StepOutline(HOSTILE, HOSTILE, 1, 0, HOSTILE)]
    gpus = (Device(HOSTILE, HOSTILE, HOSTILE, None, GiB, True),)
    return run(
        cases,
        host + HOSTILE,
        tests=[TestOutline(test, HOSTILE, HOSTILE, 1, [], ["v"], "f", steps)],
        machine=machine(kernel=host + HOSTILE, gpus=gpus, env={HOSTILE: HOSTILE}),
        rerun=["planrunner", "run", HOSTILE],
        notes=[HOSTILE],
    )

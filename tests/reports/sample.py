"""One made-up run with everything that the page can show. GPU 7 is faulty."""

from dataclasses import replace

from planrunner.core.records import Attempt, Failure, Metric, Status, StepOutline, TracedCall
from planrunner.engine import trends
from tests.support.records import between_peers, by_size, case, misplaced, outline, rows, run

GPUS = range(8)
LINKS = [(0, 3), (1, 3), (2, 1), (3, 1), (4, 0), (5, 0), (6, 2), (7, 2)]
"""Each GPU and its node, so that most cells of their grid are gaps."""
LONG_NAMES = [f"HostMalloc.RespectsThePolicyOfTheCalling{who}" for who in ("Thread", "Process")]
STEPS = [
    StepOutline("skip", "needs two GPUs", 3, 0, options={"if": "len(machine.gpus) < 2"}),
    StepOutline("hip.set_device", "99", 5, 0, options={"expect_status": "any_error"}),
    StepOutline("repeat", "{in: 9, native: true}", 7, 0, options={"as": "passes"}),
    StepOutline("hip.event_query", "$event", 8, 1),
    StepOutline("when", "{condition: passes > 9}", 9, 0),
    StepOutline("sleep", "1s", 10, 1),
    StepOutline("else", "", 11, 0),
    StepOutline("hip.malloc", "1TiB", 12, 1),
    StepOutline("assert", "passes == 9", 13, 0),
]


def copy(row):
    if row["gpu"] < 7:
        return case("p/copy", row=row, metrics={"bandwidth": Metric(25.0, "GB/s")})
    found, wanted = (row["node"] + 1) % 4, row["node"]
    message = f"64 of 64 pages on node {found}, wanted node {wanted}; first at page 0"
    return case("p/copy", "failed", row, message=message)


def leak(rate):
    samples = [1e6 + rate * number for number in range(50)]
    used = Metric(1e6, "B", samples=50, slope=trends.slope(samples), series=trends.series(samples))
    return case("p/leak", row={"rate": rate}, metrics={"resident": used})


def with_steps():
    trace = [
        TracedCall("thread 0", "hipSetDevice", {"device": "99"}, "hipErrorInvalidDevice", line=5),
        TracedCall("thread 0", "hipMalloc", {"size": "1TiB"}, "hipErrorOutOfMemory", line=12),
    ]
    failure = {"message": "hipMalloc failed: no memory", "failure": Failure(7, 12), "trace": trace}
    return [
        case("p/steps", "failed", {"n": 1}, steps_run="irn-r--r-", **failure),
        case("p/steps", "skipped", {"n": 2}, steps_run="r--------", message="needs two GPUs"),
        case("p/steps", "failed", {"n": 3}, failure=Failure(8, 13), message="by an older release"),
    ]


def sample_run():
    links = [{"gpu": gpu, "node": node} for gpu, node in LINKS]
    assertion = "memory.cc:12: Expected equality of these values:\n  pages\n  Which is: 3"
    cases = [
        *map(copy, rows(gpu=GPUS, node=range(4), size=["256MiB", "4MiB"])),
        case("p/copy-back"),
        case("p/exit[after p/copy[gpu=1]]", "error", message="killed by SIGSEGV"),
        *(
            misplaced("p/link", row) if row["gpu"] == 7 else case("p/link", row=row)
            for row in links
        ),
        case("p/flakes", attempts=[Attempt(Status.FAILED, "the doorbell never rang")]),
        case("p/known", "xfailed", message="broken since ROCm 6.3"),
        case("p/suite", "failed", {"test": LONG_NAMES[0]}, message=assertion),
        case("p/suite", row={"test": LONG_NAMES[1]}),
        *with_steps(),
        *map(leak, (0, 8)),
        *between_peers(),
        *by_size(gpus=2),
    ]
    special = {"p/steps": {"steps": STEPS}, "peer/pairs": {"gpu_axes": ["gpu", "peer"]}}
    tests = dict.fromkeys(each.test for each in cases)
    return run(cases, tests=[replace(outline(test), **special.get(test, {})) for test in tests])

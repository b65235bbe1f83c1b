"""The result of one case, and its parts."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from enum import Enum

from planrunner.core.expectations import Sighting
from planrunner.core.records.reading import Json, build

RUNNER_TEST = "planrunner/run"
"""The test of the cases by which the runner reports a fault of the run as a whole."""
SUCCESS, NEVER_RETURNED = "success", "never returned"
"""Two of the statuses of a traced call."""


def id_of_test(case_id: str) -> str:
    return case_id.partition("[")[0]


class Status(str, Enum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    SKIPPED = "skipped"
    XFAILED = "xfailed"

    @property
    def is_bad(self) -> bool:
        return self is Status.FAILED or self is Status.ERROR


class Cause(str, Enum):
    """The cause of a bad case, where it affects what should be done about the machine."""

    HUNG_GPU = "hung_gpu"
    MISTAKE = "mistake"
    """A mistake in the plan or a plugin, which says nothing against the machine."""


_CAUSES: dict[str | None, Cause] = {cause.value: cause for cause in Cause}
"""A later release may write causes that are not listed here."""


class StepMark(str, Enum):
    """What became of a step in one case, over all its threads and passes."""

    RAN = "r"
    """It began at least once."""
    IF_FALSE = "i"
    """It was reached, and its `if` never held."""
    NATIVE = "n"
    """A loop that ran as compiled code, which keeps no record of the steps inside."""
    NOT_REACHED = "-"


@dataclass(frozen=True, slots=True)
class PageStrip:
    """Where a buffer's pages are, in order."""

    total: int
    wanted: list[int]
    runs: list[tuple[int | None, int]]
    """(node, pages), with None for unknown. Past a few hundred runs, the rest is left out."""


@dataclass(frozen=True, slots=True)
class Failure:
    """Where a case went wrong."""

    step: int | None = None
    """An index into the test's steps. None before the first step and after the last."""
    line: int | None = None
    thread: str | None = None
    expected: str | None = None
    actual: str | None = None
    pages: PageStrip | None = None
    gpus: list[str] = field(default_factory=list)
    """The addresses of the GPUs that the message names by number, which is the worker's own."""


@dataclass(frozen=True, slots=True)
class ThreadState:
    """What one thread was doing when its case went wrong."""

    name: str
    step: int | None
    state: str
    """`running` (at a crash or timeout), `failed`, `cancelled` or `finished`."""
    native_pass: int | None = None
    """The pass that it was in, from 1, if it was running a native loop."""


@dataclass(frozen=True, slots=True)
class TracedCall:
    """A call of the runtime, or a step such as `numa.set_policy`, near the end of a bad case."""

    thread: str
    call: str
    arguments: dict[str, str]
    status: str
    """`success`, an error's name, `never returned`, or for a step `failed` or `did not finish`."""
    result: str = ""
    line: int | None = None
    at_s: float = 0.0
    """When it began, in seconds after the worker took the case."""
    by_runner: bool = False
    """The runner made the call itself, to support a step or to set up or clean up the case."""


@dataclass(frozen=True, slots=True)
class Metric:
    value: float
    """The median of the samples."""
    unit: str = ""
    min: float | None = None
    """The bounds that the plan set, not the extremes of the samples."""
    max: float | None = None
    better: str | None = None
    """`higher`, `lower` or None."""
    samples: int = 1
    method: str = ""
    """How a built-in step measured it, where releases differ. Only like figures can be compared."""
    min_slope: float | None = None
    max_slope: float | None = None
    slope: float | None = None
    """The least-squares change from one sample to the next. None unless there is a series."""
    series: list[list[float]] | None = None
    """The lowest, mean and highest sample in each of several equal intervals."""

    @property
    def breaks_slope(self) -> bool:
        if self.slope is None:
            return False
        is_low = self.min_slope is not None and self.slope < self.min_slope
        return is_low or (self.max_slope is not None and self.slope > self.max_slope)

    def to_json(self) -> Json:
        data = {name: getattr(self, name) for name in self.__slots__}
        for name in ("method", "min_slope", "max_slope", "slope", "series"):
            if data[name] in (None, ""):
                del data[name]
        return data


@dataclass(frozen=True, slots=True)
class Attempt:
    """A failed attempt that `--retries` ran again."""

    status: Status
    message: str


@dataclass(slots=True)
class CaseRecord:
    id: str
    status: Status
    params: Json = field(default_factory=dict)
    """The case's row of the matrix. A size is its number of bytes."""
    message: str = ""
    """What went wrong, or why the case was skipped. It may have several lines."""
    duration_s: float = 0.0
    metrics: dict[str, Metric] = field(default_factory=dict)
    failure: Failure | None = None
    threads: list[ThreadState] = field(default_factory=list)
    output: str = ""
    attempts: list[Attempt] = field(default_factory=list)
    repetition: int = 1
    suspects: list[str] = field(default_factory=list)
    """For a worker's bad exit: the tests that it had run."""
    trace: list[TracedCall] = field(default_factory=list)
    expectations: dict[str, Sighting] = field(default_factory=dict)
    """The header's expectations that applied to this case, by key."""
    cause: Cause | None = None
    at_s: float = 0.0
    """Under `--duration`: how much of that time had gone when it ended."""
    steps_run: str = ""
    """A `StepMark` for each of the test's steps. Empty if it passed, or never began."""

    @property
    def is_planned(self) -> bool:
        """Whether it counts towards the header's `planned`. A worker's bad exit comes on top."""
        return not self.suspects

    @property
    def test(self) -> str:
        return id_of_test(self.id)

    @property
    def name(self) -> str:
        """Unique within a run, even under `--repeat`."""
        return self.id if self.repetition == 1 else f"{self.id} #{self.repetition}"

    @property
    def labels(self) -> dict[str, str]:
        """The matrix row as the id spells it: `{"size": "4MiB", "flags": "mapped+numa_user"}`.

        Ids escape commas and brackets inside values, so splitting is safe.
        """
        if not self.params:
            return {}
        pairs = (pair.partition("=") for pair in self.id.partition("[")[2][:-1].split(","))
        return {axis: label for axis, _, label in pairs}

    @property
    def flaky(self) -> bool:
        return bool(self.attempts) and not self.status.is_bad

    def to_json(self) -> Json:
        data: Json = {
            "type": "case",
            "id": self.id,
            "status": self.status.value,
            "params": self.params,
            "message": self.message,
            "duration_s": round(self.duration_s, 6),
            "metrics": {name: metric.to_json() for name, metric in self.metrics.items()},
        }
        if self.failure:
            data["failure"] = asdict(self.failure)
        if self.threads:
            data["threads"] = [asdict(thread) for thread in self.threads]
        if self.trace:
            data["trace"] = [asdict(call) for call in self.trace]
        if self.attempts:
            data["attempts"] = [asdict(attempt) for attempt in self.attempts]
            data["flaky"] = self.flaky
        if self.repetition != 1:
            data["repetition"] = self.repetition
        for key in ("output", "at_s", "steps_run", "suspects"):
            if value := getattr(self, key):
                data[key] = value
        if self.cause and self.status.is_bad:
            data["cause"] = self.cause.value
        if self.expectations:
            data["expectations"] = {key: seen.value for key, seen in self.expectations.items()}
        return data

    @classmethod
    def from_json(cls, data: Json) -> CaseRecord:
        case = cls(
            data["id"],
            Status(data["status"]),
            data.get("params") or {},
            data.get("message") or "",
            data.get("duration_s") or 0.0,
            output=data.get("output", ""),
            repetition=data.get("repetition", 1),
            suspects=data.get("suspects") or [],
            cause=_CAUSES.get(data.get("cause")),
            at_s=data.get("at_s", 0.0),
            steps_run=data.get("steps_run", ""),
        )
        if expectations := data.get("expectations"):
            case.expectations = {key: Sighting(seen) for key, seen in expectations.items()}
        if metrics := data.get("metrics"):
            case.metrics = {name: build(Metric, metric) for name, metric in metrics.items()}
        if failure := data.get("failure"):
            if pages := failure.get("pages"):
                pages = build(PageStrip, pages, runs=[tuple(run) for run in pages["runs"]])
            case.failure = build(Failure, failure, pages=pages)
        if threads := data.get("threads"):
            case.threads = [build(ThreadState, thread) for thread in threads]
        if trace := data.get("trace"):
            case.trace = [build(TracedCall, call) for call in trace]
        if attempts := data.get("attempts"):
            case.attempts = [build(Attempt, a, status=Status(a["status"])) for a in attempts]
        return case

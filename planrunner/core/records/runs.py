"""A journal's first and last lines, and the run that lies between them."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields

from planrunner.core.expectations import Expectation
from planrunner.core.machine import Machine
from planrunner.core.records.cases import CaseRecord
from planrunner.core.records.outlines import StepOutline, TestOutline
from planrunner.core.records.reading import Json, build

JOURNAL_FORMAT = 1


@dataclass(frozen=True, slots=True)
class RunHeader:
    run_id: str
    backend: str
    simulated: bool
    machine: Machine
    host: str = ""
    """The name that merged reports give this machine: its Slurm node name, or its hostname."""
    started: str = ""
    """ISO 8601, in UTC."""
    version: str = ""
    topology: str | None = None
    """What `--topology` named. Then the host is simulated too, and not only the GPUs."""
    sim_faults: list[str] = field(default_factory=list)
    shard: tuple[int, int] | None = None
    """(I, N), with I counted from 1."""
    planned: int = 0
    """How many case records a finished run has."""
    selection: list[str] = field(default_factory=list)
    """The flags that chose the cases, such as `-k` and `--tag`."""
    left_out: int | None = 0
    """How many cases of the whole plan, or of this shard of it, get no record.

    None if some do, and the whole plan cannot be expanded on this machine to count them.
    """
    has_unreached: bool = False
    """Whether the cases left out may include some that an interrupted run did not reach."""
    repeat: int = 1
    soak_s: float | None = None
    """`--duration`, in seconds. `RunEnd.extra_cases` says how many cases it added to `planned`."""
    shuffle: int | None = None
    """The seed of the cases' order."""
    plan_digest: str = ""
    """In a shard: a digest of all the shards' tests and case ids, as this machine sees them."""
    tests: list[TestOutline] = field(default_factory=list)
    rerun: list[str] = field(default_factory=list)
    """The command that runs these plans again, without any selection of cases."""
    export: list[str] = field(default_factory=list)
    """The command that writes one of their cases as C++, without the case."""
    cwd: str = ""
    """The run's working folder, which those commands need."""
    notes: list[str] = field(default_factory=list)
    """What a reader of the results should know, such as why GPU cases were skipped."""
    expectations: list[Expectation] = field(default_factory=list)
    baseline: str = ""
    """A digest of `--baseline`, with its tolerance and waivers."""

    def rerun_command(self, case_id: str | None = None) -> str:
        return self._command(self.rerun, case_id)

    def export_command(self, case_id: str | None = None) -> str:
        return self._command(self.export, case_id)

    @property
    def selection_text(self) -> str:
        return self._typed(self.selection)

    def _command(self, words: list[str], case_id: str | None) -> str:
        """A command that works from any folder.

        It starts with `cd`, since params and plans may contain relative paths too.
        """
        command = self._typed([*words, "--case", case_id] if case_id else words)
        if not (words and self.cwd):
            return command
        then = " -ErrorAction Stop; " if self.machine.os == "windows" else " && "
        return self._typed(["cd", self.cwd]) + then + command

    def _typed(self, words: list[str]) -> str:
        if self.machine.os == "windows":
            return " ".join(map(_quote_for_powershell, words))
        return shlex.join(words)

    def to_json(self) -> Json:
        data = {f.name: getattr(self, f.name) for f in fields(self)}
        data |= {"machine": self.machine.to_json(), "tests": [asdict(t) for t in self.tests]}
        data["expectations"] = [asdict(entry) for entry in self.expectations]
        return {"type": "run", "format": JOURNAL_FORMAT} | data

    @classmethod
    def from_json(cls, data: Json) -> RunHeader:
        machine = Machine.from_json(data["machine"])
        return build(
            cls,
            data,
            machine=machine,
            host=data.get("host") or machine.hostname,
            shard=tuple(data["shard"]) if data.get("shard") else None,
            expectations=[build(Expectation, entry) for entry in data.get("expectations", ())],
            tests=[
                build(TestOutline, test, steps=[build(StepOutline, s) for s in test["steps"]])
                for test in data.get("tests", ())
            ],
        )


@dataclass(frozen=True, slots=True)
class RunEnd:
    exit_code: int
    duration_s: float = 0.0
    stopped: str = ""
    """Why the run ended before its last case, if it did: a signal, `--fail-fast`, a full disk."""
    extra_cases: int = 0
    """The cases that `--duration` started beyond `planned`. `read_run` adds them to `planned`."""

    def to_json(self) -> Json:
        return {"type": "end"} | asdict(self)

    @classmethod
    def from_json(cls, data: Json) -> RunEnd:
        return build(cls, data)


@dataclass(frozen=True, slots=True)
class Run:
    """One run, as read from its journal."""

    header: RunHeader
    cases: Iterable[CaseRecord]
    """Can be iterated again and again. Each pass may read the disk, so make few and keep little."""
    end: RunEnd | None
    """None if the runner was killed, or is still going."""
    output: str = ""
    """The end of the runner's log, if it was cut short and someone kept one."""
    retrying: Iterable[CaseRecord] = ()
    """Earlier failures that this run was to retry. Each still counts until it has a new result."""

    @property
    def complete(self) -> bool:
        return self.end is not None and not self.end.stopped


@dataclass(frozen=True, slots=True)
class MissingRun:
    """A host that should have left a journal and did not."""

    host: str
    reason: str
    output: str = ""
    """The end of its log, if there is one."""


Result = Run | MissingRun


def _quote_for_powershell(word: str) -> str:
    if word.replace("\\", "/") == shlex.quote(word.replace("\\", "/")) and "," not in word:
        return word
    return "'" + word.replace("'", "''") + "'"

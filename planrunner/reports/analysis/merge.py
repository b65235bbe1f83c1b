"""Sorts journals into hosts, and notices the results that should be there and are not."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from planrunner.core.errors import ExitCode
from planrunner.core.idlist import format_id_list
from planrunner.core.records import (
    RUNNER_TEST,
    CaseRecord,
    MissingRun,
    Result,
    Run,
    RunHeader,
    Status,
    TestOutline,
)
from planrunner.core.text import count
from planrunner.reports.analysis.shards import why_shards_differ


class Gap(NamedTuple):
    """One reason why a host's results are not the whole story."""

    message: str
    is_loss: bool = False
    """Whether the host stopped early, or never started."""
    output: str = ""
    cases_not_run: int = 0
    is_error: bool = True
    """False if `--fail-fast` caused it, since the failure that stopped the run keeps it red."""

    def as_case(self, kind: str) -> CaseRecord:
        status = Status.ERROR if self.is_error else Status.SKIPPED
        return CaseRecord(f"{RUNNER_TEST}[{kind}]", status, {}, self.message, output=self.output)


@dataclass
class Host:
    """One machine's results: a journal, its shards, or nothing at all."""

    name: str
    runs: list[Run] = field(default_factory=list)
    gaps: dict[str, Gap] = field(default_factory=dict)
    """The gaps by kind. Complete once `cases` has been read."""
    stopped_in: set[str] = field(default_factory=set)
    """The test of the last record of each journal that lacks some. Under `--shuffle`, all."""
    soaked_s: list[float] = field(default_factory=list)
    """For each run, how much of `--duration` its records cover."""

    @property
    def header(self) -> RunHeader | None:
        return self.runs[0].header if self.runs else None

    @property
    def simulated(self) -> bool:
        return any(run.header.simulated for run in self.runs)

    @property
    def is_lost(self) -> bool:
        return any(gap.is_loss for gap in self.gaps.values())

    @property
    def gap_errors(self) -> int:
        """How many of the errors from `cases` stand for gaps."""
        return sum(gap.is_error for gap in self.gaps.values())

    @property
    def selection(self) -> str:
        """The flags that narrowed its run, as typed. Empty if there were none."""
        return " or ".join(
            dict.fromkeys(filter(None, (r.header.selection_text for r in self.runs)))
        )

    @property
    def left_out(self) -> int | None:
        """How many cases its journals leave out on purpose. None if they could not be counted."""
        return total_left_out(self.runs)

    @property
    def log_tail(self) -> list[str]:
        return [line for gap in self.gaps.values() for line in gap.output.splitlines()]

    @cached_property
    def outlines(self) -> dict[str, TestOutline]:
        return {test.id: test for run in self.runs for test in run.header.tests}

    def cases(self) -> Iterator[CaseRecord]:
        """Read every record once. Then give an error for each gap, so that none can look green."""
        for run in self.runs:
            recorded, any_bad, soaked_s = 0, False, 0.0
            for case in run.cases:
                recorded += case.is_planned
                any_bad = any_bad or case.status.is_bad
                soaked_s = max(soaked_s, case.at_s)
                yield _worded(case) if case.message or case.failure or case.attempts else case
            if 0 < recorded < run.header.planned:
                self.stopped_in.update([case.test] if run.header.shuffle is None else self.outlines)
            self.soaked_s.append(soaked_s)
            self._check_ending(run, recorded, any_bad)
        for kind, gap in self.gaps.items():
            if gap.is_error:
                yield gap.as_case(kind)

    def is_gap(self, case: CaseRecord) -> bool:
        return case.test == RUNNER_TEST and case.id[len(RUNNER_TEST) + 1 : -1] in self.gaps

    def _check_ending(self, run: Run, recorded: int, any_bad: bool) -> None:
        shard = "shard {}/{}".format(*run.header.shard) if run.header.shard else ""
        subject = shard or "the run"
        if not run.complete or recorded < run.header.planned:
            cases = count(run.header.planned, "case") + (f" of {shard}" if shard else "")
            message = f"{recorded:,} of {cases} recorded: {_why_incomplete(run)}"
            if recorded > run.header.planned:  # Only the end counts the cases of `--duration`.
                message = f"{subject} ended after {count(recorded, 'case')}: {_why_incomplete(run)}"
            not_run = max(run.header.planned - recorded, 0)
            is_meant = any_bad and _why_incomplete(run).startswith("--fail-fast")
            gap = Gap(message, True, run.output, not_run, is_error=not is_meant)
            self.gaps[f"incomplete {shard or 'run'}"] = gap
        elif recorded > run.header.planned:
            message = f"{subject} has {recorded:,} records, and planned {run.header.planned:,}"
            remedy = "its journal has been added to; give the one that `run` wrote"
            self.gaps[f"surplus records of {subject}"] = Gap(f"{message}: {remedy}")
        elif not any_bad and (code := _exit_code(run)) not in (ExitCode.OK, ExitCode.NOTHING_RAN):
            self.gaps[f"exit status of {subject}"] = Gap(f"{subject} ended with exit status {code}")


def merge(results: Sequence[Result], all_shards: bool | None = None) -> list[Host]:
    """Give the hosts in the order of their names.

    `all_shards` says whether an absent shard is an error. By default it is, unless there is just
    one run: a shard must be able to report on itself.
    """
    runs = [result for result in results if isinstance(result, Run)]
    hosts = _group(runs)
    sharded = [host for host in hosts if _shards(host)]
    for group in [sharded] if share_one_matrix(sharded) else [[host] for host in sharded]:
        _check_shards(group, len(runs) > 1 if all_shards is None else all_shards)
    _check_idle(hosts)
    by_name = {host.name: host for host in hosts}
    for absent in (result for result in results if isinstance(result, MissingRun)):
        host = by_name.setdefault(absent.host, Host(absent.host))
        host.gaps["no results"] = Gap(f"no results: {absent.reason}", True, absent.output)
    return sorted(by_name.values(), key=lambda host: host.name)


def total_left_out(runs: Sequence[Run]) -> int | None:
    counts = [run.header.left_out for run in runs]
    return None if None in counts else sum(filter(None, counts))


def share_one_matrix(hosts: Sequence[Host]) -> bool:
    """Whether the hosts split one run between them, as the parallel jobs of a CI pipeline do."""
    parts = [frozenset(_shards(host)) for host in hosts]
    if not all(parts) or len(set(parts)) < 2:
        return False
    return not any(len(part) == max(total for _, total in part) for part in parts)


def _worded(case: CaseRecord) -> CaseRecord:
    """Convert a case's text fields to strings, since a journal may hold any JSON there."""
    case.message = str(case.message)
    if failure := case.failure:
        expected, actual = (v if v is None else str(v) for v in (failure.expected, failure.actual))
        if (expected, actual) != (failure.expected, failure.actual):
            case.failure = replace(failure, expected=expected, actual=actual)
    if case.attempts:
        case.attempts = [replace(tried, message=str(tried.message)) for tried in case.attempts]
    return case


def _group(runs: Sequence[Run]) -> list[Host]:
    """Group runs by host. An overlapping run becomes another host, so that no result is lost."""
    copies: dict[str, list[Host]] = defaultdict(list)
    for run in runs:
        name, shard = run.header.host or run.header.machine.hostname, run.header.shard
        known = copies[name]
        if not known:
            known.append(Host(name, [run]))
        elif shard and _lacks(known[0], shard):
            known[0].runs.append(run)
        else:
            gap = Gap(_describe_overlap(name, known[0], run))
            known.append(Host(f"{name} ({len(known) + 1})", [run], {"repeated": gap}))
    return [host for known in copies.values() for host in known]


def _lacks(host: Host, shard: tuple[int, int]) -> bool:
    present = _shards(host)
    return bool(present) and shard not in present and shard[1] == present[0][1]


def _describe_overlap(name: str, first: Host, run: Run) -> str:
    if (shard := run.header.shard) and shard in _shards(first):
        return f"shard {shard[0]}/{shard[1]} of {name} is repeated; give each shard once"
    ids = f"runs {first.runs[0].header.run_id} and {run.header.run_id}"
    return f"host {name} is repeated ({ids}); give one run, or one set of shards, for each host"


def _check_shards(hosts: Sequence[Host], needs_all: bool) -> None:
    if any("repeated" in host.gaps for host in hosts) and len(hosts) == 1:
        return
    gaps = hosts[0].gaps
    seen = Counter(shard for host in hosts for shard in _shards(host))
    totals = sorted({total for _, total in seen})
    if len(totals) > 1:
        ways = " and ".join(map(str, totals))
        gaps["mismatched shards"] = Gap(f"the shards do not fit together: they are out of {ways}")
        return
    (total,) = totals
    if needs_all and (absent := [i for i in range(1, total + 1) if (i, total) not in seen]):
        gaps["missing shards"] = Gap(_say_shards(absent, total, "missing"))
    if repeated := [index for (index, _), times in seen.items() if times > 1]:
        gaps["repeated shards"] = Gap(_say_shards(repeated, total, "repeated"))
    runs = [run for host in hosts for run in host.runs]
    if misfit := why_shards_differ([run.header for run in runs]):
        gaps["mismatched shards"] = Gap(misfit)
    idle = [run.header.shard[0] for run in runs if run.header.shard and _skipped_all(run)]
    if idle and any(_exit_code(run) != ExitCode.NOTHING_RAN for run in runs):
        message = f"{_say_shards(idle, total, 'without a result')}: every case was skipped"
        gaps["skipped shards"] = Gap(message)


def _skipped_all(run: Run) -> bool:
    """Whether a run skipped every case. An empty shard does not count."""
    if _exit_code(run) != ExitCode.NOTHING_RAN:
        return False
    return {case.status for case in run.cases} == {Status.SKIPPED}


def _say_shards(indexes: Sequence[int], total: int, state: str) -> str:
    if len(indexes) == 1:
        return f"shard {indexes[0]}/{total} is {state}"
    return f"shards {format_id_list(indexes)} of {total} are {state}"


def _check_idle(hosts: Sequence[Host]) -> None:
    """Add a gap to each host that ran nothing, so that the others' passes do not hide it."""
    idle = [h for h in hosts if all(_exit_code(run) == ExitCode.NOTHING_RAN for run in h.runs)]
    if len(idle) < len(hosts) and not share_one_matrix(hosts):
        for host in idle:
            host.gaps["nothing ran"] = Gap("nothing ran here: every case was skipped")


def _shards(host: Host) -> list[tuple[int, int]]:
    return [run.header.shard for run in host.runs if run.header.shard]


def _exit_code(run: Run) -> int | None:
    return run.end.exit_code if run.end else None


def _why_incomplete(run: Run) -> str:
    if run.end is None:
        return "the runner was killed, or is still going"
    return run.end.stopped or "its journal lacks records"

"""Drafts an `--expectations` file from a run's failures."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import yaml

from planrunner.core.expectations import NO_SKIPS, PASSED_THOUGH
from planrunner.core.machine import Machine
from planrunner.core.records import Attempt, CaseRecord, Result, Status
from planrunner.core.text import one_line, shorten
from planrunner.reports.analysis.merge import Host, merge
from planrunner.reports.analysis.results import case_id
from planrunner.reports.wording import first_line

_HEADING = (
    "# Drafted by `planrunner report`. Read each entry, and replace its reason with the cause or\n"
    "# a link to the bug. Then give this file to `planrunner run --expectations`.\n"
)
_CRASH = re.compile(
    r"timed out after|the (worker|test program) (was killed by \w+|crashed|exited with status)"
)
_BEFORE_THE_STEPS = re.compile("while starting up|before this case began")
_WORSE_THAN_OTHERS = re.compile("the baseline (has|passed it)| against a median of ")
_ASSERTION = re.compile(r"`[^`]+` is false")
_FIGURE = re.compile(r"\S*\d\S*")
_PASSES = re.compile(r"In the \d.*\.")
_SHORTEST_MATCH, _LONGEST_TEXT = 8, 200


class Draft(NamedTuple):
    text: str
    entries: int
    left_out: int
    """How many bad cases have no entry. Comments in the text say why."""


class _Symptom(NamedTuple):
    expect: str
    match: str = ""


@dataclass(slots=True)
class _History:
    """One case, over its tries and rounds on the hosts of one kind."""

    labels: dict[str, str]
    failures: dict[_Symptom, str] = field(default_factory=dict)
    """An example message for each symptom."""
    bad_on: set[str] = field(default_factory=set)
    passed_on: set[str] = field(default_factory=set)
    obstacle: str = ""

    def symptoms(self) -> dict[_Symptom, str]:
        if self.obstacle:
            return {}
        if self.passed_on:
            return {each._replace(expect="flaky"): text for each, text in self.failures.items()}
        # Without `match`, only a crash or a hang in the case's own steps is excused.
        return {
            _Symptom("error") if each.expect == "error" else each: text
            for each, text in self.failures.items()
        }


def draft_expectations(results: Sequence[Result]) -> Draft:
    kinds: dict[str, list[Host]] = defaultdict(list)
    for host in merge(results, all_shards=True):
        if host.header:
            kinds[_condition(host.header.machine)].append(host)
    entries: list[dict[str, str]] = []
    remarks: list[str] = []
    for condition, hosts in kinds.items():
        tests = _histories(hosts)
        # A glob would also cover the cases that were not run, and nothing is known of those.
        is_whole = all(host.left_out == 0 and not host.gaps for host in hosts)
        for test, cases in tests.items():
            entries += _entries(test, cases, condition, is_whole)
            remarks += (f"{name}: {case.obstacle}" for name, case in cases.items() if case.obstacle)
    text = _HEADING + "".join(
        "\n" + yaml.safe_dump([entry], sort_keys=False, allow_unicode=True, width=1 << 20)
        for entry in entries
    )
    if remarks:
        text += "\n# These have no entry:\n" + "".join(f"# {one_line(r)}\n" for r in remarks)
    return Draft(text, len(entries), len(remarks))


def _condition(machine: Machine) -> str:
    """The entry's `if`, which limits it to this backend, architecture and release."""
    parts = [f"machine.backend == {machine.backend!r}"]
    if machine.gpus:
        parts.append(f"machine.gpu(0).arch == {machine.gpus[0].arch!r}")
    if machine.rocm_version:
        parts.append(f"machine.rocm_version == {list(machine.rocm_version)}")
    elif machine.runtime_version:
        parts.append(f"machine.runtime_version == {list(machine.runtime_version)}")
    return " and ".join(parts)


def _histories(hosts: Sequence[Host]) -> dict[str, dict[str, _History]]:
    tests: dict[str, dict[str, _History]] = defaultdict(dict)
    for host in hosts:
        for case in host.cases():
            if case.status is Status.SKIPPED or host.is_gap(case):
                continue
            history = tests[case.test].setdefault(case.id, _History(case.labels))
            if case.status is Status.PASSED:
                history.passed_on.add(host.name)
            for tried in (*case.attempts, Attempt(case.status, case.message)):
                if tried.status.is_bad:
                    history.bad_on.add(host.name)
                    history.obstacle = history.obstacle or _obstacle(case, tried, host)
                    history.failures.setdefault(_symptom(tried), tried.message)
    for history in (each for cases in tests.values() for each in cases.values()):
        if history.bad_on and (healthy := history.passed_on - history.bad_on):
            history.obstacle = f"it passed on {min(healthy)}, a machine of the same kind"
    return tests


def _obstacle(case: CaseRecord, tried: Attempt, host: Host) -> str:
    """Why a failure should not be written down as known."""
    headline = shorten(first_line(tried.message), _LONGEST_TEXT)
    if case.test not in host.outlines:
        return "this is a fault of the machine or the run, which no entry excuses"
    if headline.startswith((PASSED_THOUGH, NO_SKIPS)):
        return headline
    if _WORSE_THAN_OTHERS.search(headline):
        return f"its own checks did not fail, so it needs a waiver: {headline}"
    is_crash = _CRASH.match(headline) and not _BEFORE_THE_STEPS.search(headline)
    if tried.status is Status.ERROR and not is_crash:
        return f"this is no crash or hang in its steps, and may be the plan's mistake: {headline}"
    return ""


def _symptom(tried: Attempt) -> _Symptom:
    if tried.status is Status.ERROR:
        return _Symptom("error", crash[0] if (crash := _CRASH.match(tried.message)) else "")
    # Figures vary from run to run. Each line may be a separate failure, and all must match.
    first, *others = tried.message.split("\n")
    steady = _ASSERTION.findall(first) or _FIGURE.split(first)
    match = max((part.strip() for part in steady), key=len)[:_LONGEST_TEXT]
    is_in_all = all(match in line or _PASSES.fullmatch(line) for line in others)
    return _Symptom("fail", match if is_in_all and len(match) >= _SHORTEST_MATCH else "")


def _entries(
    test: str, cases: dict[str, _History], condition: str, is_whole: bool
) -> Iterator[dict[str, str]]:
    alike: dict[_Symptom, dict[str, str]] = defaultdict(dict)
    for name, case in cases.items():
        for symptom, message in case.symptoms().items():
            alike[symptom][name] = message
    for symptom, messages in alike.items():
        rows = {name: cases[name].labels for name in messages}
        others = [case.labels for name, case in cases.items() if name not in messages]
        axes = _telling_axes(list(rows.values()), others) if is_whole else None
        globs: dict[str, str] = {}
        for name, row in rows.items():
            globs.setdefault(name if axes is None else _glob(test, row, axes), name)
        for glob, name in globs.items():
            # A glob cannot escape a star that is part of a label.
            starred = [f"{axis} == {label!r}" for axis, label in rows[name].items() if "*" in label]
            entry = {
                "case": glob,
                "expect": symptom.expect,
                "reason": shorten(one_line(first_line(messages[name])), _LONGEST_TEXT) or "unknown",
                "match": symptom.match,
                "if": " and ".join([condition, *starred]),
            }
            yield {key: text for key, text in entry.items() if text}


def _telling_axes(bad: list[dict[str, str]], others: list[dict[str, str]]) -> list[str] | None:
    """Few axes that still tell the bad rows from the others. None if no glob should be tried."""
    axes = list(bad[0])
    is_regular = all(list(row) == axes for row in (*bad, *others))
    if not is_regular or any("*" in label for row in bad for label in row.values()):
        return None
    for axis in reversed(list(axes)):
        rest = [each for each in axes if each != axis]
        seen = {tuple(map(row.get, rest)) for row in bad}
        if seen.isdisjoint(tuple(map(row.get, rest)) for row in others):
            axes = rest
    return axes


def _glob(test: str, row: dict[str, str], axes: list[str]) -> str:
    if not axes:
        return test
    return case_id(test, {axis: label if axis in axes else "*" for axis, label in row.items()})

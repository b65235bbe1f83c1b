"""The one finding that accounts for all the failures. Every report gives it in these words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from planrunner.core.idlist import name_ids
from planrunner.core.records import CaseRecord, Status
from planrunner.core.text import count, one_line, shorten
from planrunner.reports.analysis.blame import GPU, NODE, NODE_AXIS, Clue, Suspect, blame
from planrunner.reports.analysis.factors import shared_labels
from planrunner.reports.analysis.gpus import Part, gpu_axes, gpus_of
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.results import TestResults
from planrunner.reports.analysis.troubles import Troubles
from planrunner.reports.wording import listing

_NODE_NAME = "NUMA node"
_MOST_NAMED = 3
_LONGEST_REASON = 300


class Group(NamedTuple):
    """Failures that one clause accounts for."""

    cases: int
    place: str
    """The text that follows `is` or `are` in the finding."""


class Blamed(NamedTuple):
    suspect: Suspect
    cases: int
    clues: Sequence[Clue]


@dataclass
class Diagnosis:
    """The finding that accounts for one host's failures."""

    host: Host
    cases: int = 0
    text: str = ""
    brief: str = ""
    """A few words, for a list of hosts."""
    blamed: list[Blamed] = field(default_factory=list)
    """The blamed parts, the one with the most failures first."""
    unblamed_gpus: Counter[int] = field(default_factory=Counter)
    """The other failures of each GPU. Empty if they are spread over most of the GPUs."""

    def parts(self, kind: str) -> Counter[int]:
        """How many failures are put down to each GPU, or to each node."""
        counts: Counter[int] = Counter()
        for group in self.blamed:
            if group.suspect.kind == kind:
                counts.update(dict.fromkeys(group.suspect.numbers, group.cases))
        return counts

    @property
    def blamed_parts(self) -> str:
        """The blamed parts, named by number alone."""
        return _parts(self.blamed)

    @property
    def whereabouts(self) -> str:
        """The nodes and GPUs that are worth a look, or nothing."""
        nodes = [name_ids(_NODE_NAME, [node]) for node in self.parts(NODE)]
        return listing(nodes + [str(part) for part, _ in self.gpus if part.device.where], 2)

    @property
    def gpus(self) -> list[tuple[Part, int]]:
        """The GPUs that are worth a look, each with its number of failures."""
        counts, devices = self.parts(GPU) + self.unblamed_gpus, gpus_of(self.host)
        return [(Part(number, devices[number]), cases) for number, cases in counts.most_common()]

    def name(self, suspect: Suspect) -> str:
        if suspect.kind == NODE:
            return name_ids(_NODE_NAME, suspect.numbers)
        devices = gpus_of(self.host)
        return listing([devices[number].named(number) for number in sorted(suspect.numbers)])


def diagnose(
    troubles: Troubles, tests: Mapping[str, TestResults], index: int, noun: str = "failure"
) -> Diagnosis:
    """Diagnose one host. `index` is its index in the tests, and `noun` names a failed case."""
    host = troubles.host
    found = Diagnosis(host, troubles.cases)
    if not troubles.cases:
        return found
    suspects = blame(troubles.clues, tests, host, index)
    for suspect in dict.fromkeys(suspects.values()):
        clues = [clue for clue, own in suspects.items() if own == suspect]
        found.blamed.append(Blamed(suspect, sum(troubles.clues[c] for c in clues), clues))
    found.blamed.sort(key=lambda group: -group.cases)
    rest = Counter({clue: n for clue, n in troubles.clues.items() if clue not in suspects})
    gpus = Counter(gpu for clue in rest.elements() for gpu in clue.gpus)
    if len(gpus) <= max(len(gpus_of(host)) / 2, 1):
        found.unblamed_gpus = gpus
    groups = [*_blamed_groups(found), *_other_groups(troubles, found, rest)]
    sentences = [_wrong_machine(troubles.faults)] if troubles.faults else []
    if groups:
        nouns = _nouns(troubles, noun)
        sentences.append(_account(groups, nouns, "other " if troubles.faults else ""))
    if troubles.clues:
        sentences += _in_common(found, troubles.clues, tests, index)
    if found.parts(GPU) and not found.parts(NODE) and not gpus:
        sentences.append("Cases on other GPUs passed.")
    found.text = one_line(" ".join(sentences))
    found.brief = _brief(troubles, found)
    return found


def across_hosts(diagnoses: Sequence[Diagnosis], hosts: int, noun: str = "failure") -> str:
    """One finding for all the hosts, or empty if nothing failed. `hosts` counts them all."""
    failing = sorted((each for each in diagnoses if each.cases), key=lambda each: -each.cases)
    if hosts == 1 or not failing:
        return failing[0].text if failing else ""
    if len(failing) == 1:
        (only,) = failing
        return f"Of {hosts:,} hosts, only {only.host.name} has {noun}s. {only.text}"
    alike: dict[str, list[str]] = {}
    for each in failing:
        alike.setdefault(each.brief, []).append(each.host.name)
    ranked = sorted(alike.items(), key=lambda item: -len(item[1]))
    kinds = [f"{listing(names, _MOST_NAMED)}: {brief}" for brief, names in ranked[:_MOST_NAMED]]
    if others := sum(len(names) for _, names in ranked[_MOST_NAMED:]):
        kinds.append(f"and {count(others, 'more host')}")
    subject = _every(sum(each.cases for each in failing), noun, f"{noun}s")
    return f"{subject} are on {len(failing):,} of {hosts:,} hosts ({'; '.join(kinds)})."


def _blamed_groups(found: Diagnosis) -> Iterator[Group]:
    for suspect, cases, _ in found.blamed[:_MOST_NAMED]:
        preposition = "between" if len(suspect.numbers) > 1 else "on"
        yield Group(cases, f"{preposition} {found.name(suspect)}")
    if others := found.blamed[_MOST_NAMED:]:
        yield Group(sum(group.cases for group in others), f"on {_parts(others)}")


def _parts(groups: Sequence[Blamed]) -> str:
    numbers: dict[str, set[int]] = {}
    for suspect, _, _ in groups:
        numbers.setdefault(suspect.kind, set()).update(suspect.numbers)
    return listing([name_ids(_NODE_NAME if k == NODE else k, own) for k, own in numbers.items()])


def _other_groups(troubles: Troubles, found: Diagnosis, rest: Counter[Clue]) -> Iterator[Group]:
    if rest:
        yield Group(rest.total(), f"in {_tests(rest)}{_on_which_gpus(found, rest)}")
    if troubles.mistakes:
        yield Group(troubles.mistakes, "due to a mistake in the plan or an outdated known failure")
    if troubles.bad_exits:
        yield Group(troubles.bad_exits, "from a worker process that did not exit cleanly")


def _on_which_gpus(found: Diagnosis, clues: Counter[Clue]) -> str:
    devices, gpus = gpus_of(found.host), {gpu for clue in clues for gpu in clue.gpus}
    if not gpus:
        return ", whose results name no GPU" if found.parts(GPU) else ""
    if not found.unblamed_gpus:
        share = f"all {len(gpus):,}" if len(gpus) == len(devices) else f"{len(gpus):,} of the"
        return ", spread over " + ("both GPUs" if len(devices) == 2 else f"{share} GPUs")
    if not all(clue.gpus for clue in clues):
        return ""
    return f", on {devices[min(gpus)].named(min(gpus)) if len(gpus) == 1 else name_ids(GPU, gpus)}"


def _tests(clues: Counter[Clue]) -> str:
    tests = Counter(clue.test for clue in clues.elements())
    names = [test for test, _ in tests.most_common()]
    if len(names) > _MOST_NAMED:
        names[2:] = [count(len(names) - 2, "other test")]
    return listing(names)


def _wrong_machine(faults: Sequence[CaseRecord]) -> str:
    reasons = [_reason(fault) for fault in faults[:_MOST_NAMED]]
    if len(faults) > _MOST_NAMED:
        reasons.append(f"and {len(faults) - _MOST_NAMED:,} more")
    text = "; ".join(reasons)
    if text.startswith("the "):  # It is a sentence about the machine already.
        return f"T{text[1:]}."
    return f"The machine is not as required: {text}."


def _reason(fault: CaseRecord) -> str:
    return shorten(fault.message.strip().partition("\n")[0], _LONGEST_REASON).removesuffix(".")


def _nouns(troubles: Troubles, noun: str) -> tuple[str, str]:
    """The singular and plural for these bad cases, matching the counts beside the finding."""
    if Status.ERROR not in troubles.statuses:
        return noun, f"{noun}s"
    error = noun.replace("failure", "error")
    return error, f"{error}s" if len(troubles.statuses) == 1 else f"{noun}s and errors"


def _every(cases: int, singular: str, plural: str) -> str:
    if cases == 1:
        return f"The only {singular}"
    return f"Both {plural}" if cases == 2 and " and " not in plural else f"All {cases:,} {plural}"


def _account(groups: Sequence[Group], nouns: tuple[str, str], other: str) -> str:
    singular, plural = (other + noun for noun in nouns)
    clauses = [f"{'is' if g.cases == 1 else 'are'} {g.place}" for g in groups]
    if len(groups) == 1:
        return f"{_every(groups[0].cases, singular, plural)} {clauses[0]}."
    *most, last = (f"{g.cases:,} {clause}" for g, clause in zip(groups, clauses, strict=True))
    return f"Of {sum(g.cases for g in groups):,} {plural}, {', '.join(most)}, and {last}."


def _in_common(
    found: Diagnosis, clues: Counter[Clue], tests: Mapping[str, TestResults], index: int
) -> Iterator[str]:
    """The labels that all the failures share, or else those of the test that has most of them."""
    by_test = Counter(clue.test for clue in clues.elements())
    said = {axis for test in by_test for axis in gpu_axes(found.host.outlines.get(test))}
    said.update([NODE_AXIS] if found.parts(NODE) else [])
    ((main, cases),) = by_test.most_common(1)
    choices = {}
    if clues.total() == found.cases:
        choices[{1: "It has", 2: "Both have"}.get(found.cases, "They all have")] = list(by_test)
    if 1 < cases < found.cases < 2 * cases:
        choices[f"The {cases:,} in {main} all have"] = [main]
    for subject, names in choices.items():
        conditions = shared_labels([tests[name] for name in names], index)
        if labels := [each.text for each in conditions if each.axis not in said]:
            yield f"{subject} {' and '.join(labels)}."
            return


def _brief(troubles: Troubles, found: Diagnosis) -> str:
    if troubles.faults:
        return shorten(one_line(_reason(troubles.faults[0])), 120)
    if found.blamed:
        return found.blamed_parts
    if troubles.clues:
        return one_line(_tests(troubles.clues))
    return "a mistake in the plan" if troubles.mistakes else "a worker's bad exit"

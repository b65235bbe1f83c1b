"""Attributes failures to a GPU, a pair of GPUs or a NUMA node, where the passes support that.

Each test is judged on its own, so that a bug that shows on every GPU neither hides a bad GPU nor is
blamed on it. A test that passed nowhere has no evidence, and follows the tests that do.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from planrunner.core.records import CaseRecord
from planrunner.reports.analysis.conditions import log_choose
from planrunner.reports.analysis.evidence import Evidence
from planrunner.reports.analysis.gpus import gpu_axes, gpus_in, gpus_of
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.results import TestResults

GPU, NODE = "GPU", "node"
NODE_AXIS = "node"
_COINCIDENCE = math.log(0.05)
_MAJORITY = 0.75
_STRAY = 0.1
"""A part with under this share of the worst part's failures is not blamed beside it."""


class Clue(NamedTuple):
    """The parts that some of a test's cases involve."""

    test: str
    gpus: frozenset[int]
    nodes: frozenset[int]

    @classmethod
    def of(cls, bad: CaseRecord, host: Host) -> Clue:
        """A bad case's parts. The node its pages should be on overrides the row's CPU node."""
        gpus = {part.number for part in gpus_in(bad, host)}
        nodes = _numbers([bad.labels.get(NODE_AXIS)])
        if failure := bad.failure:
            gpus.update(n for n, gpu in enumerate(gpus_of(host)) if gpu.pci in failure.gpus)
            if failure.pages and len(failure.pages.wanted) == 1:
                nodes = frozenset(failure.pages.wanted)
        return cls(bad.test, frozenset(gpus), nodes)

    def parts(self, kind: str) -> frozenset[int]:
        return self.gpus if kind == GPU else self.nodes


class Suspect(NamedTuple):
    kind: str
    numbers: frozenset[int]
    """One part's number, or those of GPUs that only fail together, as a bad link's ends do."""

    def explains(self, clue: Clue) -> bool:
        parts = clue.parts(self.kind)
        return bool(parts) and (self.numbers <= parts or parts <= self.numbers)


def blame(
    failures: Counter[Clue], tests: Mapping[str, TestResults], host: Host, index: int
) -> dict[Clue, Suspect]:
    """The suspect of each clue that has one. `index` is the host's, in the tests."""
    by_test: dict[str, Counter[Clue]] = {}
    for clue, cases in failures.items():
        by_test.setdefault(clue.test, Counter())[clue] = cases
    suspects: dict[Suspect, None] = {}
    chosen: dict[str, list[Suspect]] = {}
    for test, own in sorted(by_test.items(), key=lambda item: -item[1].total()):
        chosen[test] = _already(suspects, own) or _standing_out(
            own, _passes(tests[test], host, index)
        )
        suspects |= dict.fromkeys(chosen[test])
    return {
        clue: suspect
        for test, own in by_test.items()
        for suspect in reversed(chosen[test] or _already(suspects, own))
        for clue in filter(suspect.explains, own)
    }


def _already(suspects: Mapping[Suspect, None], failures: Counter[Clue]) -> list[Suspect]:
    return [suspect for suspect in suspects if all(map(suspect.explains, failures))][:1]


def _standing_out(failures: Counter[Clue], passes: Counter[Clue]) -> list[Suspect]:
    """Blame GPUs or nodes: whichever needs fewer suspects, or contradicts fewer passes."""
    covers = [list(_cover(kind, failures)) for kind in (GPU, NODE)]
    sound = [cover for cover in covers if cover and _is_borne_out(cover, failures, passes)]
    return min(sound, key=lambda cover: (len(cover), _explained(cover, passes)), default=[])


def _cover(kind: str, failures: Counter[Clue]) -> Iterator[Suspect]:
    """As few parts as account for the failures, the worst first."""
    left, least = Counter({c: n for c, n in failures.items() if c.parts(kind)}), 0.0
    while left:
        counts: Counter[int] = Counter()
        for clue, cases in left.items():
            counts.update(dict.fromkeys(clue.parts(kind), cases))
        ((worst, cases),) = counts.most_common(1)
        if cases < least:
            return
        least = least or _STRAY * cases
        own = [clue for clue in left if worst in clue.parts(kind)]
        yield Suspect(kind, frozenset.intersection(*(clue.parts(kind) for clue in own)))
        for clue in own:
            del left[clue]


def _is_borne_out(cover: Sequence[Suspect], failures: Counter[Clue], passes: Counter[Clue]) -> bool:
    kind = cover[0].kind
    accused = {number for suspect in cover for number in suspect.numbers}
    cleared = {number for clue in passes for number in clue.parts(kind)} - accused
    failed, passed = _explained(cover, failures), _explained(cover, passes)
    if len(cleared) < len(cover) or failed < _MAJORITY * failures.total():
        return False
    if not passed or (kind == GPU and len(cover) == 1):
        return True
    share = (failed + passed) / (failures.total() + passes.total())
    ways = log_choose(len(accused) + len(cleared), len(accused))
    return ways + failed * math.log(share) < _COINCIDENCE


def _explained(cover: Sequence[Suspect], clues: Counter[Clue]) -> int:
    return sum(n for clue, n in clues.items() if any(each.explains(clue) for each in cover))


def _passes(test: TestResults, host: Host, index: int) -> Counter[Clue]:
    """Count a test's passes by clue. A case with no node is taken to use its GPUs' nodes."""
    evidence, devices = Evidence.gather([test], index, ()), gpus_of(host)
    axes = [axis for axis in gpu_axes(host.outlines.get(test.id)) if axis in evidence.columns]
    nodes = evidence.columns.get(NODE_AXIS, [None] * len(evidence.good))
    rows = Counter(zip(evidence.good, nodes, *(evidence.columns[a] for a in axes), strict=True))
    passes: Counter[Clue] = Counter()
    for (is_pass, node, *labels), cases in rows.items():
        if is_pass:
            gpus = frozenset(number for number in _numbers(labels) if number < len(devices))
            near = frozenset(home for gpu in gpus if (home := devices[gpu].node) is not None)
            passes[Clue(test.id, gpus, _numbers([node]) or near)] += cases
    return passes


def _numbers(labels: Sequence[str | None]) -> frozenset[int]:
    return frozenset(int(each) for each in labels if each and each.isdecimal() and len(each) < 10)

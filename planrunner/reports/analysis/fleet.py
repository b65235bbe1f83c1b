"""Compares hosts: which failed, which differ, and whose figures are outliers."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from planrunner.core.records import RUNNER_TEST
from planrunner.core.text import count, one_line, shorten
from planrunner.reports.analysis.facts import ABSENT, UNKNOWN, comparable_facts
from planrunner.reports.analysis.gpus import (
    Numbering,
    fullest,
    gpus_labelled,
    gpus_of,
    whereabouts,
)
from planrunner.reports.analysis.merge import Host, share_one_matrix
from planrunner.reports.analysis.realism import Realism
from planrunner.reports.analysis.results import Series, TestResults, case_id
from planrunner.reports.analysis.tally import SKIPPED, Tally
from planrunner.reports.analysis.troubles import Troubles
from planrunner.reports.wording import figure, gist, listing

FEWEST_PEERS = 3
_MOST_FAULTS = 2
_LONGEST_MESSAGE = 200
_LEAST_DEVIATION = 0.10
_SPREADS = 5 * 1.4826
"""Five standard deviations, in median absolute deviations, which outliers cannot inflate."""


@dataclass(frozen=True)
class Difference:
    fact: str
    usual: str | None
    """What more than half of the hosts have, if anything."""
    others: dict[str, list[str]]
    """Every other value, with its hosts."""


@dataclass(frozen=True, slots=True)
class Outlier:
    host: str
    case: str
    metric: str
    unit: str
    value: float
    median: float
    bounds: tuple[float, float]
    better: str | None
    simulated: bool
    gpus: str = ""
    """The addresses and serials of the case's GPUs."""

    @property
    def deviation(self) -> float:
        return (self.value - self.median) / abs(self.median)

    @property
    def is_welcome(self) -> bool:
        return self.better == ("higher" if self.value > self.median else "lower")

    def __str__(self) -> str:
        return (
            f"{self.metric} {figure(self.value, self.unit, self.bounds)} against a median of "
            f"{figure(self.median, '', self.bounds)} "
            f"({self.deviation:+.0%}{', simulated' * self.simulated})"
        ) + (f" on {self.gpus}" if self.gpus else "")


@dataclass
class HostStanding:
    index: int
    name: str
    tally: Tally
    reasons: list[str]
    """Why the host needs a look. Empty if it does not."""
    shortfall: str = ""
    """Set if the host ran fewer cases than the majority. It is then among `reasons` too."""

    @property
    def state(self) -> str:
        return "odd" if self.reasons and not self.tally.bad else self.tally.headline


@dataclass(frozen=True)
class Fleet:
    standings: list[HostStanding]
    """Hosts with failures first, then odd ones, then the rest."""
    differences: list[Difference]
    outliers: list[Outlier]
    """The furthest from the median first."""

    @property
    def suspects(self) -> list[HostStanding]:
        return [host for host in self.standings if host.reasons]


def survey(
    troubles: Sequence[Troubles], tests: Sequence[TestResults], places: Sequence[str]
) -> Fleet:
    """Compare the hosts. `places` has, for each host, the parts that its failures are on."""
    hosts = [each.host for each in troubles]
    differences = _differences(hosts)
    reference = fullest(map(gpus_of, hosts))
    numberings = [Numbering(reference, host) for host in hosts]
    outliers = [
        outlier
        for test in tests
        for series in test.series.values()
        for outlier in _outliers(hosts, numberings, test, series)
    ]
    outliers.sort(key=lambda outlier: (outlier.is_welcome, -abs(outlier.deviation)))
    oddities = _oddities(differences, outliers)
    standings = [
        _standing(i, troubles[i], tests, places[i], oddities[host.name])
        for i, host in enumerate(hosts)
    ]
    if not share_one_matrix(hosts):
        _note_short_runs([host for host in standings if not hosts[host.index].gaps], hosts, tests)
    standings.sort(key=lambda host: (-host.tally.bad, not host.reasons))
    return Fleet(standings, differences, outliers)


def _standing(
    index: int,
    troubles: Troubles,
    tests: Sequence[TestResults],
    place: str,
    oddities: list[str],
) -> HostStanding:
    host, tally, failing = troubles.host, Tally(), []
    faults = Counter(fault.test for fault in troubles.faults)
    for test in tests:
        own = test.tally(index)
        tally.update(own)
        if own.bad > faults[test.id] + (host.gap_errors if test.id == RUNNER_TEST else 0):
            failing.append(test.id)
    reasons = [gap.message for gap in host.gaps.values()]
    reasons += [_briefly(fault.message) for fault in troubles.faults[:_MOST_FAULTS]]
    if (untold := faults.total() - _MOST_FAULTS) > 0:
        reasons[-1] += f" (and {count(untold, 'more fault')})"
    if failures := tally.bad - host.gap_errors - faults.total():
        where = f", on {place}" if place else ""
        reasons.append(f"{count(failures, 'failure')} in {listing(failing, 3)}{where}")
        if first := next(iter(troubles.messages.values()), None):
            reasons[-1] += f"{'; the first' if failures > 1 else ''}: {_briefly(first)}"
    return HostStanding(index, host.name, tally, reasons + oddities)


def _briefly(message: str) -> str:
    return shorten(one_line(gist(message)), _LONGEST_MESSAGE)


def _note_short_runs(
    finished: Sequence[HostStanding], hosts: Sequence[Host], tests: Sequence[TestResults]
) -> None:
    """Flag hosts that ran fewer cases than most, since they could pass by skipping."""
    is_soak = any(run.header.soak_s for host in hosts for run in host.runs)
    ran = [_ran_at_first(host.index, tests) if is_soak else host.tally.ran for host in finished]
    for usual, holders in Counter(ran).items():
        for host, own in zip(finished, ran, strict=True) if 2 * holders > len(finished) else ():
            if own < usual:
                host.shortfall = f"ran {count(own, 'case')}; most ran {usual:,}"
                host.reasons.append(host.shortfall)


def _ran_at_first(host: int, tests: Sequence[TestResults]) -> int:
    """The cases run in the first round. Healthy hosts fit different numbers in `--duration`."""
    return sum(
        repetition == 1 and outcome != SKIPPED
        for test, span in ((test, test.span(host)) for test in tests)
        for repetition, outcome in zip(test.repetitions[span], test.outcomes[span], strict=True)
    )


def _oddities(
    differences: Sequence[Difference], outliers: Sequence[Outlier]
) -> defaultdict[str, list[str]]:
    oddities: defaultdict[str, list[str]] = defaultdict(list)
    unwelcome: defaultdict[str, list[Outlier]] = defaultdict(list)
    for outlier in outliers:
        if not outlier.is_welcome:
            unwelcome[outlier.host].append(outlier)
    for name, own in unwelcome.items():
        more = f", and {count(len(own) - 1, 'more outlier')}" if len(own) > 1 else ""
        oddities[name].append(f"{own[0]} in {own[0].case}{more}")
    facts: defaultdict[str, list[str]] = defaultdict(list)
    for difference in differences:
        for names in difference.others.values() if difference.usual is not None else ():
            for name in names:
                facts[name].append(difference.fact)
    for name, differing in facts.items():
        oddities[name].append(f"differs from the majority: {listing(differing)}")
    return oddities


def _differences(hosts: Sequence[Host]) -> list[Difference]:
    headers = {host.name: host.header for host in hosts if host.header}
    described = comparable_facts(list(headers.values()))
    differences = []
    for fact in dict.fromkeys(fact for facts in described for fact in facts):
        holders: dict[str, list[str]] = {}
        for name, facts in zip(headers, described, strict=True):
            holders.setdefault(facts.get(fact, ABSENT), []).append(name)
        knowing = len(headers) - len(holders.pop(UNKNOWN, ()))
        if len(holders) > 1:
            usual = next((v for v, names in holders.items() if 2 * len(names) > knowing), None)
            others = {value: names for value, names in holders.items() if value != usual}
            differences.append(Difference(fact, usual, others))
    return differences


def _outliers(
    hosts: Sequence[Host], numberings: Sequence[Numbering], test: TestResults, series: Series
) -> Iterator[Outlier]:
    """Find outliers among hosts' figures for the same case, never mixing simulated and real."""
    realisms = [Realism.of_host(host) for host in hosts]
    columns = [test.column(axis) for axis in test.axes]

    def labels_at(position: int) -> dict[str, str]:
        row = zip(test.axes, (column[position] for column in columns), strict=True)
        return {axis: label for axis, label in row if label is not None}

    samples: defaultdict[tuple[Realism, tuple[object, ...]], list[int]] = defaultdict(list)
    for sample, position in enumerate(series.positions):
        if (realism := realisms[test.hosts[position]]).has_judged_figures:
            row = numberings[test.hosts[position]].labels(test.id, labels_at(position))
            samples[realism, tuple(row.items())].append(sample)
    for (realism, _), members in samples.items():
        by_host: defaultdict[int, list[float]] = defaultdict(list)
        for sample in members:
            by_host[test.hosts[series.positions[sample]]].append(series.values[sample])
        values = {host: median(repeats) for host, repeats in by_host.items()}
        middle, limit = _normal_range(list(values.values()))
        positions = {test.hosts[p]: p for p in map(series.positions.__getitem__, members)}
        for host, value in values.items():
            if abs(value - middle) > limit:
                labels = labels_at(positions[host])
                yield Outlier(
                    hosts[host].name,
                    case_id(test.id, labels),
                    series.name,
                    series.unit,
                    value,
                    middle,
                    (series.lows[members[0]], series.highs[members[0]]),
                    series.better,
                    realism is Realism.SIMULATED,
                    whereabouts(gpus_labelled(test.id, labels.items(), hosts[host])),
                )


def _normal_range(values: Sequence[float]) -> tuple[float, float]:
    """The median, and how far from it a value may lie."""
    middle = median(values)
    if len(values) < FEWEST_PEERS or middle == 0:
        return middle, math.inf
    spread = median(abs(value - middle) for value in values)
    return middle, max(_LEAST_DEVIATION * abs(middle), _SPREADS * spread)

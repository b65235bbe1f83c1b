"""`--fail-outliers`: what makes a host odd among the others becomes a failed case."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from planrunner.core.records import CaseRecord, Result, Run
from planrunner.core.waivers import Waiver
from planrunner.reports.analysis.facts import ABSENT
from planrunner.reports.analysis.fleet import FEWEST_PEERS, Fleet
from planrunner.reports.analysis.gpus import fullest, gpus_of
from planrunner.reports.analysis.merge import Host, merge
from planrunner.reports.analysis.rulings import Rulings, cards_by_fact
from planrunner.reports.analysis.summary import Summary
from planrunner.reports.wording import listing


def with_outliers_failed(results: Sequence[Result], waivers: Sequence[Waiver]) -> list[Result]:
    """The results in the same order, with failures added for the hosts that are outliers."""
    hosts = merge(results, all_shards=False)
    summary = Summary(hosts)
    for index, host in enumerate(hosts):
        for case in host.cases():
            summary.add(case, index, note=0)
    fleet, notes = summary.fleet or Fleet([], [], []), []
    if sum(bool(host.runs) for host in hosts) < FEWEST_PEERS:
        notes.append(f"--fail-outliers needs {FEWEST_PEERS} hosts, to tell which one is odd")
    elif split := [each.fact for each in fleet.differences if each.usual is None]:
        notes.append(f"--fail-outliers fails no host for {listing(split)}: there is no majority")
    reference = fullest(map(gpus_of, hosts))
    judged: dict[int, Run] = {}
    for host in hosts:
        rulings = Rulings(host.name, "outlier", waivers)
        rulings.notes += notes
        _rule_on_facts(rulings, host, fleet, cards_by_fact(reference, gpus_of(host)))
        judged |= dict(zip(map(id, host.runs), _ruled(rulings, host, fleet), strict=True))
    return [judged.get(id(result), result) for result in results]


def _rule_on_facts(rulings: Rulings, host: Host, fleet: Fleet, cards: dict[str, str]) -> None:
    # What the fact `GPUs` sums up, each GPU's own fact tells with its address.
    for difference in (d for d in fleet.differences if d.usual is not None and d.fact != "GPUs"):
        subject = cards.get(difference.fact, difference.fact)
        for value in (value for value, names in difference.others.items() if host.name in names):
            here = "missing" if value == ABSENT else value
            message = f"{subject}: {here}, where most hosts have {difference.usual}"
            rulings.on_machine(difference.fact, message)
    for standing in fleet.standings:
        if standing.name == host.name and standing.shortfall:
            rulings.on_machine("Cases", standing.shortfall)


def _ruled(rulings: Rulings, host: Host, fleet: Fleet) -> list[Run]:
    complaints: defaultdict[str, list[str]] = defaultdict(list)
    for outlier in fleet.outliers:
        if outlier.host == host.name and outlier.better and not outlier.is_welcome:
            complaints[outlier.case].append(str(outlier))

    def judge(case: CaseRecord) -> CaseRecord:
        return rulings.on_case(case, complaints.get(case.id, ()))

    runs = []
    for run in host.runs:
        runs.append(rulings.applied_to(run, judge))
        rulings.faults = []  # The host's other shards need not say it again.
    return runs

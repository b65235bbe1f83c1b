"""`--fail-outliers`: what makes a host odd among the others becomes a failed case."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from planrunner.core.records import CaseRecord, Result, Run
from planrunner.core.waivers import Waiver
from planrunner.reports.analysis.facts import ABSENT
from planrunner.reports.analysis.fleet import FEWEST_PEERS, Difference, Fleet
from planrunner.reports.analysis.gpus import fullest, gpus_of
from planrunner.reports.analysis.merge import Host, merge
from planrunner.reports.analysis.rulings import Rulings, cards_by_fact, fault_id
from planrunner.reports.analysis.summary import Summary
from planrunner.reports.baseline.machine import differences
from planrunner.reports.wording import listing

_TOLD_BY_NODE = {
    "CPUs of each node": "CPUs of node ",
    "Usable processors": "CPUs of node ",
    "Memory of each node": "Memory of node ",
    "Usable memory": "Memory of node ",
}
"""Facts that a baseline tells node by node. So do outliers, so that one waiver serves for both."""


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
    judged: dict[int, Run] = {}
    reference = fullest(map(gpus_of, hosts))
    for host, troubles in zip(hosts, summary.troubles, strict=True):
        rulings = Rulings(host.name, gpus_of(host), "outlier", waivers)
        rulings.notes += notes
        told = {fault.id for fault in troubles.faults}
        cards = cards_by_fact(reference, gpus_of(host))
        for fact, message in dict(_odd_facts(host, hosts, fleet, cards)).items():
            if fault_id("baseline", fact) not in told:
                rulings.on_machine(fact, message)
        judged |= dict(zip(map(id, host.runs), _ruled(rulings, host, fleet), strict=True))
    return [judged.get(id(result), result) for result in results]


def _odd_facts(
    host: Host, hosts: Sequence[Host], fleet: Fleet, cards: dict[str, str]
) -> Iterator[tuple[str, str]]:
    """Each fact in which the host differs from the majority, with a message."""
    # What the fact `GPUs` sums up, each GPU's own fact tells with its address.
    for difference in (d for d in fleet.differences if d.usual is not None and d.fact != "GPUs"):
        subject = cards.get(difference.fact, difference.fact)
        for value in (value for value, names in difference.others.items() if host.name in names):
            here = "missing" if value == ABSENT else value
            message = f"{subject}: {here}, where most hosts have {difference.usual}"
            yield from (_by_node(host, hosts, difference) or {difference.fact: message}).items()
    for standing in fleet.standings:
        if standing.name == host.name and standing.shortfall:
            yield "Cases", standing.shortfall


def _by_node(host: Host, hosts: Sequence[Host], difference: Difference) -> dict[str, str]:
    """The difference as facts about single nodes. Empty if those do not account for it."""
    if not (host.header and (start := _TOLD_BY_NODE.get(difference.fact))):
        return {}
    odd = {name for names in difference.others.values() for name in names}
    typical = next(each.header for each in hosts if each.header and each.name not in odd)
    found = differences(typical, host.header, "most hosts have").found
    if difference.fact in found:  # as when a cpuset confines the run
        return {}
    return {fact: message for fact, message in found.items() if fact.startswith(start)}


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

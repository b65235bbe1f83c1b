"""What a reader must know before anything else."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from planrunner.core.idlist import format_id_list
from planrunner.core.records import RunHeader
from planrunner.core.text import count
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.realism import Realism, warning
from planrunner.reports.wording import duration, listing

_MOST_OF_A_KIND = 8


class Banner(NamedTuple):
    kind: str
    """`emulated`, `simulated`, `incomplete` or `note`."""
    text: str


def banners(hosts: Sequence[Host]) -> list[Banner]:
    """All the banners. Hosts with the same one share it, as do all a fleet's lost hosts."""
    is_fleet = len(hosts) > 1
    holders: dict[Banner, dict[str, None]] = {}
    topologies = {run.header.topology for host in hosts for run in host.runs} - {None}
    for host in hosts:
        for banner in _host_banners(host, not is_fleet, name_topology=len(topologies) < 3):
            holders.setdefault(banner, {})[host.name] = None
    texts: dict[str, list[str]] = {"emulated": [], "simulated": [], "incomplete": [], "note": []}
    if is_fleet and (lost := [host.name for host in hosts if host.is_lost]):
        share = f"{len(lost):,} of {len(hosts):,} hosts"
        texts["incomplete"].append(f"{share} did not finish: {listing(lost)}")
    for banner, names in holders.items():
        where = "" if len(names) == len(hosts) else f"{listing(list(names))}: "
        texts[banner.kind].append(where + banner.text)
    for own in texts.values():
        if len(own) > _MOST_OF_A_KIND:
            own[_MOST_OF_A_KIND:] = [f"and {count(len(own) - _MOST_OF_A_KIND, 'other')}"]
    return [Banner(kind, text) for kind, own in texts.items() for text in own]


def header_banners(header: RunHeader) -> list[Banner]:
    """The banners that are known before the first case runs."""
    simulated = [Banner(Realism.of_run(header).value, warning(header))] if header.simulated else []
    notes = [describe_omission(header.selection_text, header.left_out), *header.notes]
    if header.shuffle is not None:
        notes.append(f"the cases' order is random, and `--shuffle {header.shuffle}` repeats it")
    return simulated + [Banner("note", note) for note in notes if note]


def describe_omission(selection: str, left_out: int | None) -> str:
    """Say which cases were left out. Empty for a run of the whole plan."""
    if selection:
        return f"the selection {selection} left out {cases_left_out(left_out)}"
    return "" if left_out == 0 else f"these results leave out {cases_left_out(left_out)}"


def cases_left_out(left_out: int | None) -> str:
    return "an unknown number of cases" if left_out is None else count(left_out, "case")


def _soak_banners(host: Host) -> Iterator[Banner]:
    for run, soaked_s in zip(host.runs, host.soaked_s, strict=False):
        if not (wanted := run.header.soak_s):
            continue
        if soaked_s >= wanted:
            yield Banner("note", f"--duration had the cases repeated for {duration(wanted)}")
        else:
            covered = f"{duration(soaked_s)} of the {duration(wanted)} that --duration asked for"
            remedy = "to go on, give it again with --resume"
            yield Banner("note", f"these results cover only {covered}; {remedy}")


def _host_banners(host: Host, tell_losses: bool, name_topology: bool) -> list[Banner]:
    # Each shard tells of what they all left out, and so they share one banner.
    headers = (replace(run.header, left_out=host.left_out) for run in host.runs)
    if not name_topology:  # Otherwise each host would have a banner of its own.
        headers = (replace(h, topology=h.topology and "from --topology") for h in headers)
    found = [banner for header in headers for banner in header_banners(header)]
    found += _soak_banners(host)
    gaps = (gap for gap in host.gaps.values() if tell_losses or not gap.is_loss)
    found += [Banner("incomplete", gap.message) for gap in gaps]
    shards = dict(run.header.shard for run in host.runs if run.header.shard)
    if shards and len(shards) < (total := max(shards.values())):
        some = f"shards {format_id_list(sorted(shards))} of {total}"
        one = f"shard {min(shards)}/{total}"
        found.append(Banner("note", f"ran {some if len(shards) > 1 else one} only"))
    return found

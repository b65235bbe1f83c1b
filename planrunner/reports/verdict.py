"""What scripts read: the verdict in one line, and the hosts that did not pass."""

from __future__ import annotations

from pathlib import PurePath

from planrunner.core.idlist import name_ids
from planrunner.core.text import count, one_line, shorten
from planrunner.reports.analysis.gpus import gpus_in
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.realism import mark
from planrunner.reports.analysis.summary import Summary
from planrunner.reports.analysis.troubles import Troubles, Urgency
from planrunner.reports.wording import first_line, listing

LONGEST_VERDICT = 240
_LONGEST_REMARK = 60
_MISTAKE = "mistake in the plan"
"""The script for Slurm drains no node whose verdict starts with this."""


def verdict_line(summary: Summary) -> str:
    """The part at fault comes first, since `sinfo -R` shows only the start of a reason."""
    bad = [troubles for troubles in summary.troubles if troubles.worst]
    if not bad:
        text, remark = f"{summary.verdict.lower()}: {summary.tally}", ""
    elif len(summary.hosts) == 1:
        text, remark = _trouble(bad[0]), _others(bad[0])
    else:
        names = listing([troubles.host.name for troubles in bad], 3)
        worst = min(bad, key=lambda troubles: troubles.urgency)
        share = f"{len(bad):,} of {len(summary.hosts):,} hosts failed"
        text, remark = f"{share} ({names}); {worst.host.name}: {_trouble(worst)}", ""
    ending = shorten(remark, _LONGEST_REMARK) + mark(summary.hosts)
    return shorten(one_line(text), LONGEST_VERDICT - len(ending)) + ending


def bad_hosts(summary: Summary) -> list[str]:
    """Those with a bad case or a gap. If nothing ran anywhere, no host has passed."""
    hosts = (each.host for each in summary.troubles if each.worst or not summary.tally.ran)
    return list(dict.fromkeys(one_line(_own_name(host)) for host in hosts))


def _own_name(host: Host) -> str:
    """Reports number a host that comes twice, and name one with no journal by its folder's path."""
    return host.header.host if host.header else PurePath(host.name).name


def _trouble(troubles: Troubles) -> str:
    case = troubles.worst
    assert case
    message = first_line(case.message) or case.status.value
    if troubles.urgency is Urgency.MISTAKE:
        return f"{_MISTAKE}: {case.test}: {message}"
    if troubles.urgency is Urgency.GAP:
        return f"incomplete: {message}"
    if troubles.urgency is Urgency.HUNG_GPU:
        return f"{message}, in {case.test}"
    if case.test not in troubles.host.outlines:
        return message
    if parts := gpus_in(case, troubles.host):
        return f"{listing([str(part) for part in parts], 2)}: {case.test}: {message}"
    return f"{case.id}: {message}"


def _others(troubles: Troubles) -> str:
    if troubles.cases < 2:
        return ""
    gpus = f", on {name_ids('GPU', troubles.gpus)}" if troubles.gpus else ""
    return f"; {count(troubles.cases, 'bad case')} in all{gpus}"

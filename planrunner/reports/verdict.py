"""What scripts read: the verdict in one line, and the hosts that did not pass."""

from __future__ import annotations

from pathlib import PurePath
from typing import TYPE_CHECKING

from planrunner.core.text import count, one_line, shorten
from planrunner.reports.analysis.gpus import gpus_in
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.realism import mark
from planrunner.reports.analysis.summary import Summary
from planrunner.reports.analysis.troubles import Troubles, Urgency
from planrunner.reports.wording import gist, listing

if TYPE_CHECKING:
    from planrunner.reports.analysis.diagnosis import Diagnosis

LONGEST_VERDICT = 240
_LONGEST_REMARK = 60
_MISTAKE = "mistake in the plan"
"""The script for Slurm drains no node whose verdict starts with this."""


def verdict_line(summary: Summary) -> str:
    """The verdict in one line, with the faulty part first: `sinfo -R` shows only the start."""
    bad = {index: troubles for index, troubles in enumerate(summary.troubles) if troubles.worst}
    if not bad:
        text, remark = f"{summary.verdict.lower()}: {summary.tally}", ""
    elif len(summary.hosts) == 1:
        diagnosis = summary.diagnoses.get(0)
        text, remark = _trouble(bad[0], diagnosis), _others(diagnosis) if diagnosis else ""
    else:
        names = listing([troubles.host.name for troubles in bad.values()], 3)
        worst = min(bad, key=lambda index: bad[index].urgency)
        trouble = _trouble(bad[worst], summary.diagnoses.get(worst))
        share = f"{len(bad):,} of {len(summary.hosts):,} hosts failed"
        text, remark = f"{share} ({names}); {bad[worst].host.name}: {trouble}", ""
    ending = shorten(remark, _LONGEST_REMARK) + mark(summary.hosts)
    return shorten(one_line(text), LONGEST_VERDICT - len(ending)) + ending


def bad_hosts(summary: Summary) -> list[str]:
    """The hosts with a bad case or a gap, or all of them if nothing ran anywhere."""
    hosts = (each.host for each in summary.troubles if each.worst or not summary.tally.ran)
    return list(dict.fromkeys(one_line(_own_name(host)) for host in hosts))


def _own_name(host: Host) -> str:
    """A host's real name, without the number or folder path that reports may give it."""
    return host.header.host if host.header else PurePath(host.name).name


def _trouble(troubles: Troubles, diagnosis: Diagnosis | None) -> str:
    case = troubles.worst
    assert case
    message = gist(case.message) or case.status.value
    if troubles.urgency is Urgency.MISTAKE:
        return f"{_MISTAKE}: {case.test}: {message}"
    if diagnosis is None:
        return f"incomplete: {message}"
    if troubles.urgency is Urgency.HUNG_GPU:
        return f"{message}, in {case.test}"
    if troubles.urgency is Urgency.WRONG_MACHINE or not troubles.clues:
        return message
    if diagnosis.blamed:
        suspect, _, (clue, *_) = diagnosis.blamed[0]
        return f"{diagnosis.name(suspect)}: {clue.test}: {gist(troubles.messages[clue])}"
    if diagnosis.unblamed_gpus and (parts := gpus_in(case, troubles.host)):
        return f"{listing([str(part) for part in parts], 2)}: {case.test}: {message}"
    return f"{case.id}: {message}"


def _others(diagnosis: Diagnosis) -> str:
    if diagnosis.cases < 2:
        return ""
    total = f"; {count(diagnosis.cases, 'bad case')} in all"
    if not (blamed := sum(group.cases for group in diagnosis.blamed)):
        return total
    share = "" if blamed == diagnosis.cases else f"{blamed:,} "
    return f"{total}, {share}on {diagnosis.blamed_parts}"

"""`--resume` and `--rerun-failed` for a fleet: which nodes to return to.

Each node's own `run` then decides which cases to run there.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from planrunner.core.errors import CommandError, ExitCode
from planrunner.core.records import Result, Run
from planrunner.fleet.folder import FleetFolder
from planrunner.fleet.results import fleet_results
from planrunner.fleet.roster import Roster
from planrunner.plan.cases.fingerprint import fingerprint, surroundings
from planrunner.plan.plan import Plan
from planrunner.reports.wording import listing


def digest(plans: Sequence[Plan], files: Iterable[Path], flags: Sequence[str]) -> str:
    """A digest of all that results depend on but the node. `files` are params and plugins.

    Empty if there is a `suite`: only a node can say which programs it runs, and if they changed.
    """
    if any(test.suite for plan in plans for test in plan.tests):
        return ""
    named = [*(path for plan in plans for path in (plan.path, *plan.imports)), *files]
    tests = [fingerprint(t, {}, plan.path.parent, named) for plan in plans for t in plan.tests]
    for plan in plans:
        # Use the params as written, since only a node can evaluate them.
        params = {param.name: param.written.data() for param in plan.params}
        tests += filter(None, (surroundings(test, params, plan.name) for test in plan.tests))
    return hashlib.sha256(ascii([tests, list(flags)]).encode()).hexdigest()[:16]


def carry_over(folder: FleetFolder, earlier: Roster, roster: Roster, rerun: bool) -> list[str]:
    """Add the results that still stand to the roster, and give the nodes to return to."""
    judging = replace(earlier, fail_outliers=roster.fail_outliers, waivers=roster.waivers)
    results = fleet_results(judging)
    # Their journals hold only passes, so there would be nothing in them to run again.
    outliers = {name for name in roster.members if rerun and _is_only_odd(results.get(name))}
    if roster.digest and earlier.digest == roster.digest:
        to_visit = [
            name
            for name in roster.members
            if name in outliers or not _stands(results.get(name), rerun)
        ]
    elif left_out := [name for name in earlier.members if name not in roster.members]:
        changed = "the plans, params or flags" if roster.digest else "a suite's programs may"
        raise CommandError(
            f"{changed} have changed, so the results of {listing(left_out)} no "
            "longer stand; add those nodes to --nodelist, or start afresh in another --out"
        )
    else:
        to_visit = list(roster.members)
    for name, member in earlier.members.items():
        if name in outliers:
            continue
        folder.take_over(earlier.journal(name), roster.journal(name))
        if name not in to_visit:
            folder.take_over(earlier.log(name), roster.log(name))
            roster.members[name] = replace(member)
        elif run := roster.any_run(name):
            roster.members[name].inherited = run.header.run_id
    return to_visit


def _is_only_odd(result: Result | None) -> bool:
    if not (isinstance(result, Run) and result.end and result.end.exit_code == ExitCode.OK):
        return False
    return any(case.status.is_bad for case in result.cases)


def _stands(result: Result | None, rerun: bool) -> bool:
    if not isinstance(result, Run) or not result.complete:
        return False
    return not rerun or (result.end is not None and result.end.exit_code == ExitCode.OK)

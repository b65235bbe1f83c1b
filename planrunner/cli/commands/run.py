import sys
from contextlib import closing
from functools import partial
from typing import Any

import click

from planrunner.cli.baseline_input import protect_baseline
from planrunner.cli.machine_input import machine_request_from
from planrunner.cli.monitoring import MonitoredCommand, exporting
from planrunner.cli.run_options import run_options
from planrunner.core.errors import ExitCode
from planrunner.executor.discovery import Search
from planrunner.executor.folder import locked
from planrunner.executor.interrupts import Interrupts
from planrunner.reports.analysis.summary import Summary


@click.command("run", cls=MonitoredCommand)
@run_options
@click.pass_context
def command(context: click.Context, /, **given: Any) -> ExitCode:
    """Run plans, and write results.jsonl, junit.xml and report.html.

    \b
    Examples:
      planrunner run plans/numa.yaml
      planrunner run plans/numa.yaml --backend sim --topology mi250x-nps4
      planrunner run plans/numa.yaml --set size=1GiB --where 'gpu == 3'
      planrunner run plans --resume
      planrunner run plans/health.yaml --baseline good --deadline 20s

    \b
    Exit status:
      0 all well           2 bad plan or usage    4 the runner could not go on
      1 a case went wrong  3 the wrong machine    5 nothing ran
    """
    return exporting(given, partial(_run, context, given))


def _run(context: click.Context, given: dict[str, Any]) -> tuple[ExitCode, Summary]:
    protect_baseline(given)
    with Interrupts() as interrupts, locked(given["out"]) as folder:
        folder.make_way(is_resuming=given["resume"] or given["rerun_failed"])
        with folder.starting(), closing(Search(machine_request_from(given))) as search:
            # Only now: this import takes about as long as a GPU runtime takes to start.
            from planrunner.cli.inputs import prepare_execution

            execution = prepare_execution(context, search, folder, interrupts)
        ending = execution.run(sys.stdout)
        folder.keep_only(given["keep"])
        return ending

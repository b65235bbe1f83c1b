import json
import sys
from typing import Any

import click

from planrunner.cli import inputs
from planrunner.cli.machine_input import machine_request_from
from planrunner.cli.options import (
    expect_gpus_option,
    machine_options,
    plan_options,
    selection_options,
)
from planrunner.core.errors import ExitCode
from planrunner.core.text import printable
from planrunner.core.values import to_json
from planrunner.executor.discovery import Search
from planrunner.executor.interrupts import Interrupts
from planrunner.executor.preflight import run_preflight
from planrunner.plan.cases.case import Case


@click.command("list")
@plan_options
@machine_options
@expect_gpus_option
@selection_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each case's values.")
def command(as_json: bool, **given: Any) -> ExitCode:
    """List the cases that plans have on this machine, one id on each line.

    \b
    Examples:
      planrunner list plans/numa.yaml
      planrunner list plans/numa.yaml --topology mi300a-x4 --where 'gpu == 3'
    """
    request, selection = machine_request_from(given), inputs.selection_from(given)
    plans = inputs.plans_from(given)
    preflight = run_preflight(plans, selection, Search(request), Interrupts())
    suite = preflight.suite
    inputs.print_problems(preflight.problems)
    if as_json:
        sys.stdout.write("[")
        for number, case in enumerate(suite.cases()):
            sys.stdout.write(f"{',' if number else ''}\n  {json.dumps(_describe(case))}")
        sys.stdout.write("\n]\n")
    else:
        sys.stdout.writelines(f"{case_id}\n" for case_id in suite.ids())
    for remark in (*(fault.message for fault in preflight.faults), *suite.idle_criteria()):
        click.echo(printable(f"planrunner: {remark}"), err=True)
    if preflight.faults:
        return ExitCode.WRONG_MACHINE
    return ExitCode.OK if suite else ExitCode.NOTHING_RAN


def _describe(case: Case) -> dict[str, Any]:
    test = case.test.test
    data = {"id": case.id, "test": test.id, "tags": test.tags, "params": to_json(case.row)}
    if case.verdict:
        data |= {"status": case.verdict.status.value, "message": case.verdict.message}
    return data

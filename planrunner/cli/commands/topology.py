import json
import sys
from typing import Any

import click

from planrunner.cli.machine_input import machine_request_from
from planrunner.cli.options import machine_options
from planrunner.core.errors import ExitCode
from planrunner.core.text import printable
from planrunner.executor.discovery import discover
from planrunner.reports.terminal import print_machine


@click.command("topology")
@machine_options
@click.option("--json", "as_json", is_flag=True, help="In the form that --topology reads.")
def command(as_json: bool, **given: Any) -> ExitCode:
    """Show the machine's nodes, CPUs, memory, distances and GPUs.

    \b
    Examples:
      planrunner topology
      planrunner topology --json > node17.json
      planrunner topology --topology gh200
    """
    request = machine_request_from(given)
    found = discover(request)
    if as_json:
        click.echo(json.dumps(found.machine.to_json(), indent=2))
    else:
        print_machine(found.machine, sys.stdout)
    for fault in found.faults(request, needs_gpu=True):
        click.echo(printable(f"planrunner: {fault}"), err=True)
    return ExitCode.WRONG_MACHINE if found.faults(request, needs_gpu=False) else ExitCode.OK

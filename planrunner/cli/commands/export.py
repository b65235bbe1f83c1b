from itertools import islice
from pathlib import Path
from typing import Any

import click

from planrunner.cli import inputs
from planrunner.cli.machine_input import machine_request_from
from planrunner.cli.option_types import DURATION, PATH
from planrunner.cli.options import machine_options, plan_options
from planrunner.core.errors import CommandError, ExitCode
from planrunner.core.text import printable
from planrunner.executor import export
from planrunner.executor.discovery import Search
from planrunner.executor.interrupts import Interrupts
from planrunner.executor.preflight import Preflight, run_preflight
from planrunner.executor.supervisor import Policy
from planrunner.gpu.marshalling import Vendor
from planrunner.plan.cases.case import Case
from planrunner.plan.cases.selection import Selection

_SUFFIXES = (".cpp", ".cc", ".cxx", ".cu", ".hip")
_MOST_LISTED = 5
_NO_HEADERS = (
    "This ROCm has no headers beside it. If the compiler finds no hip/hip_runtime_api.h, install "
    "Debian's libamdhip64-dev, or set CPATH to another ROCm's include folder."
)


@click.command("export")
@plan_options
@click.option("--case", "case_id", metavar="ID", help="The case, or a test that has only one.")
@click.option(
    "--out",
    type=PATH,
    metavar="FILE",
    default="reproducer.cpp",
    show_default=True,
    help="The C++ file to write.",
)
@click.option(
    "--api",
    type=click.Choice(["hip", "cuda"], case_sensitive=False),
    help="Whose names to use. By default CUDA's on an NVIDIA GPU or in a .cu file, and else HIP's.",
)
@click.option("--no-run", is_flag=True, help="Do not first run the case to see how it ends.")
@click.option(
    "--coverage",
    type=click.Choice(["full"], case_sensitive=False),
    help="Look for the case among all the rows of a pairwise matrix.",
)
@machine_options
@click.option("--timeout", type=DURATION, help="Time limit for the case. Replaces the plan's.")
def command(case_id: str | None, out: Path, api: str | None, **given: Any) -> ExitCode:
    """Write one case as a C++ program that needs nothing but the runtime.

    The program exits with 0 if the case passes. Its first lines say how to build it.

    \b
    Examples:
      planrunner export plans/known-defects.yaml --case known-defects/trim-keeps-its-minimum
      planrunner export plans/mempool.yaml --case 'mempool/rounds[gpu=0]' --out rounds.cu
    """
    if out.suffix not in _SUFFIXES:  # A slip must not overwrite the plan.
        raise CommandError(f"--out {out}: name a file that ends in one of {', '.join(_SUFFIXES)}")
    selection = Selection(ids=frozenset([case_id] if case_id else []))
    request, plans = machine_request_from(given), inputs.plans_from(given)
    with Interrupts() as interrupts:
        preflight = run_preflight(plans, selection, Search(request), interrupts)
        if interrupts:
            return interrupts.exit_code
        case, found = _only_case(preflight), preflight.found
        is_cuda = api == "cuda" if api else found.machine.vendor == "nvidia" or out.suffix == ".cu"
        vendor: Vendor = "nvidia" if is_cuda else "amd"
        program = export.translated(case, found, vendor, None)  # So that a refusal needs no wait.
        outcome = None
        if not given["no_run"]:
            policy = Policy(timeout=given["timeout"], startup_timeout=given["startup_timeout"])
            plugins = [path.absolute() for path in given["plugins"]]
            outcome = export.run_once(case, found, policy, plugins, interrupts)
    text = export.whole_file(case, found, vendor, out.name, outcome)
    try:
        out.write_text(text, "utf-8", "replace")
    except OSError as error:
        raise CommandError(f"cannot write {out}: {error.strerror}") from None
    here = f" The case ran here, and {export.OUTCOMES[outcome.status]}." if outcome else ""
    click.echo(printable(f"Wrote {out}, whose first lines say how to build and run it.{here}"))
    if export.lacks_headers(program, found.machine):
        click.echo(_NO_HEADERS)
    return ExitCode.OK


def _only_case(preflight: Preflight) -> Case:
    suite = preflight.suite
    if preflight.faults:
        error = CommandError("\n".join(fault.message for fault in preflight.faults))
        error.exit_code = ExitCode.WRONG_MACHINE
        raise error
    if not suite:
        raise CommandError("\n".join(suite.idle_criteria()))
    if len(suite) > 1:
        some = "".join(f"\n  {each}" for each in islice(suite.ids(), _MOST_LISTED))
        raise CommandError(f"that is {len(suite):,} cases; choose one with --case, such as:{some}")
    return next(suite.cases())

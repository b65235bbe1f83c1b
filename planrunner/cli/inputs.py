"""From the values of the shared options to what the executor takes."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from planrunner.core import shipped
from planrunner.core.errors import CommandError, PlanMistake, Problem
from planrunner.core.expressions import Expression
from planrunner.core.text import printable, unknown
from planrunner.executor.discovery import MachineRequest
from planrunner.gpu.sim.faults import FAULTS
from planrunner.plan.loader import load_plans
from planrunner.plan.overrides import read_overrides
from planrunner.plan.plan import Plan
from planrunner.plan.selection import Selection
from planrunner.steps.plugins import load_steps

Options = Mapping[str, Any]


def plans_from(options: Options) -> list[Plan]:
    load_steps(options["plugins"])
    overrides = read_overrides(options["params_files"], options["settings"])
    return load_plans([_or_shipped(path) for path in options["plans"]], overrides)


def _or_shipped(path: Path) -> Path:
    """So that `planrunner run plans/numa.yaml` works where only the package is installed."""
    stand_in = shipped.PLANS / path.name
    if path.parent == Path("plans") and not path.parent.exists() and stand_in.is_file():
        click.echo(
            f"There is no plans folder here, so {path} is the one planrunner ships.", err=True
        )
        return stand_in
    return path


def machine_request_from(options: Options) -> MachineRequest:
    backend, name, faults = options["backend"], options["topology"], options["faults"]
    # A topology can only mean the simulator. A fault alone might be a slip on real hardware.
    if backend == "auto" and name:
        backend = "sim"
    if backend != "sim" and (name or faults):
        raise CommandError(f"{'--topology' if name else '--sim-fault'} needs --backend sim")
    for fault in faults:
        if fault not in FAULTS:
            listing = "".join(f"\n  {each:<26}{about}" for each, about in FAULTS.items())
            raise CommandError(f"{unknown('fault', fault, FAULTS)}\nThe faults are:{listing}")
    topology = None
    if name:
        from planrunner.plan.topology import load_topology

        topology = load_topology(name)
    timeout, expect_gpus = options["startup_timeout"], options.get("expect_gpus")
    return MachineRequest(backend, topology, name, faults, timeout, expect_gpus)


def selection_from(options: Options) -> Selection:
    try:
        conditions = tuple(
            Expression.parse(text.removeprefix("$")) for text in options["conditions"]
        )
    except PlanMistake as mistake:
        raise CommandError(f"--where: {mistake}") from None
    ids = frozenset(options["ids"])
    return Selection(options["keywords"], ids, options["tags"], conditions, options["shard"])


def print_problems(problems: Iterable[Problem]) -> None:
    for problem in sorted(problems):
        click.echo(printable(str(problem)), err=True)

"""From the options about plans and cases to what the executor takes."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from planrunner.core import shipped
from planrunner.core.errors import CommandError, PlanMistake, Problem
from planrunner.core.expressions import Expression
from planrunner.core.text import printable
from planrunner.plan.cases.selection import Selection
from planrunner.plan.loader import load_plans
from planrunner.plan.overrides import read_overrides
from planrunner.plan.plan import Plan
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

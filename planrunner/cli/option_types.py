"""The kinds of value that options take."""

import random
import re
from pathlib import Path
from typing import Any

import click

from planrunner.core.units import Duration, Percent, parse_quantity

PATH = click.Path(path_type=Path)


class Quantity(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A duration or a percentage."""

    def __init__(self, unit: type[Duration | Percent], example: str) -> None:
        self.name = "duration" if unit is Duration else "percent"
        self._unit = unit
        self._example = example

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = str(value).strip()
        is_bare_seconds = self._unit is Duration and re.fullmatch("[0-9.]+", text)
        quantity = parse_quantity(f"{text}s" if is_bare_seconds else text)
        if not isinstance(quantity, self._unit) or (self._unit is Duration and not quantity):
            self.fail(f"{text!r} is not a {self.name} such as {self._example}", param, ctx)
        return quantity


class Shard(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "I/N"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        match = re.fullmatch("([0-9]{1,9}) ?/ ?([0-9]{1,9})", str(value).strip())
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            self.fail(f"{value!r} is not I/N with I from 1 to N, such as 1/4", param, ctx)
        return int(match[1]), int(match[2])


class Seed(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A shuffle seed. A random one is drawn at once, so that every node gets the same."""

    name = "seed"
    ANY = "random"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == self.ANY:
            return random.randrange(1, 1_000_000)
        if not re.fullmatch("[0-9]{1,18}", str(value).strip()):
            remedy = "to have one chosen, put --shuffle after the plans"
            self.fail(f"{value!r} is not a whole number of up to 18 digits; {remedy}", param, ctx)
        return int(value)


class PrometheusFile(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """Insists on the suffix, so that a plan which follows the flag is never overwritten."""

    name = "file"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if Path(value).suffix != ".prom":
            self.fail(f"node_exporter reads only files named *.prom, and not {value}", param, ctx)
        return Path(value)


DURATION = Quantity(Duration, "30s or 5m")
PERCENT = Quantity(Percent, "5%")

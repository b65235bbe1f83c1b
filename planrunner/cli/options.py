"""The options that several commands share."""

import random
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from planrunner.core.units import Duration, Percent, parse_quantity
from planrunner.gpu.emulator.hardware import ARCHITECTURES, MAX_GPUS

Command = TypeVar("Command", bound=Callable[..., Any])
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


DURATION = Quantity(Duration, "30s or 5m")
PERCENT = Quantity(Percent, "5%")


def _complete_topology(_ctx: object, _param: object, start: str) -> list[CompletionItem]:
    from planrunner.host.topologies import topology_names

    names = [CompletionItem(name) for name in topology_names() if name.startswith(start)]
    return names or [CompletionItem(start, type="file")]


def _complete_fault(_ctx: object, _param: object, start: str) -> list[CompletionItem]:
    from planrunner.gpu.sim.faults import FAULTS

    return [CompletionItem(n, help=about) for n, about in FAULTS.items() if n.startswith(start)]


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


plugin_option = click.option(
    "--plugin",
    "plugins",
    type=PATH,
    metavar="FILE",
    multiple=True,
    help="A Python file with steps of your own. Provisional.",
)

plan_options = together(
    click.argument("plans", type=PATH, metavar="PLAN_OR_FOLDER...", nargs=-1, required=True),
    click.option(
        "--set",
        "settings",
        metavar="NAME=VALUE",
        multiple=True,
        help="Replace one of the plan's params. The value is YAML.",
    ),
    click.option(
        "--params",
        "params_files",
        type=PATH,
        metavar="FILE",
        multiple=True,
        help="Replace params with those in a YAML file.",
    ),
    plugin_option,
)

startup_timeout_option = click.option(
    "--startup-timeout",
    type=DURATION,
    default="60s",
    show_default=True,
    help="How long a GPU runtime may take to start, and a worker to exit.",
)

machine_options = together(
    click.option(
        "--backend",
        type=click.Choice(["auto", "hip", "cuda", "emulated", "sim", "none"], False),
        help="auto, the default, takes hip, then cuda, else none. emulated runs AMD's real runtime "
        "over emulated GPUs (provisional). sim simulates the runtime too.",
    ),
    click.option(
        "--topology",
        metavar="FILE_OR_NAME",
        shell_complete=_complete_topology,
        help="Simulate this whole machine, such as mi250x-nps4. Implies --backend sim.",
    ),
    click.option(
        "--sim-fault",
        "faults",
        metavar="NAME",
        multiple=True,
        shell_complete=_complete_fault,
        help="With --backend sim, inject a fault, such as numa-user-ignored. Provisional.",
    ),
    click.option(
        "--emulated-gpus",
        type=click.IntRange(1, MAX_GPUS),
        metavar="N",
        help="With --backend emulated, how many GPUs. Default 2.",
    ),
    click.option(
        "--emulated-nodes",
        metavar="N,N,...",
        help="With --backend emulated, each GPU's node. By default they take the nodes in turn.",
    ),
    click.option(
        "--emulated-arch",
        type=click.Choice(list(ARCHITECTURES), case_sensitive=False),
        help="With --backend emulated, the GPUs' architecture. Default gfx90a.",
    ),
    click.option(
        "--emulated-memory",
        metavar="SIZE",
        help="With --backend emulated, each GPU's memory. Default 4GiB.",
    ),
    startup_timeout_option,
)

expect_gpus_option = click.option(
    "--expect-gpus",
    type=click.IntRange(0),
    metavar="N",
    help="Exit with status 3 unless there are exactly N GPUs.",
)

expectations_option = click.option(
    "--expectations",
    type=PATH,
    metavar="FILE",
    multiple=True,
    help="A YAML list of known failures: cases that fail, crash, are flaky or must be skipped.",
)

baseline_options = together(
    click.option(
        "--baseline",
        type=PATH,
        metavar="DIR",
        help="A good node's results. Fail this machine where it differs from them or is slower.",
    ),
    click.option(
        "--tolerance",
        type=PERCENT,
        help="How much worse than the baseline a metric may be. Default 5%.",
    ),
    click.option(
        "--waivers",
        type=PATH,
        metavar="FILE",
        multiple=True,
        help="A YAML list of accepted differences from the baseline or from the other hosts.",
    ),
)

fail_outliers_option = click.option(
    "--fail-outliers",
    is_flag=True,
    help="Fail the hosts that differ from the majority, or measure worse than the others.",
)

selection_options = together(
    click.option(
        "-k",
        "keywords",
        metavar="TEXT",
        multiple=True,
        help="Select the cases whose id contains this text.",
    ),
    click.option("--case", "ids", metavar="ID", multiple=True, help="Select this case or test."),
    click.option(
        "--tag", "tags", metavar="TAG", multiple=True, help="Select the tests with this tag."
    ),
    click.option(
        "--exclude-tag",
        "excluded_tags",
        metavar="TAG",
        multiple=True,
        help="Leave out the tests with this tag.",
    ),
    click.option(
        "--coverage",
        type=click.Choice(["full", "pairwise", "each"], case_sensitive=False),
        help="Select all rows of each matrix, enough for every pair of values, or for each value.",
    ),
    click.option(
        "--where",
        "conditions",
        metavar="CONDITION",
        multiple=True,
        help="Select the cases whose values meet a condition, such as 'gpu == 3'.",
    ),
    click.option("--shard", type=Shard(), help="Select part I of N, counted from 1."),
)

run_options = together(
    plan_options,
    click.option(
        "--out",
        type=PATH,
        metavar="DIR",
        default="results",
        show_default=True,
        help="Where the journal and the reports go.",
    ),
    machine_options,
    selection_options,
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(1, 1024),
        metavar="N",
        default=1,
        help="Run up to N cases at once.",
    ),
    click.option(
        "--repeat", type=click.IntRange(1), metavar="N", default=1, help="Run each case N times."
    ),
    click.option(
        "--duration",
        type=DURATION,
        help="Repeat the cases for this long, such as 8h.",
    ),
    click.option(
        "--shuffle",
        type=Seed(),
        is_flag=False,
        flag_value=Seed.ANY,
        metavar="[SEED]",
        help="Run the cases in a random order. The reports give the seed that repeats it.",
    ),
    click.option(
        "--retries",
        type=click.IntRange(0),
        metavar="N",
        default=0,
        help="After a failure or an error, try up to N more times. A pass is then marked flaky.",
    ),
    click.option("--fail-fast", is_flag=True, help="Stop at the first failure or error."),
    click.option("--timeout", type=DURATION, help="Time limit for each case. Replaces the plan's."),
    expect_gpus_option,
    expectations_option,
    baseline_options,
    click.option(
        "--no-skips",
        is_flag=True,
        help="Fail every case that would be skipped, even one that --baseline has judged.",
    ),
    click.option(
        "--deadline",
        type=DURATION,
        help="Time limit for the whole run. A case that it stops is an error.",
    ),
    click.option(
        "--prometheus",
        type=PATH,
        metavar="FILE",
        help="Also write the results here, for node_exporter's textfile collector.",
    ),
    click.option(
        "--keep",
        type=click.IntRange(0),
        metavar="N",
        help="Afterwards, delete all but the latest N earlier runs in --out.",
    ),
    click.option(
        "--resume",
        is_flag=True,
        help="Continue the run in --out: run the cases with no result or a stale one.",
    ),
    click.option(
        "--rerun-failed",
        is_flag=True,
        help="Continue the run in --out: run the cases that went wrong or were not reached.",
    ),
)

"""The options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from planrunner.cli.option_types import DURATION, PATH, PERCENT, Shard
from planrunner.gpu.emulator.hardware import ARCHITECTURES, MAX_GPUS

Command = TypeVar("Command", bound=Callable[..., Any])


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

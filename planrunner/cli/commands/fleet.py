import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import click

from planrunner.cli import inputs
from planrunner.cli.baseline_input import baseline_from, protect_baseline, waivers_from
from planrunner.cli.command_line import given_arguments
from planrunner.cli.machine_input import machine_request_from
from planrunner.cli.monitoring import MonitoredCommand, exporting
from planrunner.cli.option_types import DURATION
from planrunner.cli.options import fail_outliers_option, together
from planrunner.cli.run_options import run_options
from planrunner.core.errors import ExitCode
from planrunner.executor.folder import locked
from planrunner.executor.interrupts import Interrupts
from planrunner.fleet.folder import FleetFolder
from planrunner.fleet.request import Request
from planrunner.fleet.resume import digest
from planrunner.fleet.run import FleetOptions, FleetRun
from planrunner.fleet.watch import Patience
from planrunner.plan.expectations import load_expectations
from planrunner.plan.plan import Plan, need_gpu
from planrunner.reports.analysis.summary import Summary

_FOR_THE_FLEET = {
    *("nodelist", "partition", "time", "allow_partial", "queue_timeout", "silence_timeout"),
    *("at_once", "fail_outliers", "prometheus", "keep"),
}
_SET_FOR_EACH_NODE = {"out", "resume", "rerun_failed"}
_NOT_IN_THE_DIGEST = {
    *("jobs", "retries", "fail_fast", "shuffle"),  # They spoil no pass,
    *("startup_timeout", "deadline"),  # and nor do they.
    *("plans", "params_files", "plugins", "expectations"),  # Their contents count instead.
    *("baseline", "tolerance", "waivers"),  # The baseline's own digest does.
}
_AFTER_THE_DASHES = "planrunner.slurm_options"
_LEAST_SILENCE_S = 300

_fleet_options = together(
    click.option(
        "-w",
        "--nodelist",
        metavar="LIST",
        help="The nodes to test, such as gpu[001-200]. By default the allocation's, the earlier "
        "run's or the partition's.",
    ),
    click.option(
        "-p",
        "--partition",
        metavar="NAME",
        help="Slurm's partition. Without --nodelist, test all of its nodes.",
    ),
    click.option("-t", "--time", metavar="LIMIT", help="Slurm's time limit for each node."),
    click.option(
        "--allow-partial",
        is_flag=True,
        help="Do not ask for whole nodes, and accept a node that is tested in part.",
    ),
    click.option(
        "--queue-timeout",
        type=DURATION,
        default="30m",
        show_default=True,
        help="How long to wait for busy nodes, once no other node is running.",
    ),
    click.option(
        "--silence-timeout",
        type=DURATION,
        help="How long a node may write nothing. Default 5m, or 3 x --startup-timeout if longer.",
    ),
    click.option(
        "--at-once",
        type=click.IntRange(1),
        metavar="N",
        help="Test up to N nodes at once. By default all, or 200 inside an allocation.",
    ),
    fail_outliers_option,
)


class _WithSlurmOptions(MonitoredCommand):
    """A command that keeps what follows `--` for Slurm. Click would take it for more plans."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        dashes = args.index("--") if "--" in args else len(args)
        ctx.meta[_AFTER_THE_DASHES] = args[dashes + 1 :]
        return super().parse_args(ctx, args[:dashes])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- SLURM_OPTION...]"]


@click.command("fleet", cls=_WithSlurmOptions)
@_fleet_options
@run_options
@click.pass_context
def command(context: click.Context, /, **given: Any) -> ExitCode:
    """Run plans on every node through Slurm, and merge the results.

    The plans, --out and planrunner itself must be on a file system that the nodes share. A node
    that is down, dies or never reports is an error in the results. Exit statuses are those of run.

    \b
    Examples:
      planrunner fleet plans/acceptance.yaml --partition gpu --baseline good --fail-outliers
      planrunner fleet plans/acceptance.yaml -w 'gpu[001-200]' -- --reservation=burn-in
      planrunner fleet plans/acceptance.yaml --rerun-failed
    """
    return exporting(given, partial(_run, context, given))


def _run(context: click.Context, given: Mapping[str, Any]) -> tuple[ExitCode, Summary]:
    protect_baseline(given)
    with Interrupts() as interrupts, locked(given["out"]) as output:
        folder = FleetFolder(output)
        folder.make_way(is_resuming=given["resume"] or given["rerun_failed"])
        ending = FleetRun(_options_from(context, given), folder).run(interrupts, sys.stdout)
        output.keep_only(given["keep"])
        return ending


def _options_from(context: click.Context, given: Mapping[str, Any]) -> FleetOptions:
    plans, baseline = _validated_plans(given), baseline_from(given)
    passed_on = given.keys() - _FOR_THE_FLEET - _SET_FOR_EACH_NODE
    if baseline is None:
        passed_on.discard("waivers")
    decisive = given_arguments(context, passed_on - _NOT_IN_THE_DIGEST)
    files = [*given["params_files"], *given["plugins"], *given["expectations"]]
    named = [f"--{name}={given[name]}" for name in ("partition", "time") if given[name] is not None]
    silence = given["silence_timeout"] or max(_LEAST_SILENCE_S, 3 * given["startup_timeout"])
    return FleetOptions(
        nodelist=given["nodelist"],
        run_arguments=given_arguments(context, passed_on),
        digest=digest(plans, files, [*decisive, baseline.digest] if baseline else decisive),
        counts_gpus=_counts_gpus(plans, given),
        request=Request(named + context.meta[_AFTER_THE_DASHES], not given["allow_partial"]),
        patience=Patience(given["queue_timeout"], silence, given["at_once"]),
        resume=given["resume"],
        rerun_failed=given["rerun_failed"],
        partition=given["partition"],
        fail_outliers=given["fail_outliers"],
        waivers=waivers_from(given),
    )


def _validated_plans(given: Mapping[str, Any]) -> list[Plan]:
    """Load and check the plans once here, so that a mistake is not reported by every node."""
    if given["backend"] == "emulated":  # The NUMA nodes that it names are not the login node's.
        given = {**given, "emulated_nodes": None}
    machine_request_from(given)
    selection, plans = inputs.selection_from(given), inputs.plans_from(given)
    selection.check_against(plans)
    inputs.check_matrices(plans)
    load_expectations(given["expectations"])
    return plans


def _counts_gpus(plans: Sequence[Plan], given: Mapping[str, Any]) -> bool:
    is_real = given["backend"] not in ("emulated", "sim", "none") and not given["topology"]
    selection = inputs.selection_from(given)
    tests = [test for plan in plans for test in plan.tests if selection.admits_test(test)]
    return is_real and need_gpu(plans, tests) and given["expect_gpus"] is None

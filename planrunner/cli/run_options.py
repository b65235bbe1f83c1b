"""The options of `run`, all of which `fleet` takes too."""

import click

from planrunner.cli.option_types import DURATION, PATH, PrometheusFile, Seed
from planrunner.cli.options import (
    baseline_options,
    expect_gpus_option,
    expectations_option,
    machine_options,
    plan_options,
    selection_options,
    together,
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
        type=PrometheusFile(),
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

"""Keeps the files that monitoring reads current, however `run` or `fleet` ends."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from planrunner.core.errors import CommandError, ExitCode
from planrunner.core.text import printable
from planrunner.reports.write import withdraw_verdict

if TYPE_CHECKING:
    from planrunner.reports.analysis.summary import Summary


class MonitoredCommand(click.Command):
    """A mistyped flag in a scheduled check must not leave the last pass standing."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, list(args))
        except click.UsageError:
            lenient = click.Context(self, resilient_parsing=True, ignore_unknown_options=True)
            super().parse_args(lenient, args)
            _end(lenient.params, ExitCode.BAD_INPUT, None)
            raise


def exporting(
    given: Mapping[str, Any], command: Callable[[], tuple[ExitCode, Summary]]
) -> ExitCode:
    """Run the command, and write `--prometheus` before and after, so that no old pass stays up."""
    if path := given["prometheus"]:
        from planrunner.reports.prometheus import withdraw_pass

        with suppress(OSError):  # The end reports it.
            withdraw_pass(path, time.time())
    exit_code, summary = ExitCode.RUNNER_STOPPED, None
    try:
        exit_code, summary = command()
    except CommandError as error:
        exit_code = error.exit_code
        raise
    finally:
        is_written = _end(given, exit_code, summary)
    # A bad machine must still be drained when the monitoring is broken.
    return exit_code if is_written or exit_code else ExitCode.RUNNER_STOPPED


def _end(given: Mapping[str, Any], exit_code: ExitCode, summary: Summary | None) -> bool:
    """Return whether `--prometheus`, if it was given, could be written."""
    out, path = given.get("out"), given.get("prometheus")
    if exit_code == ExitCode.BAD_INPUT and isinstance(out, Path):
        with suppress(OSError):
            withdraw_verdict(out)
    if not isinstance(path, Path):
        return True
    from planrunner.reports.prometheus import write_prometheus

    try:
        write_prometheus(path, exit_code, time.time(), summary)
    except OSError as error:
        problem = f"cannot write {path}: {error.strerror}; choose another --prometheus"
        click.echo(printable(f"planrunner: {problem}"), err=True)
        return False
    return True

"""Builds the judge of the results from `--baseline` and its related options."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from planrunner.core.errors import CommandError

if TYPE_CHECKING:  # Most runs have no baseline, and should not pay for these imports.
    from planrunner.core.waivers import Waiver
    from planrunner.reports.baseline import Baseline

_TOLERANCE = 0.05


def protect_baseline(options: Mapping[str, Any]) -> None:
    """Refuse a run that would displace its baseline. Call this before touching `--out`."""
    if options["baseline"] is None:
        return
    baseline: Path = options["baseline"].resolve()
    out: Path = options["out"].resolve()
    is_fleets_node = baseline.is_relative_to(out / "nodes")
    if is_fleets_node or out == (baseline.parent if baseline.is_file() else baseline):
        raise CommandError(
            "this run would displace the results of --baseline; choose another --out"
        )
    if options["keep"] is not None and baseline.is_relative_to(out / "previous"):
        raise CommandError("--keep would delete the results of --baseline; copy them elsewhere")


def waivers_from(options: Mapping[str, Any]) -> list[Waiver]:
    if not options["waivers"]:
        return []
    from planrunner.plan.waivers import load_waivers

    if options["baseline"] is None and not options.get("fail_outliers"):
        flags = "--baseline or --fail-outliers" if "fail_outliers" in options else "--baseline"
        raise CommandError(f"--waivers needs {flags}")
    return load_waivers(options["waivers"])


def baseline_from(options: Mapping[str, Any]) -> Baseline | None:
    folder, tolerance, waivers = options["baseline"], options["tolerance"], waivers_from(options)
    if folder is None:
        if tolerance is not None:
            raise CommandError("--tolerance needs --baseline")
        return None
    from planrunner.fleet.gather import gather
    from planrunner.reports.baseline import Baseline

    tolerance = _TOLERANCE if tolerance is None else tolerance
    return Baseline(str(folder), gather([folder]), tolerance, waivers)

"""A journal's first line: what is about to run, and on what."""

from __future__ import annotations

import os
from datetime import datetime, timezone
from itertools import chain
from pathlib import Path

from planrunner.codegen.reach import can_be_exported
from planrunner.core.records import RunHeader, TestOutline
from planrunner.core.version import VERSION
from planrunner.engine.program import flatten
from planrunner.engine.step import STEPS
from planrunner.executor.folder import new_run_id
from planrunner.executor.options import RunOptions
from planrunner.executor.preflight import Preflight
from planrunner.executor.programs import Program
from planrunner.plan.cases.case import BoundTest
from planrunner.plan.cases.fingerprint import digest_of_set, fingerprint, surroundings
from planrunner.plan.cases.gpu_axes import gpu_axes
from planrunner.plan.cases.known_failures import KnownFailures
from planrunner.plan.cases.suite import Suite


def make_header(
    preflight: Preflight,
    options: RunOptions,
    known: KnownFailures,
    suite: Suite,
    whole: Suite | None,
) -> RunHeader:
    """Build the header for a run of `suite`, which leaves out the rest of `whole`."""
    found = preflight.found
    host = os.environ.get("SLURMD_NODENAME") or found.machine.hostname
    return RunHeader(
        run_id=new_run_id(),
        backend=found.backend.name,
        simulated=found.backend.name in ("sim", "emulated"),
        machine=found.machine,
        host=host,
        started=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        version=VERSION,
        topology=options.machine.topology_name,
        sim_faults=list(options.machine.faults),
        shard=preflight.selection.shard,
        planned=len(suite) * options.repeat,
        selection=preflight.selection.flags,
        left_out=None if whole is None else len(whole) - len(suite),
        repeat=options.repeat,
        soak_s=options.policy.duration,
        shuffle=options.shuffle,
        plan_digest=_plan_digest(preflight, options.plugins) if preflight.selection.shard else "",
        tests=[_outline(bound, suite, options, host) for bound in suite.tests],
        rerun=options.rerun_command,
        export=options.export_command,
        cwd=_current_folder(),
        expectations=known.outline(),
        baseline=options.baseline.digest if options.baseline else "",
        notes=list(preflight.notes),
    )


def _plan_digest(preflight: Preflight, plugins: list[Path]) -> str:
    if (suite := preflight.all_shards()) is None:
        return ""
    return digest_of_set(chain(suite.ids(), (_fingerprint(b, plugins) for b in suite.tests)))


def _current_folder() -> str:
    try:
        return str(Path.cwd())
    except OSError:  # It has been deleted, so the run's paths cannot depend on it.
        return ""


def program_of(bound: BoundTest) -> Program:
    test = bound.test
    params = {name: value for name, value in bound.shared.items() if name != "machine"}
    folder = bound.plan.path.absolute().parent
    return Program(test.steps, list(flatten(test.outline)), test.traits, params, folder)


def _fingerprint(bound: BoundTest, plugins: list[Path]) -> str:
    program = program_of(bound)
    return fingerprint(bound.test, program.params, program.folder, plugins)


def _outline(bound: BoundTest, suite: Suite, options: RunOptions, host: str) -> TestOutline:
    test, program = bound.test, program_of(bound)
    return TestOutline(
        id=test.id,
        description=test.description,
        file=test.position.file,
        line=test.position.line,
        tags=test.tags,
        axes=test.matrix.names,
        fingerprint=_fingerprint(bound, options.plugins),
        steps=program.outline,
        surroundings=surroundings(test, program.params, salt=host)
        + (bound.inner_tests.digest() if bound.inner_tests else ""),
        gpu_axes=gpu_axes(test),
        is_exportable=not test.suite
        and all(can_be_exported(STEPS[s.name]) for s in program.outline if s.name in STEPS),
        labels={} if options.shuffle is None else suite.labels(bound),
    )

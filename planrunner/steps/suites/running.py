"""The last step of a test that has a `suite`: it runs one inner test, and judges it."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

from planrunner.core import limits
from planrunner.core.errors import PlanMistake, Unsupported
from planrunner.core.records import Status
from planrunner.core.text import describe_exit, shorten
from planrunner.core.units import format_bytes
from planrunner.engine.arguments import DeviceId, Text
from planrunner.engine.context import Context
from planrunner.engine.findings import Ending, Finding, Relayed
from planrunner.engine.step import Step
from planrunner.gpu.visibility import narrow_visibility
from planrunner.steps.other_programs import Completed, Texts, environment_with, run_program
from planrunner.steps.suites.catch2 import Catch2
from planrunner.steps.suites.ctest import CTest
from planrunner.steps.suites.framework import Framework, Verdict, read_xml
from planrunner.steps.suites.gtest import GoogleTest

FRAMEWORKS: dict[str, type[Framework]] = {"catch2": Catch2, "gtest": GoogleTest, "ctest": CTest}
_MOST_FAILURES = 100
_LONGEST_FAILURE = 2_000


def _run_inner_test(
    context: Context,
    kind: Text,
    path: Text,
    test: Text,
    cwd: Text | None = None,
    args: Texts = (),
    skip_if_output: Texts = (),
    device: DeviceId | None = None,
) -> None:
    backend, scratch = context.machine.backend, context.case.services.scratch
    gpus = {} if device is None else narrow_visibility(backend, [device], os.environ)
    framework = FRAMEWORKS[kind.lower()](path, cwd, args, environment_with(gpus))
    if scratch:
        scratch.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        file = Path(folder, "report.xml").absolute()
        command = framework.command(test, file)
        with run_program(context, command, framework.cwd, framework.env) as done:
            if file.exists() and file.stat().st_size > limits.EXEC_OUTPUT_BYTES:
                raise PlanMistake(
                    f"the test program {describe_exit(done.exit_code)}, and its report is larger "
                    f"than {format_bytes(limits.EXEC_OUTPUT_BYTES)}; run it by hand"
                )
            if (report := read_xml(file)) is None:
                _judge_unreported(done, skip_if_output)
            if (verdict := framework.verdict(test, report, done.stdout)) is None:
                raise PlanMistake(
                    f"{path} {describe_exit(done.exit_code)}, and did not run this test; "
                    "its tests must not depend on the GPUs that it sees, and `args` must not choose"
                )
            _judge(context, verdict, done, skip_if_output)


def _crash(message: str) -> Relayed:
    return Relayed(Finding(Status.ERROR, message, is_crash=True))


def _line_with(markers: Sequence[str], *texts: str) -> str | None:
    lines = (line for text in texts for line in text.splitlines())
    return next((line.strip() for line in lines if any(each in line for each in markers)), None)


def _judge_unreported(done: Completed, skip_markers: Sequence[str]) -> NoReturn:
    if not done.exit_code and (line := _line_with(skip_markers, done.stdout, done.stderr)):
        raise Unsupported(shorten(line, _LONGEST_FAILURE))
    raise _crash(f"the test program {describe_exit(done.exit_code)} before it reported on the test")


def _judge(context: Context, verdict: Verdict, done: Completed, markers: Sequence[str]) -> None:
    """Turn the verdict into the case's result.

    Each false assertion is a separate failure, so that an xfail must account for each.
    """
    distinct = list(dict.fromkeys(verdict.failures))[:_MOST_FAILURES]
    errors = [Relayed(Finding(Status.FAILED, shorten(f, _LONGEST_FAILURE))) for f in distinct]
    how = describe_exit(done.exit_code)
    if verdict.crash:
        errors = [_crash(verdict.crash)]
    elif errors and not how.startswith("exited"):
        # A framework that catches the signal reports its location as one more failure.
        place = errors.pop().finding.message if "crashed here" in distinct[-1] else ""
        errors.insert(0, _crash(f"the test program {how}\n{place}".strip()))
    elif not errors and done.exit_code not in (0, verdict.exit_code):
        errors = [_crash(f"the test program {how}, though the test itself did not fail")]
    if errors:
        if verdict.output and verdict.output not in done.stdout:
            context.case.output.append(verdict.output[-limits.KEPT_OUTPUT_BYTES :] + "\n")
        for error in errors[:-1]:
            context.case.end(Ending(error, context.step, context.name, context.trail))
        raise errors[-1]
    reason = verdict.skip_reason
    if reason is None:
        reason = _line_with(markers, verdict.output, done.stdout, done.stderr)
    if reason is not None:
        raise Unsupported(shorten(reason.strip(), _LONGEST_FAILURE) or "the test skipped itself")


class _UnlistedStep(Step):
    """A step that is kept out of the registry, because plans may not write it."""

    def __reduce__(self) -> Any:
        return "SUITE_STEP"


SUITE_STEP = _UnlistedStep("suite", _run_inner_test, True, False, (), False, False)

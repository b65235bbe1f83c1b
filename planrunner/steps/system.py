"""Processes: other programs, and this one."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Annotated

from planrunner.core import limits
from planrunner.core.errors import CheckFailed, PlanMistake, Unsupported
from planrunner.core.text import describe_exit
from planrunner.core.units import format_bytes
from planrunner.core.values import as_text, describe
from planrunner.engine.arguments import integer_kind
from planrunner.engine.barrier import Cancelled
from planrunner.engine.context import Context
from planrunner.engine.kinds import Form, Kind
from planrunner.engine.printed import labelled_excerpt, printed_bytes, program_output
from planrunner.engine.threads import wait_until_finished_threads_are_gone
from planrunner.gpu.emulator.refusal import refusal
from planrunner.host.protocol import Usage
from planrunner.steps.registry import step

if TYPE_CHECKING:
    from subprocess import Popen

_SECONDS_BETWEEN_LOOKS = 0.02
_QUOTED_CHARACTERS = 1_000


def _argv(value: object) -> list[str]:
    if not isinstance(value, list) or not value:
        raise PlanMistake(
            f"expected a list of words such as [uname, -r], not {describe(value)}; no shell runs"
        )
    words = [as_text(word) for word in value]
    if any("\0" in word for word in words):
        raise PlanMistake("a command cannot hold a NUL character")
    return words


Argv = Annotated[
    list[str], Kind("The program and its arguments.", {"type": "array"}, _argv, Form.TEXT)
]
ExitStatus = Annotated[int, integer_kind("", -255, (1 << 32) - 1)]


@dataclass(frozen=True, slots=True)
class Completed:
    stdout: str
    stderr: str
    exit_code: int


@step("exec", check=True, has_status=False)
def exec_(context: Context, argv: Argv, exit_code: ExitStatus = 0) -> Completed:
    """Run a program, with no shell, under this thread's memory policy and CPUs.

    It starts in the folder where planrunner was started.

    exit_code: The status that it must end with. Minus a signal's number, for a signal.
    """
    from subprocess import DEVNULL, Popen

    if sys.platform == "win32" and context.host.allowed_cpus() != context.machine.cpus:
        raise Unsupported("on Windows a program does not inherit the CPUs that numa.run_on chose")
    with program_output(context.case.services.scratch, context.name) as outputs:
        try:
            process = Popen(argv, stdin=DEVNULL, stdout=outputs[0], stderr=outputs[1])
        except OSError as error:
            raise PlanMistake(f"cannot run {argv[0]!r}: {error.strerror}") from None
        try:
            _wait(context, process, outputs)
            completed = Completed(_text_of(outputs[0]), _text_of(outputs[1]), process.returncode)
            _judge(context, argv[0], completed, exit_code)
        except BaseException as error:
            process.kill()
            longest = max(printed_bytes(file.fileno()) for file in outputs)
            if not (isinstance(error, CheckFailed) and longest <= _QUOTED_CHARACTERS):
                context.case.output.extend(map(labelled_excerpt, outputs))
            raise
    return completed


def _judge(context: Context, program: str, completed: Completed, wanted: int) -> None:
    if context.machine.backend == "emulated" and (
        reason := refusal(completed.exit_code, f"{completed.stderr}\n{completed.stdout}")
    ):
        raise Unsupported(reason)
    if completed.exit_code != wanted:
        lines = [f"{program} {describe_exit(completed.exit_code)}, wanted status {wanted}"]
        ends = (text.strip()[-_QUOTED_CHARACTERS:] for text in (completed.stdout, completed.stderr))
        lines += filter(None, ends)
        raise CheckFailed("\n".join(lines), expected=wanted, actual=completed.exit_code)


def _wait(context: Context, process: "Popen[bytes]", outputs: tuple[IO[bytes], ...]) -> None:
    from subprocess import TimeoutExpired

    while process.returncode is None:
        with suppress(TimeoutExpired):
            process.wait(_SECONDS_BETWEEN_LOOKS)
        if context.case.ending:
            raise Cancelled
        if any(printed_bytes(file.fileno()) > limits.EXEC_OUTPUT_BYTES for file in outputs):
            raise PlanMistake(
                f"the program printed more than {format_bytes(limits.EXEC_OUTPUT_BYTES)}; "
                "have it write to a file"
            )


def _text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(limits.EXEC_OUTPUT_BYTES).decode(errors="replace").replace(os.linesep, "\n")


@step("process.usage", has_status=False)
def usage(context: Context) -> Usage:
    """What the process that runs the case is using, to find leaks."""
    wait_until_finished_threads_are_gone()
    return context.host.usage()

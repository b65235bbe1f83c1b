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
from planrunner.host.protocol import Usage
from planrunner.steps.arguments import integer_kind
from planrunner.steps.barrier import Cancelled
from planrunner.steps.context import Context
from planrunner.steps.kinds import Form, Kind
from planrunner.steps.registry import step
from planrunner.steps.threads import wait_until_finished_threads_are_gone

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
    from tempfile import TemporaryFile

    if sys.platform == "win32" and context.host.allowed_cpus() != context.machine.cpus:
        raise Unsupported("on Windows a program does not inherit the CPUs that numa.run_on chose")
    # Files and not pipes, which a child left in the background would keep open for ever.
    with TemporaryFile() as stdout, TemporaryFile() as stderr:
        try:
            process = Popen(argv, stdin=DEVNULL, stdout=stdout, stderr=stderr)
        except OSError as error:
            raise PlanMistake(f"cannot run {argv[0]!r}: {error.strerror}") from None
        try:
            _wait(context, process, (stdout, stderr))
        finally:
            process.kill()
        completed = Completed(_text_of(stdout), _text_of(stderr), process.returncode)
    if completed.exit_code != exit_code:
        printed = (completed.stderr or completed.stdout).strip()[-_QUOTED_CHARACTERS:]
        raise CheckFailed(
            f"{argv[0]} {describe_exit(completed.exit_code)}, wanted status {exit_code}"
            + (f"\n{printed}" if printed else ""),
            expected=str(exit_code),
            actual=str(completed.exit_code),
        )
    return completed


def _wait(context: Context, process: "Popen[bytes]", outputs: tuple[IO[bytes], ...]) -> None:
    from subprocess import TimeoutExpired

    while process.returncode is None:
        with suppress(TimeoutExpired):
            process.wait(_SECONDS_BETWEEN_LOOKS)
        if context.case.ending:
            raise Cancelled
        if any(os.fstat(file.fileno()).st_size > limits.EXEC_OUTPUT_BYTES for file in outputs):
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

"""Runs another program for a step, under the calling thread's memory policy and CPUs."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

from planrunner.core import limits
from planrunner.core.errors import CheckFailed, PlanMistake, Unsupported
from planrunner.core.units import format_bytes
from planrunner.core.values import as_text
from planrunner.engine.barrier import Cancelled
from planrunner.engine.context import Context
from planrunner.engine.kinds import Form, Kind
from planrunner.engine.printed import labelled_excerpt, printed_bytes, program_output
from planrunner.gpu.emulator.refusal import refusal

if TYPE_CHECKING:
    from subprocess import Popen

_SECONDS_BETWEEN_LOOKS = 0.02


def parse_texts(value: object) -> tuple[str, ...]:
    texts = tuple(map(as_text, value if isinstance(value, list) else [value]))
    if any("\0" in text for text in texts):
        raise PlanMistake("a command cannot hold a NUL character")
    return texts


Texts = Annotated[
    tuple[str, ...], Kind("", {"type": ["array", "string", "number"]}, parse_texts, Form.TEXT)
]


@dataclass(frozen=True, slots=True)
class Completed:
    stdout: str
    stderr: str
    exit_code: int


class QuotedInFull(CheckFailed):
    """A failure whose message already includes all the program's output."""


def environment_with(changes: Mapping[str, str | None]) -> dict[str, str]:
    """This process's environment with the changes applied. None unsets a variable."""
    if sys.platform == "win32":
        changes = {name.upper(): value for name, value in changes.items()}
    return {name: value for name, value in {**os.environ, **changes}.items() if value is not None}


@contextmanager
def run_program(
    context: Context, argv: Sequence[str], cwd: Path | None, env: Mapping[str, str]
) -> Iterator[Completed]:
    """Run a program and yield its result.

    Check the result inside the `with`: an exception there attaches the program's output to the
    case.
    """
    from subprocess import DEVNULL, Popen

    if sys.platform == "win32" and context.host.allowed_cpus() != context.machine.cpus:
        raise Unsupported("on Windows a program does not inherit the CPUs that numa.run_on chose")
    if cwd and not cwd.is_dir():
        raise PlanMistake(f"cwd: {cwd} is not a folder")
    with program_output(context.case.services.scratch, context.name) as outputs:
        try:
            process = Popen(
                argv, stdin=DEVNULL, stdout=outputs[0], stderr=outputs[1], cwd=cwd, env=env
            )
        except OSError as error:
            raise PlanMistake(f"cannot run {argv[0]!r}: {error.strerror}") from None
        try:
            _wait(context, process, outputs)
            completed = Completed(text_of(outputs[0]), text_of(outputs[1]), process.returncode)
            if context.machine.backend == "emulated" and (
                reason := refusal(completed.exit_code, f"{completed.stderr}\n{completed.stdout}")
            ):
                raise Unsupported(reason)
            yield completed
        except BaseException as error:
            process.kill()
            if not isinstance(error, QuotedInFull):
                context.case.output.extend(map(labelled_excerpt, outputs))
            raise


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


def text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(limits.EXEC_OUTPUT_BYTES).decode(errors="replace").replace(os.linesep, "\n")

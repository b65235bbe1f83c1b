"""Processes: other programs, and this one."""

import os
from pathlib import Path
from typing import Annotated

from planrunner.core.errors import CheckFailed, PlanMistake
from planrunner.core.text import describe_exit
from planrunner.core.values import describe
from planrunner.engine.arguments import Text, whole_number
from planrunner.engine.context import Context
from planrunner.engine.kinds import Form, Kind
from planrunner.engine.spawning import Environment
from planrunner.engine.threads import wait_until_finished_threads_are_gone
from planrunner.host.protocol import Usage
from planrunner.steps.other_programs import (
    Completed,
    QuotedInFull,
    environment_with,
    parse_texts,
    run_program,
)
from planrunner.steps.registry import step

_QUOTED_CHARACTERS = 1_000
_LOWEST_STATUS, _HIGHEST_STATUS = -255, (1 << 32) - 1


def _argv(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not value:
        raise PlanMistake(
            f"expected a list of words such as [uname, -r], not {describe(value)}; no shell runs"
        )
    return parse_texts(value)


def _exit_statuses(value: object) -> list[int]:
    if value == []:
        raise PlanMistake("no program could meet an empty list of statuses")
    parse = whole_number(_LOWEST_STATUS, _HIGHEST_STATUS)
    return list(map(parse, value if isinstance(value, list) else [value]))


_STATUS = {"type": "integer", "minimum": _LOWEST_STATUS, "maximum": _HIGHEST_STATUS}
_STATUSES = {"anyOf": [_STATUS, {"type": "array", "items": _STATUS, "minItems": 1}]}
Argv = Annotated[
    tuple[str, ...], Kind("The program and its arguments.", {"type": "array"}, _argv, Form.TEXT)
]
ExitStatuses = Annotated[list[int] | int, Kind("", _STATUSES, _exit_statuses)]


@step("exec", check=True, has_status=False)
def exec_(
    context: Context,
    argv: Argv,
    exit_code: ExitStatuses = 0,
    cwd: Text | None = None,
    env: Environment | None = None,
) -> Completed:
    """Run a program, with no shell, under this thread's memory policy and CPUs.

    exit_code: The expected exit status, or a list of acceptable ones. For death by a signal, give
        the signal's number negated.
    cwd: The program's working folder, in which `./name` is found. It defaults to, and is relative
        to, the folder where planrunner was started.
    env: Changes to the worker's environment. null unsets a variable.
    """
    program, *words = argv
    if cwd and os.path.dirname(program):  # noqa: PTH120 (Path drops a leading ./)
        program = str(Path(cwd, program).absolute())  # Windows would look in our own folder.
    folder = Path(cwd) if cwd else None
    with run_program(context, [program, *words], folder, environment_with(env or {})) as completed:
        _judge(argv[0], completed, exit_code if isinstance(exit_code, list) else [exit_code])
    return completed


def _judge(program: str, completed: Completed, statuses: list[int]) -> None:
    if completed.exit_code not in statuses:
        wanted, printed = " or ".join(map(str, statuses)), (completed.stdout, completed.stderr)
        lines = [f"{program} {describe_exit(completed.exit_code)}, wanted status {wanted}"]
        lines += filter(None, (text.strip()[-_QUOTED_CHARACTERS:] for text in printed))
        failure = QuotedInFull if max(map(len, printed)) <= _QUOTED_CHARACTERS else CheckFailed
        raise failure("\n".join(lines), expected=wanted, actual=completed.exit_code)


@step("process.usage", has_status=False)
def usage(context: Context) -> Usage:
    """Read the resource usage of the process that runs the case, to find leaks."""
    wait_until_finished_threads_are_gone()
    return context.host.usage()

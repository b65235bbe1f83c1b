"""The exceptions that end a case or a whole command early."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from planrunner.core.records import PageStrip

from typing import Any


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    WRONG_MACHINE = 3
    RUNNER_STOPPED = 4
    NOTHING_RAN = 5
    INTERRUPTED = 130
    TERMINATED = 143


class CheckFailed(Exception):
    """The machine did not do what the plan expects. The case fails."""

    def __init__(
        self,
        message: str,
        *,
        expected: object = None,
        actual: object = None,
        pages: PageStrip | None = None,
    ) -> None:
        super().__init__(message)
        self.expected = None if expected is None else str(expected)
        self.actual = None if actual is None else str(actual)
        self.pages = pages


class CallFailed(Exception):
    """A system or runtime call gave a status other than success.

    The case fails, unless its step expects that status.
    """

    def __init__(self, call: str, status: str, detail: str = "") -> None:
        super().__init__(call, status, detail)
        self.call = call
        self.status = status
        self.detail = detail
        self.result: Any = None
        """The outputs of a call that uses them to say why it failed."""
        self.is_incidental = False
        """True for a supporting call, not the one the step names.

        It cannot satisfy `expect_status`.
        """

    def __str__(self) -> str:
        return f"{self.call} gave {self.status}" + (f": {self.detail}" if self.detail else "")


class Unsupported(Exception):
    """The case does not apply on this machine. It is skipped, with this reason."""


class PlanMistake(ValueError):
    """The plan asks for something that makes no sense. Inside a case, this is an error."""


class CommandError(Exception):
    """Ends the command with a message for the user, and no traceback."""

    exit_code = ExitCode.BAD_INPUT


class RunnerStopped(CommandError):
    exit_code = ExitCode.RUNNER_STOPPED


class Position(NamedTuple):
    """A place in a file. Lines and columns count from 1."""

    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Problem(NamedTuple):
    position: Position
    message: str
    is_warning: bool = False

    def __str__(self) -> str:
        return f"{self.position}: {'warning: ' if self.is_warning else ''}{self.message}"


class InvalidInput(CommandError):
    """Everything that is wrong with a plan, or with another file that the user wrote."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(map(str, self.problems)))

    @classmethod
    def at(cls, position: Position, message: str) -> InvalidInput:
        return cls([Problem(position, message)])

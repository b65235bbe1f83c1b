"""The interface to a test framework: list a program's tests, run one, and read its report."""

from __future__ import annotations

import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

from planrunner.core import limits
from planrunner.core.errors import PlanMistake
from planrunner.core.text import describe_exit, one_line
from planrunner.steps.other_programs import Completed, text_of

_QUOTED_CHARACTERS = 300


class Listing(NamedTuple):
    names: Sequence[str]
    files: Sequence[Path]
    """The programs and scripts among these files determine the tests' results."""
    definitions: str = ""
    """Any other text that determines the tests' results."""


class Verdict(NamedTuple):
    """What a report says of one test. With no failure, skip or crash, it passed."""

    failures: Sequence[str] = ()
    skip_reason: str | None = None
    crash: str = ""
    output: str = ""
    """What the framework took from the program's output and put in the report."""
    exit_code: int = 0
    """The program may end with this, or with 0, if the test did not fail."""


class Framework(ABC):
    title: str

    def __init__(
        self, path: str, cwd: str | None, args: Sequence[str], env: Mapping[str, str]
    ) -> None:
        self.name = path
        self.path = Path(path).absolute()
        self.cwd = Path(cwd) if cwd else self.path if self.path.is_dir() else self.path.parent
        self.args = args
        self.env = dict(env)

    @abstractmethod
    def list_tests(self, pattern: str) -> Listing:
        """List the tests that match `pattern`, which is empty or in the framework's own syntax.

        Raises `PlanMistake` if they cannot be listed.
        """

    @abstractmethod
    def command(self, test: str, report: Path) -> list[str]:
        """The command that runs this test, alone if possible, and writes an XML report."""

    @abstractmethod
    def verdict(self, test: str, report: Element, printed: str) -> Verdict | None:
        """Read the test's verdict from the report, or None if it is not there."""

    def ask(self, *argv: str, **more_env: str) -> Completed:
        """Run a command that runs no test."""
        with TemporaryFile() as stdout, TemporaryFile() as stderr:
            try:
                done = subprocess.run(
                    argv,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=self.cwd,
                    env=self.env | more_env,
                    timeout=limits.LISTING_SECONDS,
                    check=False,
                )
            except OSError as error:
                raise PlanMistake(
                    f"cannot run {error.filename or argv[0]}: {error.strerror}"
                ) from None
            except subprocess.TimeoutExpired:
                raise PlanMistake(
                    f"{self.name} did not list its tests in {limits.LISTING_SECONDS} s; "
                    f"is it a program of {self.title}, and does it start by hand?"
                ) from None
            return Completed(text_of(stdout), text_of(stderr), done.returncode)

    def ask_for_xml(self, *argv: str, output_flag: str) -> Element:
        """Run a listing command and parse its XML.

        The XML goes to a file, since a program may print anything as it starts.
        """
        with TemporaryDirectory() as folder:
            file = Path(folder, "tests.xml")
            answer = self.ask(*argv, f"{output_flag}{file}")
            if answer.exit_code or (root := read_xml(file)) is None:
                raise self.gave_no_list(answer)
            return root

    def gave_no_list(self, answer: Completed) -> PlanMistake:
        ending = (answer.stderr.strip() or answer.stdout.strip())[-_QUOTED_CHARACTERS:]
        said = one_line(" ".join(ending.split()))
        return PlanMistake(
            f"{self.name} gave no list of {self.title} tests; check `kind` and `args`. "
            f"It {describe_exit(answer.exit_code)}" + (f", and printed: {said}" if said else "")
        )


def read_xml(file: Path) -> Element | None:
    """Parse a report. None if it is missing, or cut short by a crash or the size limit."""
    try:
        with file.open("rb") as stream:
            return fromstring(text_of(stream))
    except (OSError, ParseError):
        return None

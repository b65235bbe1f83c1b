"""What a test uses outside its plan, as far as its text shows: scripts, programs and variables."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from planrunner.plan.plan import Test

_WORD = re.compile(r"""[^\s;|&<>()'"{}=,]+""")
_FIRST_WORD = re.compile(r"(?:^|[;|&(\n])\s*([\w.+-]+)(?![^\s;|&)])")
_INTERPRETER = re.compile(r"(.*/)?((ba|da|k|z)?sh|python[\d.]*|perl|ruby|source|\.)")
_SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".pl", ".rb", ".awk", ".ps1", ".bat", ".cmd")
_READ_OF_A_VARIABLE = re.compile(
    r"""['"](\w+)['"]\s+(?:not\s+)?in\s+machine\.env\b(?![.\[])
      | machine\.env\b(?: (?:\[|\.get\()\s*['"](\w+)['"]\s*[],)] | \.(\w+)\b(?!\s*\() )?""",
    re.VERBOSE,
)
_VARIABLE_IN_A_SCRIPT = re.compile(r"""(?:\$\{?|(?:getenv\(|environ\[|environ\.get\()['"])(\w+)""")


class Reach:
    def __init__(self, test: Test, params: dict[str, Any]) -> None:
        data = [source.data() for source in test.sources]
        self._texts = list(texts_in([params, data]))
        execs = list(_execs(data))
        self.commands = list(texts_in(execs))
        """The text that goes, or may go, into its `exec` steps."""
        if any(text.startswith("$") for text in self.commands):
            self.commands += self._texts
        self._folders = [Path()]
        """The folders in which those steps may start."""
        for cwd in texts_in([each.get("cwd") for each in execs if isinstance(each, dict)]):
            self._folders += _folders_meant_by(cwd, self._texts)

    def scripts(self) -> list[Path]:
        """The scripts that commands name. Other files are ignored, as the test may write them."""
        return sorted({path for folder in self._folders for path in self._scripts_in(folder)})

    def _scripts_in(self, folder: Path) -> Iterator[Path]:
        is_interpreted = False
        for text in self.commands:
            yield from (p for p in _candidates(text, folder) if is_script(p, is_interpreted))
            for word in (word for word in _WORD.findall(text) if not word.startswith("-")):
                if is_script(folder / word, is_interpreted):
                    yield folder / word
                is_interpreted = bool(_INTERPRETER.fullmatch(word))

    def programs(self) -> list[Path]:
        """The programs that commands name, found along PATH."""
        names = {name for text in self.commands for name in _FIRST_WORD.findall(text)}
        return [Path(found) for name in sorted(names) if (found := shutil.which(name))]

    def variables(self, scripts: Iterable[str]) -> list[str]:
        """The variables that the test or its `scripts` read. A computed name means all of them."""
        reads = {"".join(r) for text in self._texts for r in _READ_OF_A_VARIABLE.findall(text)}
        if "" in reads:
            return sorted({"", *os.environ})
        for text in (*self.commands, *scripts):
            reads.update(os.environ.keys() & _VARIABLE_IN_A_SCRIPT.findall(text))
        return sorted(reads)


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def _execs(value: object) -> Iterator[object]:
    if isinstance(value, dict) and "exec" in value:
        yield value["exec"]
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _execs(item)


def _folders_meant_by(cwd: str, texts: list[str]) -> list[Path]:
    """The folders that `cwd` may mean. An expression may mean any that the test names."""
    if not cwd.startswith("$"):
        return [Path(cwd)]
    paths = {path for text in texts for path in _candidates(text, Path())}
    return sorted(path for path in paths if os.path.isdir(path))  # noqa: PTH112 (never raises)


def _candidates(text: str, folder: Path) -> Iterator[Path]:
    """The paths that a text, or an expression such as `$('checks/' + name)`, may mean."""
    yield folder / text
    for word in _WORD.findall(text) if text.startswith("$") else ():
        if word.endswith("/"):
            with suppress(OSError, ValueError):
                yield from (folder / word).iterdir()
        elif word in _SCRIPT_SUFFIXES:
            yield from folder.glob(f"*{word}")


def is_script(path: Path, is_interpreted: bool = False) -> bool:
    with suppress(OSError, ValueError):
        return path.is_file() and (
            is_interpreted or path.suffix in _SCRIPT_SUFFIXES or bool(path.stat().st_mode & 0o111)
        )
    return False

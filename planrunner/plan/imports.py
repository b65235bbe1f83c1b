"""Reads the files that a plan imports, and those that they import in turn."""

import os
from pathlib import Path
from typing import NamedTuple

from planrunner.core import limits, shipped
from planrunner.core.errors import InvalidInput
from planrunner.core.text import closest
from planrunner.core.values import describe
from planrunner.plan.checking.checker import Checker
from planrunner.plan.models import LibraryKeys, PlanKeys
from planrunner.plan.yaml import Node, read_file


class Source(NamedTuple):
    """One file of a plan."""

    path: Path
    keys: dict[str, Node]
    """Its valid top-level keys."""
    imported: frozenset[Path]
    """Every file that it imports, directly or not."""


def read_sources(checker: Checker, root: Node, path: Path) -> list[Source]:
    """Read each file once, after all that it imports. The plan's own comes last."""
    if any("case" in item.entries for item in root.items):
        checker.stop(
            root,
            "this is a list of known failures, not a plan; "
            "give it to --expectations, and keep it outside a folder of plans",
        )
    reader = _Reader(checker)
    reader.add(path, _top_level(checker, PlanKeys, root, "a plan"))
    return list(reader.sources.values())


def _top_level(checker: Checker, model: type[LibraryKeys], root: Node, owner: str) -> Node:
    _check_version(root)
    root = checker.keys(model, root, owner)
    return root.only(root.entries.keys() - checker.values(model, root, root.data()))


def _check_version(root: Node) -> None:
    """Check the version first, since other errors in a plan of another version may be false."""
    checker, version = Checker(), root.only(["version"])
    if not all(node.is_blank for node in version.entries.values()):
        checker.values(PlanKeys, version, version.data())
    if checker.errors:
        raise InvalidInput(checker.errors)


class _Reader:
    """Reads imports. An unreadable file stops the check, or every call into it would fail too."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self.sources: dict[str, Source] = {}
        self._open: dict[str, Path] = {}
        """The chain of imports that is being followed. Both are keyed by real path."""

    def add(self, path: Path, root: Node) -> Source:
        identity = os.path.realpath(path)
        self._open[identity] = path
        imported: set[Path] = set()
        for name in root.entries["import"].one_or_many if "import" in root.entries else ():
            source = self._import(name, path.parent)
            imported |= {source.path, *source.imported}
        del self._open[identity]
        source = self.sources[identity] = Source(path, root.entries, frozenset(imported))
        return source

    def _import(self, name: Node, folder: Path) -> Source:
        checker, path = self._checker, self._find(name, folder)
        identity = os.path.realpath(path)
        if identity in self._open:
            chain = list(self._open.values())[list(self._open).index(identity) :]
            cycle = " -> ".join(map(str, [*chain, chain[0]]))
            checker.stop(
                name, f"imports form a cycle ({cycle}); move what they share to a new file"
            )
        if identity in self.sources:
            return self.sources[identity]
        if len(self.sources) + len(self._open) > limits.IMPORTS:
            checker.stop(name, f"a plan may import at most {limits.IMPORTS} files; merge some")
        root, slips = read_file(path)
        checker.add_slips(slips)
        root = _top_level(checker, LibraryKeys, root, "an imported file")
        if not root.entries.keys() & {"procedures", "params", "import"}:
            checker.error(name, f"{path} has no procedures or params, and tests are not imported")
        return self.add(path, root)

    def _find(self, name: Node, folder: Path) -> Path:
        if name.value is None or not name.typed:
            found = describe(name.data())
            self._checker.stop(name, f"import: expected a file such as lib/pools.yaml, not {found}")
        path = folder / name.typed
        try:
            reason = "" if path.is_file() else _why_missing(name.typed, path)
        except OSError as error:
            reason = str(error.strerror)
        if reason:
            self._checker.stop(name, f"cannot import {path}: {reason}")
        return path


def _why_missing(name: str, path: Path) -> str:
    if name.startswith(("$", "~")) or "*" in name:
        return "a file's name is taken as written, without expressions, ~ or wildcards"
    if path.exists():
        return "it is not a regular file; name each YAML file"
    if "\\" in name:
        return "there is no such file; separate folders with /, which works on every system"
    if (shipped.PLANS / name).is_file():
        return "there is no such file; `planrunner init --examples` writes the one that is shipped"
    beside = {each.stem: each.name for each in path.parent.glob("*.y*ml")}
    if near := closest(path.stem, beside):
        return f"there is no such file; did you mean {beside[near]!r}?"
    return "there is no such file; its name is relative to the file that imports it"

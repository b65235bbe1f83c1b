"""`--params` and `--set`: YAML, read with the same care as a plan."""

import re
from collections.abc import Sequence
from pathlib import Path

from planrunner.core.errors import CommandError, InvalidInput, Position
from planrunner.core.values import describe
from planrunner.plan.checking.checker import Checker
from planrunner.plan.yaml import Document, Node, read_file, read_text, scalars


def read_overrides(files: Sequence[Path], settings: Sequence[str]) -> Node:
    """One mapping, in which a later value replaces an earlier one and `--set` comes last."""
    merged, slips = Node({}, Position("--set")), []
    for document in (*map(_read_params, files), *map(_read_setting, settings)):
        merged.value |= document.root.entries
        merged.key_positions |= document.root.key_positions
        slips += document.slips
    if slips:
        raise InvalidInput(slips)
    return merged


def check_override(checker: Checker, name: str, given: Node, wants_list: bool) -> None:
    if given.is_blank:
        checker.error(given, f"{name} has no value; give it one, or write null")
    if wants_list and isinstance(given.value, str) and re.fullmatch(r"\w+(, ?\w+)+", given.value):
        checker.error(
            given, f"{name}: {given.value} is one text; for a list, write [{given.value}]"
        )


def check_quotes(checker: Checker, name: str, default: Node, given: Node) -> None:
    """Report quoted text given to an untyped param whose default is a number or a boolean.

    It would only ever compare as unequal.
    """
    usual = next(iter(default.one_or_many), default).value
    for node in given.one_or_many:
        if not isinstance(node.value, str) or isinstance(usual, str):
            continue
        if isinstance(usual, bool) and not node.value.startswith("$"):
            checker.error(node, f"{name}: expected true or false, not {describe(node.value)}")
        elif isinstance(scalars.resolve(node.value), int | float):
            report = checker.warn if usual is None else checker.error
            report(node, f"{name}: in quotes, {node.value} is text; for a number, remove them")


def _read_params(path: Path) -> Document:
    root, _ = document = read_file(path)
    if not isinstance(root.value, dict):
        found = describe(root.data())
        raise InvalidInput.at(root.position, f"expected `name: value` lines, not {found}")
    return document


def _read_setting(setting: str) -> Document:
    name, equals, text = (part.strip() for part in setting.partition("="))
    if not (name and equals and text):
        raise CommandError(
            f"--set {setting}: write NAME=VALUE, as in --set size=1GiB; for empty text, NAME=\"''\""
        )
    start = Position(f"--set {name}")
    if re.match(r"""([^'"]*\s)?#""", text):
        raise InvalidInput.at(start, f"YAML takes # for a comment; write {name}=\"'{text}'\"")
    value, slips = read_text(text, start.file)
    return Document(Node({name: value}, start, key_positions={name: start}), slips)

"""Reads `--expectations` files: known failures, kept outside the plans."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from planrunner.core.errors import InvalidInput, PlanMistake
from planrunner.core.expectations import Expectation
from planrunner.core.globs import Glob
from planrunner.core.spelling import Vocabulary
from planrunner.core.values import describe
from planrunner.engine.arguments import Text, word_kind
from planrunner.expressions import Expression
from planrunner.expressions.machine_view import MachineView
from planrunner.plan.checking.checker import Checker
from planrunner.plan.checking.names import Symbol
from planrunner.plan.models import Condition, Keys, Title
from planrunner.plan.yaml import Node, encoding, read_text

_OUTCOMES = Vocabulary("outcome", ("fail", "error", "skip", "flaky"))


class _EntryKeys(Keys):
    case: Title
    expect: Annotated[str, word_kind("", _OUTCOMES)]
    reason: Title
    if_: Condition = Field(True, alias="if")
    match: Text = ""


class Entry(NamedTuple):
    written: Expectation
    glob: Glob
    condition: Expression | None


def load_expectations(paths: Sequence[Path]) -> list[Entry]:
    """Read every file, counting exact repeats once. Raises `InvalidInput` with all problems."""
    entries: dict[str, Entry] = {}
    problems = []
    for path in paths:
        try:
            for entry in _read(path):
                entries.setdefault(entry.written.key, entry)
        except InvalidInput as invalid:
            problems += invalid.problems
    if problems:
        raise InvalidInput(problems)
    return list(entries.values())


def read_list(path: Path, example: str) -> tuple[Checker, list[Node]]:
    """The entries of a file that holds a list, and a checker with the file's slips."""
    text = encoding.load(path)
    if all(line.strip() == "---" or line.lstrip()[:1] in ("", "#") for line in text.splitlines()):
        return Checker(), []  # Its last entry has been removed.
    root, slips = read_text(text, str(path))
    checker = Checker(slips)
    if not root.is_list:
        checker.stop(root, f"expected a list, as in `{example}`, not {describe(root.data())}")
    return checker, root.items


def entry_keys(checker: Checker, model: type[Keys], written: Node, owner: str) -> Node:
    """As `Checker.keys`, but refuses a blank optional key, which would make the entry wider."""
    node = checker.keys(model, written, owner)
    for key in written.entries.keys() - node.entries.keys():
        if key in model.model_fields and not model.model_fields[key].is_required():
            remedy = "or remove it; text that starts with # needs quotes"
            checker.error(written.key_positions[key], f"give {key} a value, {remedy}")
    return node


def _read(path: Path) -> list[Entry]:
    checker, nodes = read_list(path, "- {case: GLOB, expect: fail, reason: TEXT}")
    entries = [_entry(checker, node) for node in nodes]
    if checker.errors:
        raise InvalidInput(checker.errors)
    return [entry for entry in entries if entry]


def _entry(checker: Checker, node: Node) -> Entry | None:
    node = entry_keys(checker, _EntryKeys, node, "an expectation")
    keys = node.entries
    texts = node.only(("case", "expect", "reason", "match"))
    condition = _condition(checker, keys["if"]) if "if" in keys else None
    if checker.values(_EntryKeys, texts, texts.data()) or {"case", "expect", "reason"} - {*keys}:
        return None
    written = Expectation.of(
        case=keys["case"].typed.strip(),
        expect=_OUTCOMES.parse(keys["expect"].typed),
        reason=" ".join(keys["reason"].typed.split()),
        condition=condition.source.strip() if condition else "",
        match=keys["match"].typed if "match" in keys else "",
        place=f"{node.position.file}:{node.position.line}",
    )
    if written.match and written.expect == "skip":
        checker.error(keys["match"], "a skipped case has no message to match; remove `match`")
    return Entry(written, Glob(written.case), condition)


def _condition(checker: Checker, node: Node) -> Expression:
    """Check an entry's condition. Any name is allowed, since one file serves many plans."""
    names = {}
    with suppress(PlanMistake):  # The checker will say so.
        names = {name: Symbol() for name in Expression.parse(node.typed.removeprefix("$")).names}
    return checker.condition(node, names | {"machine": Symbol(MachineView)})

"""What the writer of a wrong value probably meant."""

import ast
import re
import unicodedata
from collections.abc import Collection

from pydantic_core import ErrorDetails

from planrunner.core.errors import PlanMistake
from planrunner.core.text import unknown
from planrunner.core.units import ambiguous_size
from planrunner.engine.kinds import explain_error
from planrunner.expressions import Expression
from planrunner.plan.yaml import Node, syntax_hints


def explain_value(error: ErrorDetails, names: Collection[str]) -> str:
    value = error["input"]
    if text := name_in(value, names):
        return forgotten_dollar(text)
    if error["type"] == "too_short":
        return "it cannot be empty"
    reason = explain_error(error)
    if error["type"] == "list_type" and isinstance(value, dict):
        return f"{reason}; start each item with a dash"
    return reason


def name_in(value: object, names: Collection[str]) -> str | None:
    """The text, or the first text of a list, that would be a sound expression with a `$`."""
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, str) and _reads_as_expression(item, names):
            return item
    return None


def _reads_as_expression(text: str, names: Collection[str]) -> bool:
    has_name = any(word in names for word in words_of(text))
    if text.startswith("$") or not (has_name or "*" in text or "<<" in text):
        return False
    try:
        return all(name in names for name in Expression.parse(text).names)
    except PlanMistake:
        return False


def intended_name(text: str) -> str:
    return re.sub(r"\W", "", unicodedata.normalize("NFKC", text))


def words_of(text: str) -> list[str]:
    return re.findall(r"[A-Za-z]\w*", text)


def forgotten_dollar(text: str) -> str:
    remedy = syntax_hints.with_dollar(text.replace("$", ""))
    return f"{text} is only text here; to use its value, write {remedy}"


def in_text(node: Node, names: Collection[str], as_text: bool) -> str | None:
    """Describe the mistake, if a text value was surely meant as something else."""
    text: str = node.value
    if (shell := re.match(r"\$\{?([A-Z][A-Z0-9_]*)\b(?!['\"])", text)) and shell[1] not in names:
        return (
            f"unknown name {shell[1]!r}; a variable of the environment is "
            f"$machine.env.{shell[1]}, and a literal $ is $$"
        )
    if slip := syntax_hints.foreign_template(text):
        # Commands have templates of their own, as in `--format "{{json .}}"`.
        is_ours = text[0] == "$" or not as_text or name_in(text.strip("{} "), names)
        return slip if is_ours else None
    if as_text or node.quoted:
        return None
    if re.match(r"machine\.\w|(range|len|sorted|min|max)\(.*\)$", text):
        return forgotten_dollar(text)
    return ambiguous_size(text)


def unknown_name(name: str, expression: Expression, names: Collection[str]) -> str:
    message = unknown("name", name, names)
    is_compared = any(
        isinstance(part, ast.Name) and part.id == name
        for node in ast.walk(expression.tree)
        if isinstance(node, ast.Compare)
        for operand in node.comparators
        for part in getattr(operand, "elts", [operand])
    )
    return f"{message} (text needs quotes: '{name}')" if is_compared else message

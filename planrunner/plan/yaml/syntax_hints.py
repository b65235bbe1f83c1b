"""Explains common mistakes in YAML syntax, and shows the remedy."""

import json
import re
import unicodedata

from planrunner.core import limits
from planrunner.core.text import shorten

TOO_DEEP = f"this nests deeper than {limits.NESTING} levels; use a procedure"
UNDER_A_VALUE = "the line above already has a value, so this key cannot be under it; align the two"

_INVISIBLE = re.compile("[\u00a0\u00ad\u2000-\u200f\u202f\u205f\u2060\u3000\ufeff]")
_CURLY_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e"
_LONG_DASHES = "\u2013\u2014\u2212\u2022"
_FOREIGN_TEMPLATE = re.compile(
    r"\$?\{\{ *([A-Za-z_][^{}]*?) *\}\}|\$\{ *([A-Za-z_](?:(?! for )[^{},:])*?) *\}"
)
_ODD_CHARACTER = re.compile(
    rf"[ -]*(?:[\w.]+: *)?(?:{_INVISIBLE.pattern}|[{_CURLY_QUOTES}{_LONG_DASHES}])"
)
"""An odd character where YAML syntax is expected. Later in a line it may be prose."""
_LINE_SLIPS = {
    r"[ -]*\t": "this line is indented with a tab; YAML takes only spaces",
    r"<{7} |={7}$|>{7} ": "this is a merge conflict's marker; resolve the conflict",
    r" *(//|/\*)": "a comment starts with #",
    r"```": "this is Markdown's fence around the YAML; remove the line",
    r" *-[A-Za-z][\w.]*:": "a list's dash needs a space after it",
    r"[ -]*[A-Za-z][\w.]*:[^\s/:]": "a key's colon needs a space after it",
    "[ -]*[\\w.]+\uff1a": "this key ends in a full-width colon; type a plain one, and a space",
}
_KEY = re.compile(r'[ -]*(?:"?[\w.]+"?: +)?')
_NEXT_KEY = re.compile(r", *[\w.]+:( |$)")


def in_plain_scalar(text: str) -> str | None:
    if match := _INVISIBLE.search(text):
        name = unicodedata.name(match[0]).lower()
        return f"there is a {name} (U+{ord(match[0]):04X}) here; type a plain space, or nothing"
    if text and text[0] in _CURLY_QUOTES:
        return "curly quotes do not quote anything in YAML; type straight ones"
    if text and text[0] in _LONG_DASHES:
        return f"{text[0]} is not a hyphen; type a plain -"
    return None


def foreign_template(text: str) -> str | None:
    """A hint for `${{ x }}`, `{{ x }}` and `${x}`, which are other tools' ways to write `$x`."""
    match = _FOREIGN_TEMPLATE.match(text[:500])
    if not match:
        return None
    source = re.sub(r"\b(matrix|params)\.", "", match[1] or match[2])
    return f"{match[0]} is not how a plan names a value; write {with_dollar(source)}"


def with_dollar(source: str) -> str:
    return f"${source}" if re.fullmatch(r"[\w.]+(\(.*\)|\[.*\])?", source) else f"$({source})"


def cut_at_comma(rest_of_line: str, in_mapping: bool) -> str:
    whole = _value_in_flow(rest_of_line, in_mapping)
    return f"inside {{}} or [], a comma or bracket ends a value; put it in quotes: {_quote(whole)}"


def _value_in_flow(text: str, in_mapping: bool) -> str:
    """What the writer took for one value: up to the next key, or the enclosing bracket."""
    depth = 0
    for at, character in enumerate(text):
        depth += (character in "([{") - (character in ")]}")
        next_item = character == "," and (not in_mapping or _NEXT_KEY.match(text, at))
        if depth < 0 or (depth == 0 and next_item):
            return text[:at].strip()
    return text.strip()


def _quote(text: str) -> str:
    return json.dumps(shorten(text, 120), ensure_ascii=False)


def tag(tag: str) -> str:
    return (
        f"YAML reads {shorten(tag, 40)} as a tag, and would drop it; "
        "to negate a condition write `not`, and put other text in quotes"
    )


def empty_block(rest_of_line: str) -> str:
    return (
        f"YAML reads {rest_of_line[:1]} as the start of a block of text, and this one is empty; "
        "write a whole condition, such as `count > 4`, or put the text in quotes"
    )


def in_unparsable_line(line: str) -> str | None:
    """The likely cause, once the parser has given up at or just after this line."""
    for pattern, slip in _LINE_SLIPS.items():
        if re.match(pattern, line):
            return slip
    return in_plain_scalar(match[0][-1]) if (match := _ODD_CHARACTER.match(line)) else None


def is_under_a_value(line: str, above: str) -> bool:
    """Whether a key is indented under one whose value ends in a bracket or a quote."""
    key = re.match(r"( *)[\w.]+:", line)
    parent = re.match(r"""([ -]*)[\w.]+: +(\{.*\}|\[.*\]|".*"|'.*') *(#.*)?$""", above)
    return bool(key and parent and len(key[1]) > len(parent[1]))


def from_parser(problem: str, context: str) -> str:
    if problem.startswith("mapping values are not allowed"):
        return UNDER_A_VALUE
    if "nesting depth" in problem:
        return TOO_DEEP
    if "scanning an alias" in context or "cannot start any token" in problem:
        return "YAML keeps *, %, @ and ` at the start of a value for itself; put it in quotes"
    return f"this is not valid YAML: {problem}{context}; check the indentation, brackets and quotes"


def needs_quotes(line: str) -> str | None:
    """A hint for a value that holds YAML's own punctuation, as `assert: "a" in b` does."""
    key = _KEY.match(line)
    value = line[key.end() :].strip() if key else ""
    if value[:1] in (">", "|") and len(value) > 1:
        return empty_block(value)
    if re.search(r"""^[*&!%@`]|^(["']).*\1 *[^\s#,]|^\[.*\] *[^\s#,]|^[^\[{"'].*: """, value):
        return (
            f"YAML takes part of this value for its own syntax; put it in quotes: {_quote(value)}"
        )
    return None

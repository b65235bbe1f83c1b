"""Names the cause of the slips that people make in YAML, and shows the remedy."""

import json
import re
import unicodedata

from planrunner.core.text import shorten

_INVISIBLE = re.compile("[\u00a0\u00ad\u2000-\u200f\u202f\u205f\u2060\u3000\ufeff]")
_CURLY_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e"
_LONG_DASHES = "\u2013\u2014\u2212\u2022"
_FOREIGN_TEMPLATE = re.compile(r"\$?\{\{ *([A-Za-z_][\w.]*) *\}\}|\$\{ *([A-Za-z_][\w.]*) *\}")
_KEY = re.compile(r"[ -]*(?:[\w.]+: +)?")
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
    """`${{ x }}`, `{{ x }}` and `${x}` are other tools' ways to write `$x`."""
    match = _FOREIGN_TEMPLATE.match(text)
    if not match:
        return None
    name = re.sub(r"^(matrix|params)\.", "", match[1] or match[2])
    return f"{match[0]} is not how a plan names a value; write ${name}"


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
    if re.match(r"[ -]*\t", line):
        return "this line is indented with a tab; YAML takes only spaces"
    if re.match(r"<{7} |={7}$|>{7} ", line):
        return "this is a merge conflict's marker; resolve the conflict"
    if match := _INVISIBLE.search(line) or re.search(f"[{_CURLY_QUOTES}]", line):
        return in_plain_scalar(match[0])
    if match := _FOREIGN_TEMPLATE.search(line):
        return foreign_template(match[0])
    if re.match(r"[ -]*[\w.]+:[^\s/]", line):
        return "a key's colon needs a space after it"
    return None


def needs_quotes(line: str) -> str | None:
    """A value that holds YAML's own punctuation, as `assert: "a" in b` does."""
    key = _KEY.match(line)
    value = line[key.end() :].strip() if key else ""
    if value[:1] in (">", "|") and len(value) > 1:
        return empty_block(value)
    if re.search(r"""^[*&!%@`]|^(["']).*\1 *[^\s#]|^\[.*\] *[^\s#]|^[^\[{"'].*: """, value):
        return (
            f"YAML takes part of this value for its own syntax; put it in quotes: {_quote(value)}"
        )
    return None

"""What an unquoted scalar means: YAML 1.2's core schema, and our units."""

import re
from typing import Any

from planrunner.core.units import parse_quantity
from planrunner.core.values import TypedFloat, TypedInt

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"""(?P<decimal> [-+]?[0-9]+ )
      | (?P<prefixed> 0o[0-7]+ | 0x[0-9a-fA-F]+ )
      | (?P<real> [-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)? )
      | (?P<special> [-+]?\.(?:inf|Inf|INF) | \.(?:nan|NaN|NAN) )""",
    re.VERBOSE,
)
_LONGEST_NUMBER = 400


def resolve(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if len(text) > _LONGEST_NUMBER or text[0] not in "0123456789+-.":
        return text
    number: Any = _number(text)
    if number is None:
        number = parse_quantity(text)
    if number is None:
        return text
    if str(number) != text:
        if type(number) in (int, float):
            number = TypedInt(number) if isinstance(number, int) else TypedFloat(number)
        number.typed = text
    return number


def _number(text: str) -> int | float | None:
    match = _NUMBER.fullmatch(text)
    if not match:
        return None
    if match.lastgroup in ("decimal", "prefixed"):
        return int(text, 10 if match.lastgroup == "decimal" else 0)
    return float(text if match.lastgroup == "real" else text.replace(".", ""))

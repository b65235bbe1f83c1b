"""The kinds of plain data that steps and plan keys take."""

import errno
import keyword
import math
from collections.abc import Callable
from typing import Annotated, Any

from planrunner.core import units
from planrunner.core.errors import PlanMistake
from planrunner.core.idlist import HIGHEST_ID, parse_id_list
from planrunner.core.spelling import FlagSet, Misspelt, Vocabulary
from planrunner.core.values import as_text, describe, show
from planrunner.engine.kinds import Form, Kind
from planrunner.expressions.syntax import CONSTANTS
from planrunner.hip.statuses import STATUS_ALIASES, STATUSES

SUCCESS = "success"
ANY_ERROR = "any_error"
COMPILE_ERROR = "HIPRTC_ERROR_COMPILATION"
_LONGEST_DURATION = 366 * 24 * 3600


def _quantity(value: object, unit: type, example: str) -> int | float:
    """Parse a number. If it has a unit, that must be the expected one."""
    if isinstance(value, str):
        if unit is units.Size and (question := units.ambiguous_size(value)):
            raise Misspelt(question)
        quantity = units.parse_quantity(value)
        value = value if quantity is None else quantity
    has_unit = isinstance(value, units.Size | units.Duration | units.Percent)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise PlanMistake(f"expected {example}, not {describe(value)}")
    if (has_unit and not isinstance(value, unit)) or value != value:
        raise PlanMistake(f"expected {example}, not {show(value)}")
    return value


def whole_number(low: int, high: int) -> Callable[[object], int]:
    def parse(value: object) -> int:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if not isinstance(value, int) or isinstance(value, bool):
            raise PlanMistake(f"expected a whole number, not {describe(value)}")
        if not low <= value <= high:
            raise PlanMistake(f"expected a number from {low:,} to {high:,}, not {show(value)}")
        return +value

    return parse


def integer_kind(description: str, low: int, high: int) -> Kind:
    schema = {"type": "integer", "minimum": low, "maximum": high}
    return Kind(description, schema, whole_number(low, high))


_parse_bytes = whole_number(0, (1 << 64) - 1)


def parse_size(value: object) -> int:
    return _parse_bytes(_quantity(value, units.Size, "a size such as 4MiB"))


def parse_duration(value: object) -> float:
    seconds = _quantity(value, units.Duration, "a duration such as 500ms, 2s or 5m")
    if not 0 <= seconds <= _LONGEST_DURATION:
        raise PlanMistake(f"expected a duration from 0s to a year, not {show(value)}")
    return float(seconds)


def parse_timeout(value: object) -> float:
    if seconds := parse_duration(value):
        return seconds
    raise PlanMistake("a timeout of 0 would stop every case; give a duration such as 60s")


def parse_fraction(value: object) -> float:
    fraction = _quantity(value, units.Percent, "a share such as 90%")
    if not 0 <= fraction <= 1:
        raise PlanMistake(f"expected a share from 0% to 100%, such as 90%, not {show(value)}")
    return float(fraction)


def parse_number(value: object) -> int | float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise PlanMistake(f"expected a number, not {describe(value)}")
    return +value


def parse_finite(value: object) -> int | float:
    number = parse_number(value)
    if not abs(number) < math.inf or abs(number) > 1e300:
        raise PlanMistake(f"expected a finite number, not {show(value)}")
    return number


def _bound(value: Any) -> Any:
    """Check that a bound is a finite number, keeping its unit."""
    parse_finite(value)
    return value


def parse_boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise PlanMistake(f"expected true or false, not {describe(value)}")
    return value


_parse_id = whole_number(0, HIGHEST_ID)


def parse_ids(value: object) -> tuple[int, ...]:
    if isinstance(value, str):
        return parse_id_list(value)
    if isinstance(value, list | set):
        return tuple(sorted({each for item in value for each in parse_ids(item)}))
    if value is None:
        raise PlanMistake("expected a number, a list, or text such as 0-2,8; null is none of them")
    return (_parse_id(value),)


def parse_name(value: object) -> str:
    if not isinstance(value, str) or not value.isidentifier() or not value.isascii():
        raise PlanMistake(
            f"{show(value)} cannot be a name; use letters, digits and underscores, without a $"
        )
    if keyword.iskeyword(value) or value in (*CONSTANTS, "machine") or value.startswith("_"):
        raise PlanMistake(f"the name {value} is reserved; choose another")
    return value


_OTHER_SPELLING = {"type": "string", "pattern": "[^a-z0-9_]"}
"""Other spellings, such as `Bind` or `hipHostMallocMapped`. Only short names are enumerated."""


def word_kind(description: str, vocabulary: Vocabulary) -> Kind:
    schema = {"anyOf": [{"enum": list(vocabulary.names)}, _OTHER_SPELLING]}
    return Kind(description, schema, vocabulary.parse, words=vocabulary.names)


def flags_kind(flags: FlagSet) -> Kind:
    names = flags.vocabulary.names
    flag = [{"enum": list(names)}, _OTHER_SPELLING, {"type": "integer"}]
    schema = {"anyOf": [*flag, {"type": "array", "items": {"anyOf": [*flag, {"type": "array"}]}}]}
    return Kind("A list of names, HIP's spelling, or a number.", schema, flags.parse, words=names)


_SAME_STATUS = {"hipSuccess": SUCCESS} | STATUS_ALIASES
_STATUSES = Vocabulary(
    "status",
    (
        SUCCESS,
        ANY_ERROR,
        *STATUSES.values(),
        *_SAME_STATUS,
        COMPILE_ERROR,
        *sorted(errno.errorcode.values()),
    ),
)


def parse_statuses(value: object) -> list[str]:
    if value == []:
        raise PlanMistake("no call could meet an empty list of statuses")
    names = map(_status, value if isinstance(value, list) else [value])
    return [_SAME_STATUS.get(name, name) for name in names]


def _status(word: object) -> str:
    try:
        return _STATUSES.parse(word)
    except Misspelt:
        # As with flags, the prefix may be left out: `not_ready`.
        for meant in STATUSES.values():
            if meant.lower() == f"hiperror{word}".replace("_", "").lower():
                raise Misspelt(f"unknown status {word!r}; did you mean {meant!r}?") from None
        raise


_TEXT = {"type": ["string", "number", "boolean"]}
_STATUS = {
    "anyOf": [
        {"enum": [SUCCESS, ANY_ERROR, *STATUSES.values(), *_SAME_STATUS, COMPILE_ERROR, "EINVAL"]},
        {"type": "string", "pattern": "^E[A-Z0-9]+$"},
    ]
}


def quantity_schema(units: str) -> dict[str, Any]:
    return {"anyOf": [{"type": "number"}, {"type": "string", "pattern": rf"^[0-9.]+ ?({units})$"}]}


Text = Annotated[str, Kind("Text.", _TEXT, as_text, Form.TEXT)]
Name = Annotated[str, Kind("A name.", {"type": "string"}, parse_name, Form.NAME)]
Boolean = Annotated[bool, Kind("true or false.", {"type": "boolean"}, parse_boolean)]
Number = Annotated[float, Kind("A number.", quantity_schema("[A-Za-z%]+"), parse_finite)]
Bound = Annotated[float, Kind("A number.", quantity_schema("[A-Za-z%]+"), _bound)]
Count = Annotated[int, integer_kind("A count.", 0, (1 << 63) - 1)]
Byte = Annotated[int, integer_kind("A byte, from 0 to 255.", 0, 255)]
NodeId = Annotated[int, integer_kind("A node.", 0, HIGHEST_ID)]
DeviceId = Annotated[int, integer_kind("A GPU's number.", -(1 << 31), (1 << 31) - 1)]
SIZE_SCHEMA = quantity_schema("[KMGTkmgt]?[iI]?[Bb]")
Size = Annotated[int, Kind("Bytes, or a size such as 4MiB.", SIZE_SCHEMA, parse_size)]
_DURATION = quantity_schema("[numNUM]?[sS]|[sS]ec|SEC|m|[mM]in|MIN|[hH]")
Duration = Annotated[float, Kind("Seconds, or 500ms, 2s, 5m.", _DURATION, parse_duration)]
Timeout = Annotated[float, Kind("Seconds, or 500ms, 2s, 5m.", _DURATION, parse_timeout)]
Fraction = Annotated[float, Kind("A share, such as 90%.", quantity_schema("%"), parse_fraction)]
Ids = Annotated[
    tuple[int, ...],
    Kind(
        "A number, a list, or a Linux list such as 0-2,8.",
        {"type": ["integer", "string", "array"]},
        parse_ids,
    ),
]
Statuses = Annotated[
    list[str],
    Kind(
        "The status that the call must give, or a list of which it must give one.",
        {"anyOf": [_STATUS, {"type": "array", "items": _STATUS}]},
        parse_statuses,
    ),
]

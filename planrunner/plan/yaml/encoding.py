"""From a file's bytes to text, however an editor saved it."""

import json
import re
from pathlib import Path

from planrunner.core import limits
from planrunner.core.errors import InvalidInput, Position
from planrunner.core.units import format_bytes

# The parser follows YAML 1.1, and would take U+0085, U+2028 and U+2029 for line breaks.
_FORBIDDEN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u2028\u2029]"
)
_SURROGATE_PAIR = re.compile(r"(?<!\\)\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")


def load(path: Path) -> str:
    start = Position(str(path))
    try:
        with path.open("rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise InvalidInput.at(start, f"cannot read this file: {error.strerror}") from None
    if len(data) > limits.FILE_BYTES:
        message = f"this file is larger than {format_bytes(limits.FILE_BYTES)}; split it"
        raise InvalidInput.at(start, message)
    encoding = json.detect_encoding(data)  # YAML marks its encodings as JSON does.
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "replace")
        name = encoding.upper().removesuffix("-SIG")
        message = f"this is not valid {name} text; save the file as UTF-8"
        raise InvalidInput.at(_end_of(before, str(path)), message) from None


def normalise(text: str, file: str) -> str:
    text = re.sub("\r{0,2}\n|\r", "\n", text.removeprefix("\ufeff"))
    if text.startswith("{"):
        # JSON escapes an emoji as two halves, which the parser refuses.
        text = _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
    if match := _FORBIDDEN.search(text):
        raise InvalidInput.at(
            _end_of(text[: match.start()], file),
            f"the control character U+{ord(match[0]):04X} cannot stand in YAML; "
            'remove it, or write it as an escape inside "double quotes"',
        )
    return text


def _end_of(text: str, file: str) -> Position:
    return Position(file, text.count("\n") + 1, len(text) - text.rfind("\n"))

"""Wording that messages share."""

import re
import signal
from collections.abc import Iterable

# Controls, surrogates, non-characters, and marks that reorder or break the text around them.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_MOST_CHOICES_LISTED = 12
_WINDOWS_CRASHES = {
    0xC000_0005: "an access violation",
    0xC000_001D: "an illegal instruction",
    0xC000_00FD: "a stack overflow",
    0xC000_0374: "a corrupt heap",
    0xC000_0409: "an abort",
}


def printable(text: str) -> str:
    """Escape terminal controls and characters that XML rejects. Tabs and newlines stay."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def ordinal(number: int) -> str:
    last_digit = 0 if number % 100 in (11, 12, 13) else number % 10
    return f"{number:,}" + {1: "st", 2: "nd", 3: "rd"}.get(last_digit, "th")


def closest(word: str, choices: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    by_lowercase = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(word.lower()[:100], by_lowercase, n=1, cutoff=0.65)
    return by_lowercase[matches[0]] if matches else None


def unknown(kind: str, word: object, choices: Iterable[str]) -> str:
    """Say that a word is not known, and offer the nearest choice or a short list of them."""
    options = sorted(choices)
    message = f"unknown {kind} {shorten(repr(word), 80)}"
    if match := closest(str(word), options):
        return f"{message}; did you mean {match!r}?"
    if 0 < len(options) <= _MOST_CHOICES_LISTED:
        return f"{message}; choose from {', '.join(options)}"
    return message


def describe_exit(code: int) -> str:
    """How a process ended, given a status as `subprocess` reports it."""
    if code in _WINDOWS_CRASHES:
        return f"crashed with {_WINDOWS_CRASHES[code]} ({code:#x})"
    if code >= 0:
        return f"exited with status {code}"
    names = {member.value: member.name for member in signal.Signals}
    return f"was killed by {names.get(-code, f'signal {-code}')}"


def in_words(name: str) -> str:
    """Default help for a self-explanatory key: `shared_bytes` becomes "Shared bytes."."""
    return f"{name.replace('_', ' ').capitalize()}."

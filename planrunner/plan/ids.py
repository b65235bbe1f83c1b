"""Case ids. They depend only on names and values, so they survive edits and reordering."""

import hashlib
from collections.abc import Iterable

from planrunner.core.text import one_line
from planrunner.core.values import in_order, show

_LONGEST_LABEL = 100
_BRACKETS = {ord("["): "%5B", ord("]"): "%5D"}
_SEPARATORS = _BRACKETS | {ord(","): "%2C"}


def make_test_id(plan: str, test: str) -> str:
    return one_line(f"{plan}/{test}").translate(_BRACKETS)


def make_case_id(test_id: str, labelled_axes: Iterable[str]) -> str:
    row = ",".join(labelled_axes)
    return f"{test_id}[{row}]" if row else test_id


def label(value: object) -> str:
    text = one_line(_spell(value, nested=False)).translate(_SEPARATORS)
    if len(text) > _LONGEST_LABEL:
        return f"{text[: _LONGEST_LABEL - 13]}~{hashlib.sha256(text.encode()).hexdigest()[:12]}"
    return text


def _spell(value: object, nested: bool) -> str:
    if isinstance(value, str):
        return value or "''"
    if isinstance(value, dict):
        parts = sorted(f"{key}:{_spell(item, True)}" for key, item in value.items())
    elif isinstance(value, list | set):
        items = in_order(value) if isinstance(value, set) else value
        parts = [_spell(item, True) for item in items]
    else:
        return show(value).removesuffix(".0")
    joined = "+".join(parts) or "none"
    return f"({joined})" if nested and len(parts) > 1 else joined

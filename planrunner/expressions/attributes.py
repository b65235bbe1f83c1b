"""What the dot reaches: documented attributes and methods, and nothing else of an object."""

import dataclasses
from collections.abc import Callable
from functools import cache
from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.core.text import unknown
from planrunner.core.values import describe

_BUILT_IN_METHODS: dict[type, tuple[str, ...]] = {
    dict: ("get", "items", "keys", "values"),
    str: ("endswith", "lower", "split", "splitlines", "startswith", "strip", "upper"),
}


@cache
def attributes_of(kind: type) -> tuple[str, ...]:
    """The attributes that a class lists in `exposed`, or else a dataclass's public fields."""
    if hasattr(kind, "exposed"):
        return tuple(kind.exposed)
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return tuple(field.name for field in fields if not field.name.startswith("_"))


@cache
def methods_of(kind: type) -> tuple[str, ...]:
    for base, methods in _BUILT_IN_METHODS.items():
        if issubclass(kind, base):
            return methods
    return tuple(getattr(kind, "exposed_methods", ()))


def get_attribute(owner: Any, name: str) -> Any:
    kind: type = type(owner)
    if name in attributes_of(kind):
        value = getattr(owner, name)
        return list(value) if isinstance(value, tuple) else value
    if isinstance(owner, dict):
        return get_key(owner, name)
    raise PlanMistake(missing_member(kind, name, describe(owner)))


def get_key(mapping: dict[Any, Any], key: object) -> Any:
    if key not in mapping:
        known = [name for name in mapping if isinstance(name, str)]
        raise PlanMistake(f"{unknown('key', key, known)}; `.get(key)` gives null for a missing one")
    return mapping[key]


def get_method(owner: Any, name: str) -> Callable[..., Any]:
    kind: type = type(owner)
    if name not in methods_of(kind):
        raise PlanMistake(missing_member(kind, name, describe(owner)))
    return getattr(owner, name)  # type: ignore[no-any-return]


def missing_member(kind: type, name: str, owner: str) -> str:
    if name in methods_of(kind):
        plural = f", or {name}s for the list" if f"{name}s" in attributes_of(kind) else ""
        return f"{name} is a method; write {name}(...){plural}"
    if name in attributes_of(kind):
        return f"{name} is not a method; leave out the parentheses"
    return f"{owner}: {unknown('attribute', name, attributes_of(kind) + methods_of(kind))}"

"""The names that a native loop's body takes from outside it, as inputs of the compiled code."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Iterator
from typing import Any

from planrunner.codegen import values
from planrunner.codegen.steps.kernels import Image as ImageCode
from planrunner.codegen.values import Code, Record
from planrunner.core.spelling import FlagValue
from planrunner.engine.handles import Buffer, Handle
from planrunner.engine.images import Image
from planrunner.expressions import Expression
from planrunner.expressions.templates import ListTemplate, Literal, MappingTemplate

OUTSIDE = "outside"
"""The prefix of the identity of every handle that the loop did not create."""


def names_read_by(steps: object) -> Iterator[str]:
    """The names that steps read. Procedures cannot see their caller's, so are not searched."""
    match steps:
        case Expression():
            yield from steps.names
        case Literal(value):
            yield from names_read_by(value)
        case ListTemplate(items) | MappingTemplate(items):
            yield from names_read_by(items)
        case dict() | list() | tuple():
            for each in steps.values() if isinstance(steps, dict) else steps:
                yield from names_read_by(each)


def _parts(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, dict):
        return value
    if isinstance(value, list):
        return dict(enumerate(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, Image):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def resources_in(value: object) -> Iterator[Handle | Image]:
    if isinstance(value, Handle | Image):
        yield value
    for part in (_parts(value) or {}).values():
        yield from resources_in(part)


def shape_of(value: object) -> Hashable:
    """A cache key for a value: all that translation depends on, which excludes addresses."""
    if isinstance(value, Buffer):
        return value.kind, value.device, value.size, bool(value.registration)
    if isinstance(value, Handle):
        return value.kind, value.device
    if (parts := _parts(value)) is not None:
        return tuple((key, shape_of(part)) for key, part in parts.items())
    return repr(value)


def is_a_number(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool | FlagValue) and abs(value) < 2**63


class Inputs:
    """A loop's inputs, as 64-bit words. Resources come first, in the order of `resources_in`."""

    def __init__(self, resources: int) -> None:
        self.constants: list[int] = []
        """The words that follow the resources."""
        self.registered: set[object] = set()
        self._resources = resources
        self._taken = 0

    def constant(self, word: int, c_type: str = values.INTEGER) -> Code:
        self.constants.append(word % 2**64)
        place = self._resources + len(self.constants) - 1
        return Code(f"INPUT({c_type}, {place})", c_type, is_natural=word >= 0)

    def symbolic(self, value: Any) -> Any:
        """The same value, with an input for each resource in it."""
        if isinstance(value, Handle | Image):
            return self._resource(value)
        if not any(resources_in(value)):
            return value
        parts = {key: self.symbolic(part) for key, part in (_parts(value) or {}).items()}
        if isinstance(value, list):
            return list(parts.values())
        return parts if isinstance(value, dict) else Record(parts)

    def _resource(self, value: Handle | Image) -> Code:
        text, identity = f"INPUT(void*, {self._taken})", f"{OUTSIDE} {self._taken}"
        self._taken += 1
        if isinstance(value, Image):
            return ImageCode(text, "const void*", path=value.path)
        about: dict[str, Any] = {"noun": value.kind, "device": value.device, "identity": identity}
        if not isinstance(value, Buffer):
            return values.Handle(text, "void*", **about)
        if value.registration:
            self.registered.add(identity)
        return values.Buffer(text, "void*", known_size=value.size, **about)

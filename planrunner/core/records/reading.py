"""Makes a record from its JSON, without the keys that this release does not know."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar

Json = dict[str, Any]
Record = TypeVar("Record")


def build(cls: type[Record], data: Json, **converted: object) -> Record:
    names: Iterable[str] = cls.__slots__  # type: ignore[attr-defined]
    return cls(**{name: data[name] for name in names if name in data} | converted)

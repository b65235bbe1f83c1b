"""A kind of argument: how a plan writes it, how it is read, and its JSON Schema."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, get_args

from pydantic_core import CoreSchema, ErrorDetails, core_schema

from planrunner.core.values import describe


class Form(Enum):
    VALUE = auto()
    """Data, in which `$` starts an expression."""
    TEXT = auto()
    """Like VALUE, but a scalar keeps its text as typed: `6.10` is not 6.1."""
    HANDLE = auto()
    """A value that names a runtime object, which may have been freed."""
    NAME = auto()
    """A name that the step binds for the steps inside it."""
    CONDITIONS = auto()
    FORMULA = auto()
    """An expression that the step evaluates for each value of `i`."""
    STEPS = auto()
    DEFERRED = auto()
    """A value that the step evaluates itself, after the steps inside it."""
    BINDINGS = auto()
    """The step's whole mapping: names, and the values to bind them to."""
    PROCEDURE = auto()


@dataclass(frozen=True, eq=False)
class Kind:
    """Metadata for `Annotated`."""

    description: str
    schema: dict[str, Any]
    parse: Callable[[Any], Any] = lambda value: value
    """Raises `PlanMistake` to refuse a value."""
    form: Form = Form.VALUE
    words: tuple[str, ...] = ()
    """The vocabulary, if the argument has one."""
    fields: tuple[Any, ...] = ()
    """A `Parameter` for each field, if the argument is a struct."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self.parse)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        return dict(self.schema)


def kind_of(annotation: Any) -> Kind | None:
    """Find the `Kind` in an annotation, looking inside `X | None` too."""
    for candidate in (annotation, *(get_args(annotation) if _is_optional(annotation) else ())):
        for metadata in getattr(candidate, "__metadata__", ()):
            if isinstance(metadata, Kind):
                return metadata
    return None


def _is_optional(annotation: Any) -> bool:
    return type(None) in get_args(annotation)


def cause_of(error: ErrorDetails) -> Exception | None:
    cause = error.get("ctx", {}).get("error")
    return cause if isinstance(cause, Exception) else None


def explain_error(error: ErrorDetails) -> str:
    """Reword a Pydantic error in the plan's terms."""
    if cause := cause_of(error):
        return str(cause)
    if error["type"] in ("model_type", "dict_type"):
        wanted = "a mapping"
    else:
        wanted = error["msg"].removeprefix("Input should be ").replace("a valid ", "a ")
        wanted = wanted.partition(", unable")[0].replace("a integer", "an integer")
    return f"expected {wanted}, not {describe(error['input'])}"

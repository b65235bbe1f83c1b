"""A step is one typed function. Its signature and docstring yield validation, schema and help."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from planrunner.core.errors import PlanMistake
from planrunner.engine.kinds import Form, Kind, explain_error, kind_of

GpuRule = Callable[[Mapping[str, Any]], bool]
"""Whether a GPU is needed, given those arguments that are known before anything runs."""

STEPS: dict[str, Step] = {}
"""Every registered step, by name. `steps.registry` fills it in."""
_UNTRACED = ("metric", "skip")
_CONTROL_FORMS = {Form.STEPS, Form.CONDITIONS, Form.BINDINGS, Form.PROCEDURE}


class Parameter(NamedTuple):
    name: str
    """As plans write it: `for`, where Python needs `for_`."""
    python_name: str
    annotation: Any
    kind: Kind | None
    default: Any
    description: str
    is_output: bool = False
    """An output argument, offered only so that a negative test can pass a null pointer."""

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty

    @property
    def form(self) -> Form:
        if self.kind:
            return self.kind.form
        return Form.TEXT if self.annotation is str else Form.VALUE


@dataclass(frozen=True)
class Step:
    """A registered step. Its parts are derived on first use, since a plan uses few steps."""

    name: str
    function: Callable[..., Any]
    is_check: bool
    gpu: bool | GpuRule
    one_of: tuple[str, ...]
    has_status: bool
    shares_scope: bool
    requires: Mapping[str, tuple[str, ...]] = field(default_factory=dict, compare=False)

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @cached_property
    def _docs(self) -> tuple[str, dict[str, str]]:
        names = "|".join(name.rstrip("_") for name in inspect.signature(self.function).parameters)
        text, *parts = re.split(rf"^({names}): ", inspect.getdoc(self.function) or "", flags=re.M)
        notes = (" ".join(note.split()) for note in parts[1::2])
        return " ".join(text.split()), dict(zip(parts[::2], notes, strict=True))

    @property
    def description(self) -> str:
        return self._docs[0]

    @property
    def family(self) -> str:
        """The name of the module whose docstring is its family's title."""
        return self.function.__module__

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        context, *declared = inspect.signature(self.function).parameters.values()
        if context.name in self._hints and self._hints[context.name].__name__ != "Context":
            raise TypeError(f"its first parameter, {context.name}, is not a Context")
        parameters = {}
        for each in declared:
            name, annotation = each.name.rstrip("_"), self._hints.get(each.name, Any)
            kind = kind_of(annotation)
            description = self._docs[1].get(name, kind.description if kind else "")
            parameters[name] = Parameter(
                name, each.name, annotation, kind, each.default, description
            )
        return parameters

    @cached_property
    def handle_parameters(self) -> list[Parameter]:
        return [p for p in self.parameters.values() if p.form is Form.HANDLE]

    @cached_property
    def traced_arguments(self) -> list[str] | None:
        """The arguments to show in traces, or None if the step is not traced.

        Text is always left out, since it may hold a password.
        """
        forms = {parameter.form for parameter in self.parameters.values()}
        if self.name.startswith("hip.") or self.name in _UNTRACED or forms & _CONTROL_FORMS:
            return None
        return [p.python_name for p in self.parameters.values() if p.form is not Form.TEXT]

    @property
    def result(self) -> Any:
        """The return annotation. `NoneType` means that there is nothing for `as` to keep."""
        return self._hints.get("return", Any)

    @cached_property
    def is_built_in(self) -> bool:
        return self.function.__module__.startswith("planrunner.steps.")

    def missing(self, given: Collection[str]) -> str | None:
        """An error message if a given argument requires another that is absent."""
        for name in self.requires.keys() & given:
            if absent := [other for other in self.requires[name] if other not in given]:
                return f"with {name}, {self.name} also needs {', '.join(absent)}"
        return None

    def needs_gpu(self, known_arguments: Mapping[str, Any]) -> bool:
        return self.gpu(known_arguments) if callable(self.gpu) else self.gpu

    @cached_property
    def model(self) -> type[BaseModel]:
        # Numbered fields, since an argument may well be called `copy` or `json`.
        fields: dict[str, Any] = {
            f"field{number}": (p.annotation, Field(... if p.required else p.default, alias=p.name))
            for number, p in enumerate(self.parameters.values())
        }
        config = ConfigDict(extra="forbid", arbitrary_types_allowed=True)
        return create_model(self.name, __config__=config, **fields)

    @cached_property
    def _python_names(self) -> list[str]:
        return [parameter.python_name for parameter in self.parameters.values()]

    def convert(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Validate a call's arguments, and give them as the function's keywords."""
        try:
            model = self.model.__pydantic_validator__.validate_python(arguments)
        except ValidationError as error:
            reasons = (f"{e['loc'][0]}: {explain_error(e)}" for e in error.errors())
            raise PlanMistake("; ".join(reasons)) from None
        if self.one_of and sum(arguments.get(name) is not None for name in self.one_of) != 1:
            raise PlanMistake(f"exactly one of {', '.join(self.one_of)} must have a value")
        if self.requires and (
            complaint := self.missing([name for name in arguments if arguments[name] is not None])
        ):
            raise PlanMistake(complaint)
        return dict(zip(self._python_names, model.__dict__.values(), strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return _registered, (self.name,)


def _registered(name: str) -> Step:
    return STEPS[name]

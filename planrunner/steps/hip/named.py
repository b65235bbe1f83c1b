"""A step for each call in the table, named after it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import starmap
from typing import Annotated, Any, TypeVar

from planrunner.core.errors import PlanMistake
from planrunner.engine.context import Context
from planrunner.engine.kinds import Kind as Reader
from planrunner.engine.step import STEPS, Parameter, Step
from planrunner.hip.calls import CALLS
from planrunner.hip.kinds import REQUIRED, Derived, Kind, Struct, kinds_in
from planrunner.hip.table import Call, snake_case
from planrunner.steps.hip.calling import Caller, caller_for
from planrunner.steps.hip.outputs import result_type
from planrunner.steps.hip.reading import offered_fields, reader_for

Body = TypeVar("Body", bound=Callable[..., Any])


def _null_output(value: object) -> None:
    if value is not None:
        raise PlanMistake("this is an output, so keep it with `as`; only null may be given for it")


_NULL_OUTPUT = Reader("An output. Null passes a null pointer.", {"type": "null"}, _null_output)


class CallStep(Step):
    """The step for a declared call. `inputs` and `body` give it arguments other than the call's."""

    call: Call
    _inputs: Mapping[str, Kind]
    _body: Callable[..., Any] | None
    _result: Any

    def __init__(
        self,
        call: Call,
        inputs: Mapping[str, Kind] | None = None,
        body: Callable[..., Any] | None = None,
        result: Any = None,
    ) -> None:
        name = f"hip.{snake_case(call.name)}"
        super().__init__(name, self._run, False, True, (), not call.returns, False)
        # The dataclass is frozen, so plain assignment would fail.
        vars(self).update(call=call, _inputs=call.inputs if inputs is None else inputs, _body=body)
        vars(self).update(_result=result)

    def _run(self, context: Context, /, **given: Any) -> Any:
        if not (self._outputs.isdisjoint(given) or context.expects_status):
            null = min(self._outputs.intersection(given))
            raise PlanMistake(f"{null} is an output; only a step with expect_status may null it")
        if self._body:
            return self._body(context, **given)
        return self._caller.run(context, given)

    @cached_property
    def _caller(self) -> Caller:
        return caller_for(self.call)

    @cached_property
    def _outputs(self) -> frozenset[str]:
        return frozenset(self.call.outputs.keys() - self.call.inputs.keys() - self._inputs.keys())

    @property
    def description(self) -> str:
        return self.call.about

    @property
    def family(self) -> str:
        return self.call.family

    @property
    def result(self) -> Any:
        return self._result or result_type(self.call)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        inputs = [_input(name, kind) for name, kind in self._inputs.items() if not kind.is_fixed]
        outputs = [
            Parameter(name, name, Annotated[Any, _NULL_OUTPUT], _NULL_OUTPUT, None, "", True)
            for name in self.call.outputs
            if name in self._outputs
        ]
        return {p.name: p for p in (*sorted(inputs, key=lambda p: not p.required), *outputs)}

    @cached_property
    def handle_parameters(self) -> list[Parameter]:
        return []  # The caller checks the handles, including those inside lists and structs.

    @cached_property
    def _parsers(self) -> dict[str, Callable[[Any], Any]]:
        return {name: p.kind.parse for name, p in self.parameters.items() if p.kind}

    def convert(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Parse the arguments that were given.

        Pydantic would double the cost of a call, so it is used only to explain an error.
        """
        converted = {}
        try:
            for name, value in arguments.items():
                converted[name] = self._parsers[name](value)
        except PlanMistake:
            return super().convert(arguments)
        return converted


def _input(name: str, kind: Kind) -> Parameter:
    reader, default = reader_for(kind), kind.default
    struct = next((each for each in kinds_in([kind]) if isinstance(each, Struct)), None)
    if struct:
        reader = replace(reader, fields=tuple(starmap(_input, offered_fields(struct).items())))
    about = kind.about or reader.description
    if isinstance(default, Derived):
        about, default = f"{about} By default, {default.about}.".lstrip(), None
    elif default is REQUIRED:
        default = inspect.Parameter.empty
    return Parameter(name, name, Annotated[Any, reader], reader, default, about)


def replaces(function: str, result: Any = None, /, **inputs: Kind) -> Callable[[Body], Body]:
    """Give a call's step these arguments, and a body that turns them into the call's.

    The body takes the context and those arguments that the plan gave, and uses `make_call`.
    `result` is the type of what it gives, if that is not the call's own result.
    """

    def register(body: Body) -> Body:
        step = CallStep(CALLS[function], inputs, body, result)
        STEPS[step.name] = step
        return body

    return register


STEPS.update((step.name, step) for step in map(CallStep, CALLS.values()))

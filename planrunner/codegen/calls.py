"""One call of the table as C++, and its outputs as the values that a plan sees."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from planrunner.codegen import operators
from planrunner.codegen.inputs import Inputs, check_spans, complete, fields_of
from planrunner.codegen.translator import Translator
from planrunner.codegen.values import (
    BOOLEAN,
    Buffer,
    Code,
    Handle,
    Level,
    Opaque,
    Overlay,
    Record,
    Sequence,
    Text,
    Word,
    spelt,
)
from planrunner.engine.arguments import SUCCESS
from planrunner.gpu.marshalling import loading_order, with_defaults
from planrunner.hip import kinds
from planrunner.hip.calls import CALLS
from planrunner.hip.kinds import Kind, Values
from planrunner.hip.table import Call

_ON_NO_GPU = ("pinned", "managed")


class Made(NamedTuple):
    result: Any
    inputs: Values
    has_succeeded: bool
    """The step expects success and nothing else."""


def make_call(t: Translator, function: str | Call, /, **given: Any) -> Made:
    """Translate a call. It takes the step's `expect_status`, unless an earlier call has."""
    call = CALLS[function] if isinstance(function, str) else function
    statuses = t.take_statuses()
    values = complete(t, call.inputs, given)
    if statuses == [SUCCESS]:
        check_spans(call.inputs, values)
    text, variables = _spell(t, call, values)
    outputs = _Outputs(t, call, is_owned=statuses == [SUCCESS])
    if call.returns:
        name = t.out.name(t.binding or "result")
        t.statement(f"[[maybe_unused]] auto {name} = {text}")
        return Made(outputs.lift(name, call.returns, values), values, True)
    t.check(text, statuses)
    for name, kind in call.inputs.items():
        if isinstance(kind, kinds.Frees) and SUCCESS in statuses:
            t.target.disown(t, values[name])
    has_result = call.outputs and (SUCCESS in statuses or call.explains_failure)
    return Made(outputs.result(variables, values) if has_result else None, values, outputs.is_owned)


def call_text(t: Translator, function: str, /, **given: Any) -> str:
    """The C++ for a call that has no outputs and needs no declarations."""
    call = CALLS[function]
    return _spell(t, call, complete(t, call.inputs, given))[0]


def lift(t: Translator, call: Call, variable: str, kind: Kind) -> Any:
    """Convert a variable that the call has written to the value that a plan sees."""
    return _Outputs(t, call, is_owned=False).lift(variable, kind, Values())


def _spell(t: Translator, call: Call, given: Values) -> tuple[str, dict[str, str]]:
    """The call, and the variable of each output that is not a null pointer."""
    parameters, inputs = t.api.parameters(call), Inputs(t, call)
    values, arguments, variables = with_defaults(parameters, given), [], {}
    for name, kind in parameters.items():
        if not isinstance(kind, kinds.Out):
            arguments.append(inputs.argument(name, kind, values[name], values))
        elif values.get(name, ...) is None:
            arguments.append("cast(0)" if t.api.needs_cast(kind.of, call) else _null(kind))
        elif isinstance(kind, kinds.Fills) and name in values:  # The step has already allocated it.
            arguments.append(values[name].text)
        else:
            wanted = t.binding if len(call.outputs) == 1 else f"{t.binding} {name}"
            variables[name], argument = _output(
                t, inputs, wanted or name, kind, values.get(name), values
            )
            arguments.append(argument)
    return f"{t.api.function(call)}({', '.join(arguments)})", variables


def _null(kind: kinds.Out) -> str:
    """A null output pointer. An allocator's needs a cast, since the headers overload them."""
    return "(void**)nullptr" if isinstance(kind.of, kinds.Memory) else "nullptr"


def _output(
    t: Translator, inputs: Inputs, wanted: str, kind: kinds.Out, value: Any, values: Values
) -> tuple[str, str]:
    of = kind.of
    if isinstance(of, kinds.List):
        name, item_type = t.out.name(wanted), inputs.type_of(of.of)
        if not isinstance(kind, kinds.Fills):
            t.out.add(f"const {item_type}* {name} = nullptr;")
            return name, f"&{name}"
        if isinstance(room := values[of.length], Code):
            t.out.add(f"{item_type}* {name} = room_for<{item_type}>({room.text});")
        else:
            t.out.add(f"{item_type} {name}[{max(room, 1)}] = {{}};")
        return name, inputs.address(of, name)
    name = inputs.declare(wanted, of, value, values)
    return name, inputs.address(of, name)


class _Outputs:
    def __init__(self, t: Translator, call: Call, is_owned: bool) -> None:
        self._t = t
        self._call = call
        self._inputs = Inputs(t, call)
        self.is_owned = is_owned

    def result(self, variables: Mapping[str, str], values: Values) -> Any:
        parameters = self._t.api.parameters(self._call)
        found = self._lift_all({n: (variables[n], parameters[n]) for n in variables}, values)
        for name in found.keys() - self._call.outputs.keys():  # CUDA gathers some in a struct.
            found |= found[name]
        outputs = Record({name: found.get(name) for name in self._call.outputs})
        return outputs if len(outputs) > 1 else next(iter(outputs.values()))

    def _lift_all(self, places: Mapping[str, tuple[str, Kind]], given: Values) -> Record:
        """Convert all the outputs, handles last, since a buffer's size may be another output."""
        found = Record()
        order = loading_order({name: kind for name, (_, kind) in places.items()})
        for name in sorted(order, key=lambda name: isinstance(places[name][1], kinds.Creates)):
            found[name] = self.lift(*places[name], Values({**given, **found}))
        return found

    def lift(self, path: str, kind: Kind, beside: Values) -> Any:  # noqa: C901 (one for each kind)
        api = self._t.api
        match kind:
            case kinds.Out(of=kinds.Resource() as resource):
                return self._handle(path, kind, resource, beside)
            case kinds.Out():
                return self.lift(path, kind.of, beside)
            case kinds.Resource():
                return self._handle(path, kinds.Out(kind), kind, beside)
            case kinds.Struct():
                return self._struct(path, kind, beside)
            case kinds.Choice():
                return self.lift(path, kind.chosen(beside), beside)
            case kinds.Array() | kinds.List():
                return self._list(path, kind, beside)
            case kinds.Truth():
                return Code(f"{path} != 0", BOOLEAN, Level.COMPARISON)
            case kinds.Enum():
                spell = partial(api.flags if isinstance(kind, kinds.Flags) else api.constant, kind)
                word = Word(path, self._inputs.type_of(kind), kind=kind, spell=spell)
                return word.at(f"unsigned({path})") if api.needs_cast(kind, self._call) else word
            case kinds.Integer() | kinds.Real():
                code = Code(path, self._inputs.type_of(kind))
                return operators.convert(code, code.type) if code.type == "uintptr_t" else code
            case kinds.String() | kinds.Chars():
                return Text(path, "const char*")
            case kinds.Opaque():
                return Opaque(path, f"decltype({path})")
        return None

    def _list(self, path: str, kind: kinds.Array | kinds.List, beside: Values) -> Sequence | None:
        count = kind.length if isinstance(kind.length, int) else beside.get(kind.length)
        if count is None:  # A plan does not see it.
            return None
        return Sequence(count, lambda i: self.lift(f"{path}[{spelt(i)}]", kind.of, beside), path)

    def _struct(self, path: str, kind: kinds.Struct, beside: Values) -> Record:
        t = self._t
        places = {n: (at, k) for n, at, k in fields_of(t, path, kind, {}) if not k.is_fixed}
        record = self._lift_all(places, beside)
        for name, field in kind.fields.items():
            if isinstance(field, kinds.Choice):
                record[name] = self._union(path, kind, name, field)
        return record

    def _union(self, path: str, kind: kinds.Struct, name: str, field: kinds.Choice) -> Any:
        """Convert every case of a union, since only the plan's use of it says which is meant."""
        selector = kind.fields[field.by]
        assert isinstance(selector, kinds.Enum)
        place = partial(self._t.api.member, path, kind, name)
        cases = {case: field.chosen({field.by: case}) for case in selector.values}
        lifted = [self.lift(place(case), each, Values()) for case, each in cases.items()]
        return Overlay(lifted)

    def _handle(self, path: str, output: kinds.Out, kind: kinds.Resource, beside: Values) -> Handle:
        t, c_type = self._t, self._inputs.type_of(kind)
        is_new = isinstance(output, kinds.Creates)
        code = Code(path, c_type)
        if "." in path and t.api.needs_cast(kind, self._call):
            code = operators.convert(code, c_type)
        device = output.device(beside) if output.device else None
        if device is None and is_new and kind.noun not in _ON_NO_GPU:
            device = t.device_now()
        about: dict[str, Any] = {"level": code.level, "device": device, "identity": object()}
        handle = Handle(code.text, c_type, noun=kind.noun, **about)
        if isinstance(kind, kinds.Memory):
            size = output.size
            size = beside[size] if isinstance(size, str) else size and size(beside)
            handle = Buffer(code.text, c_type, noun=kind.noun * is_new, known_size=size, **about)
        if is_new and self.is_owned and kind.freed_by:
            own(t, handle, kind.freed_by)
        return handle


def own(t: Translator, handle: Handle, freed_by: str, **more: Any) -> None:
    if t.target.checks_for_null and not (isinstance(handle, Buffer) and handle.known_size == 0):
        t.expect(f"{handle.text} != 0", "the call reported success and returned null")
    first = next(iter(CALLS[freed_by].inputs))
    t.target.own(t, handle, call_text(t, freed_by, **{first: handle}, **more))

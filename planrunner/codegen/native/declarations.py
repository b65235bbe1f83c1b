"""Declares calls and structs from the table, so that a native loop needs no vendor's headers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from planrunner.codegen.target import Api, number_type
from planrunner.engine.context import Context
from planrunner.hip import kinds
from planrunner.hip.statuses import STATUSES
from planrunner.hip.table import Call

_OTHERWISE = "otherwise"


class Declarations(Api):
    """Declarations with HIP's names and the vendor's numbers and layouts. Handles are `void*`."""

    def __init__(self, context: Context) -> None:
        machine = context.machine
        super().__init__("nvidia" if machine.vendor == "nvidia" else "amd", machine)
        self._context = context
        self._structs: dict[str, str] = {}
        """Each struct's name, by its definition. Inner structs come before outer ones."""

    def function(self, call: Call) -> str:
        return call.name

    def constant(self, kind: kinds.Enum, name: str) -> str:
        return str(self.number(kind, name))

    def statuses(self, name: str, call: str) -> list[str]:
        if name == "hipSuccess":
            return ["0"]
        numbers = range(1, max(STATUSES) + 1)
        return [str(n) for n in numbers if self._context.gpu.failure("", n).status == name]

    def named_handle(self, kind: kinds.Resource, name: str) -> str:
        return "PER_THREAD_STREAM"

    def handle_type(self, noun: str) -> str:
        return "void*"

    def record_type(self, kind: kinds.Struct | kinds.Opaque, call: Call | None = None) -> str:
        if isinstance(kind, kinds.Opaque):
            return self._define("struct", [f"char bytes[{kind.length}]"])
        members = (self._member(name, field) for name, field in kind.fields.items())
        return self._define("union" if isinstance(kind, kinds.Union) else "struct", members)

    def field(self, path: str, struct: kinds.Struct, name: str) -> str:
        return f"{path}.{name}"

    def member(self, path: str, struct: kinds.Struct, name: str, case: Any) -> str:
        choice = struct.fields[name]
        assert isinstance(choice, kinds.Choice)
        return f"{path}.{name}.{case if case in choice.cases else _OTHERWISE}"

    def needs_cast(self, kind: kinds.Kind, call: Call) -> bool:
        return False

    def source(self, calls: Iterable[Call]) -> str:
        """The structs, and a pointer to each function, which `bind_functions` sets."""
        pointers, assignments = [], []
        for place, call in enumerate(calls):
            parameters = self.parameters(call).values()
            types = ("void*" if isinstance(k, kinds.Out) else self._type(k) for k in parameters)
            result = self._type(call.returns) if call.returns else "int"
            pointers.append(f"static {result} (*{call.name})({', '.join(types)});")
            assignments.append(f"  {call.name} = (decltype({call.name}))functions[{place}];")
        structs = (f"typedef {body} {name};" for body, name in self._structs.items())
        bind = ['extern "C" void bind_functions(void** functions) {', *assignments, "}"]
        return "\n".join([*structs, *pointers, *bind])

    def _define(self, sort: str, members: Iterable[str]) -> str:
        body = f"{sort} {{ {'; '.join(members)}; }}"
        return self._structs.setdefault(body, f"Record{len(self._structs)}")

    def _member(self, name: str, kind: kinds.Kind) -> str:
        if isinstance(kind, kinds.Chars):
            return f"char {name}[{kind.length}]"
        if isinstance(kind, kinds.Array):
            return f"{self._type(kind.of)} {name}[{kind.length}]"
        return f"{self._type(kind)} {name}"

    def _type(self, kind: kinds.Kind) -> str:
        match kind:
            case kinds.Integer() | kinds.Real() | kinds.Enum():
                return number_type(kind.c_type)
            case kinds.Resource():
                return "void*"
            case kinds.Out() | kinds.Frees():
                return self._type(kind.of)
            case kinds.Struct() | kinds.Opaque():
                return self.record_type(kind)
            case kinds.Choice():
                cases = {**kind.cases, _OTHERWISE: kind.otherwise}
                return self._define("union", (self._member(*case) for case in cases.items()))
            case kinds.String():
                return "const char*"
        return "const void*"

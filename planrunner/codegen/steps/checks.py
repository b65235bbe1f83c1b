"""Conditions, measurements and callbacks."""

from __future__ import annotations

from typing import Any

from planrunner.codegen import expressions
from planrunner.codegen.expressions import Object
from planrunner.codegen.operators import convert
from planrunner.codegen.translator import Arguments, Translator, translates
from planrunner.codegen.values import (
    REAL,
    Code,
    Handle,
    Record,
    Sequence,
    Text,
    as_code,
    spelt,
)
from planrunner.core.errors import PlanMistake
from planrunner.core.text import unknown
from planrunner.engine.timings import is_unit_of_time_or_rate


@translates("assert")
def _assert(t: Translator, arguments: Arguments) -> None:
    written = arguments.instruction.arguments.get("message")
    message, scope = t.text_of(written) if written else "", t.place.scope
    for each in arguments["that"]:
        holds = expressions.condition(each, scope)
        if holds is True:
            t.out.add(note=f"{t.note}: {each.source} is true of this case")
        elif holds is False:
            t.expect(as_code(holds), message, each.source)
            return  # Those that follow may rely on it.
        else:
            t.expect(holds, message, each.source, dict(expressions.compared_numbers(each, scope)))


@translates("metric")
def _metric(t: Translator, arguments: Arguments) -> None:
    name, unit = (
        t.text_of(each) if (each := arguments.instruction.arguments.get(key)) else ""
        for key in ("name", "unit")
    )
    is_timing = t.place.step in t.timings or is_unit_of_time_or_rate(unit)
    parts = [spelt(name, unit, arguments.read("value"))]
    if not (is_timing and t.machine.backend == "emulated"):  # Its speed says nothing.
        parts += [_bounds(arguments, "min", "max"), _bounds(arguments, "min_slope", "max_slope")]
    while parts[-1] == "{}":
        parts.pop()
    t.statement(f"add_sample({', '.join(parts)})")


def _bounds(arguments: Arguments, *names: str) -> str:
    def real(bound: Any) -> str:
        return convert(bound, REAL).text if isinstance(bound, Code) else spelt(float(bound))

    least, most = map(arguments.read, names)
    if most is None:
        return "{}" if least is None else f"{{{real(least)}}}"
    return f"{{{'-INFINITY' if least is None else real(least)}, {real(most)}}}"


@translates("process.usage")
def _usage(t: Translator, arguments: Arguments) -> Record:
    name = t.out.name(t.binding or "usage")
    t.statement(f"[[maybe_unused]] Usage {name} = usage_now()")
    fields = ("rss_bytes", "open_files", "threads")
    return Record({each: Code(f"{name}.{each}", is_natural=True) for each in fields})


class _Callback(Handle, Object):
    host_function = Code("run_callback", "uintptr_t")
    stream_callback = Code("run_stream_callback", "uintptr_t")

    def attribute(self, name: str) -> Any:
        def runs(method: str, item: Any) -> Sequence:
            count = Code(f"{self.text}->{method}().size()", "size_t")
            return Sequence(count, lambda i: item(f"{self.text}->{method}()[{spelt(i)}]"))

        match name:
            case "calls":
                return runs("order", Code).length
            case "order":
                return runs("order", Code)
            case "statuses":
                return runs("statuses", lambda text: Text(text, "const char*"))
        raise PlanMistake(unknown("attribute", name, ("calls", "order", "statuses")))


@translates("callback.create")
def _create_callback(t: Translator, arguments: Arguments) -> Handle:
    name, given = t.out.name(t.binding or "callback"), [arguments.read("sleep")]
    if source := arguments.get("src"):
        given += [arguments["dst"], source, source.size]
    t.statement(f"Callback* {name} = new Callback({spelt(*given)})")
    return _Callback(name, "Callback*", noun="callback")


@translates("callback.expect")
def _expect_callback(t: Translator, arguments: Arguments) -> None:
    given = spelt(arguments.read("calls"), arguments.read("within"))
    t.expect(f"{arguments['callback'].text}->has_run({given})")

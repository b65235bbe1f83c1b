"""Names, loops, threads and procedures.

A loop stays a loop unless its steps need to know the item, as they do a word that picks a call.
Then it is written out pass by pass.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from planrunner.codegen import expressions, operators
from planrunner.codegen.calls import call_text
from planrunner.codegen.translator import CURRENT_DEVICE, Arguments, Translator, translates
from planrunner.codegen.values import (
    BOOLEAN,
    LONGEST_LIST,
    REAL,
    Buffer,
    Code,
    Handle,
    NotKnown,
    Sequence,
    Untranslatable,
    is_known,
    items_of,
    quoted,
    spelt,
    with_leaves,
)
from planrunner.codegen.writer import Line
from planrunner.engine.program import Block, Procedure, blocks_in
from planrunner.expressions import Scope

Body = Callable[[Any], Any]
"""Translates one pass for its item, and gives its result."""
_MOST_UNROLLED = 64
_CHANGES_DEVICE = ("hip.set_device", "hip.ctx_", "hip.call")


@translates("let")
def _let(t: Translator, arguments: Arguments) -> None:
    for name, template in arguments["values"].items():
        t.place.scope[name] = _named(t, name, t.evaluate(template))


def _named(t: Translator, name: str, value: Any) -> Any:
    """Put a value in a variable, unless it is known or is in one already."""
    if type(value) in (Code, Buffer) and not value.text.isidentifier() and value.null is None:
        t.out.add(f"[[maybe_unused]] {value.type} {(kept := t.out.name(name))} = {value.text};")
        return value.at(kept)
    return value


@translates("when")
def _when(t: Translator, arguments: Arguments) -> None:
    tests = (expressions.condition(each, t.place.scope) for each in arguments["condition"])
    otherwise = arguments.get("else")
    t.branch(
        operators.all_true(tests),
        lambda scope: t.run(arguments["steps"], scope),
        (lambda scope: t.run(otherwise, scope)) if otherwise else None,
    )


@translates("call")
def _call(t: Translator, arguments: Arguments) -> Any:
    procedure: Procedure = arguments["procedure"]
    t.out.add(note=f"{t.note}: {procedure.name}")
    given = {name: _named(t, name, value) for name, value in (arguments.get("with") or {}).items()}
    defaults = {name: value.evaluate(t.shared) for name, value in procedure.defaults.items()}
    scope, place = Scope(t.shared | defaults | given), t.place
    outer_base, place.base = place.base, place.step + 1
    t.run(procedure.steps, scope)
    place.base = outer_base
    return expressions.evaluate(procedure.result, scope) if procedure.result else None


@translates("timed")
def _timed(t: Translator, arguments: Arguments) -> Any:
    name = t.binding or "seconds"
    start = t.variable(f"{name} start", Code("seconds_now()", REAL))
    t.run(arguments["steps"], t.place.scope)
    return _named(t, name, Code(f"seconds_now() - {start.text}", REAL))


@translates("skip")
def _skip(t: Translator, arguments: Arguments) -> None:
    reason = t.text_of(arguments.instruction.arguments["reason"])
    if t.place.is_certain and not t.place.loops:
        raise Untranslatable(f"a case that is skipped: {reason}")
    t.out.add("judge_metrics();", only_with="add_sample")
    t.statement(f"skip({quoted(reason)})")


@translates("sleep")
def _sleep(t: Translator, arguments: Arguments) -> None:
    t.statement(f"sleep_for({spelt(arguments.read('duration'))})")


@translates("barrier")
def _barrier(t: Translator, arguments: Arguments) -> None:
    if t.place.barrier:
        t.statement(f"{t.place.barrier}.wait()")


def _body(t: Translator, arguments: Arguments) -> Body:
    name, result, outer = arguments.get("for"), arguments.get("result"), t.place.scope
    is_kept = bool(t.binding)

    def body(item: Any) -> Any:
        scope = Scope(outer, **{name: _named(t, name, item)}) if name else Scope(outer)
        t.run(arguments["steps"], scope)
        return expressions.evaluate(result, scope) if result and is_kept else None

    return body


def _items(arguments: Arguments) -> list[Any] | Sequence:
    given = arguments["in"]
    items = arguments.read("in") if is_known(given) else given
    if isinstance(items, Code):
        return Sequence(operators.number(items), lambda index: index)
    is_a_count = isinstance(items, range) or (
        isinstance(items, list) and all(type(x) is int and x == n for n, x in enumerate(items))
    )
    return Sequence(len(items), lambda index: index) if is_a_count else items


def _counter(t: Translator, arguments: Arguments, items: Any, default: str) -> Code:
    """Name a loop's counter. If each item is its own index, the counter takes the item's name."""
    probe = Code("")
    is_a_count = isinstance(items, Sequence) and items.item(probe) is probe
    return Code(t.out.name((is_a_count and arguments.get("for")) or default), is_natural=True)


@translates("repeat")
def repeat(t: Translator, arguments: Arguments) -> Any:
    body, name = _body(t, arguments), t.binding
    if arguments.get("in") is None:
        return _timed_loop(t, arguments, body)
    items = _items(arguments)
    count = operators.length(items)

    def unrolled() -> list[Any]:
        results = []
        for number, item in enumerate(_few(items)):
            with _in_pass(t, number, count):
                results.append(body(item))
        return results

    def loop() -> Any:
        results, i = _Results(t, name, count), _counter(t, arguments, items, "pass")
        end = spelt(operators.number(count))
        header = f"for (long long {i.text} = 0; {i.text} < {end}; {i.text}++) {{"
        return _loop(
            t,
            arguments,
            header,
            i,
            count,
            lambda: results.keep(i, body(operators.item_at(items, i))),
        )

    results = unrolled() if count in (0, 1) else t.attempt(loop, unrolled)
    return count if arguments.get("native") is True else results


def _timed_loop(t: Translator, arguments: Arguments, body: Body) -> Any:
    name, i = t.binding, _counter(t, arguments, Sequence(0, lambda index: index), "pass")
    end = t.variable("end", Code(f"seconds_now() + {spelt(arguments.read('duration'))}", REAL))
    results = _Results(t, name, i)
    t.out.add(f"long long {i.text} = 0;")
    header = f"for (; {i.text} == 0 || seconds_now() < {end.text}; {i.text}++) {{"
    kept = _loop(t, arguments, header, i, None, lambda: results.keep(i, body(i)))
    return i if arguments.get("native") is True else kept


def _loop(
    t: Translator, arguments: Arguments, header: str, i: Code, count: Any, body: Callable[[], Any]
) -> Any:
    place = t.place
    if changes_device(arguments["steps"]):
        place.device = CURRENT_DEVICE
    with t.out.block(header, t.note), _in_pass(t, i, count):
        result = body()
    if changes_device(arguments["steps"]):
        place.device = CURRENT_DEVICE
    return result


@contextmanager
def _in_pass(t: Translator, number: int | Code, count: object) -> Iterator[None]:
    t.target.note_pass(t, number)
    outer = t.place.loops
    t.place.loops = (*outer, count if isinstance(count, int) else None)
    yield
    t.place.loops = outer


def changes_device(block: Block) -> bool:
    for instruction in block:
        if instruction.step.name.startswith(_CHANGES_DEVICE):
            return True
        if instruction.step.name != "parallel" and any(map(changes_device, blocks_in(instruction))):
            return True
    return False


def _few(items: list[Any] | Sequence) -> list[Any]:
    listed = items_of(items)
    if len(listed) > _MOST_UNROLLED:
        raise NotKnown(f"over {_MOST_UNROLLED} passes whose steps differ from one to the next")
    return listed


class _Results:
    """An array for each piece of a loop's result, declared above the loop."""

    def __init__(self, t: Translator, name: str, count: int | Code, grows: bool = True) -> None:
        self._t, self._name, self._count, self._grows = t, name, count, grows
        self._above: Line = t.out.add()

    def keep(self, index: Code, result: Any) -> Sequence:
        out, count = self._t.out, self._count

        def store(leaf: Code) -> Code:
            name = out.name(self._name)
            c_type = "int" if leaf.type == BOOLEAN else leaf.type  # A vector<bool> shares words.
            unused = "" if isinstance(leaf, Handle) else "[[maybe_unused]] "
            if isinstance(count, int) and count <= LONGEST_LIST:
                self._above.text += f"{unused}{c_type} {name}[{count}];\n"
            else:
                size = "" if self._grows else f"({spelt(count)})"
                self._above.text += f"{self._t.target.vector(c_type)} {name}{size};\n"
                if self._grows:
                    out.add(f"{name}.push_back({leaf.text});")
                    return leaf.at(name)
            out.add(f"{name}[{index.text}] = {leaf.text};")
            return leaf.at(name)

        shape = with_leaves(result, store)
        return Sequence(
            count, lambda i: with_leaves(shape, lambda x: x.at(f"{x.text}[{spelt(i)}]"))
        )


@translates("parallel")
def _parallel(t: Translator, arguments: Arguments) -> Any:
    items = _items(arguments)
    return in_threads(t, items, _counter(t, arguments, items, "thread"), _body(t, arguments))


def in_threads(t: Translator, items: list[Any] | Sequence, number: Code, body: Body) -> Any:
    name, place, count = t.binding, t.place, operators.length(items)
    outer = replace(place, device=t.device_now())

    def threads(each: Callable[[], Any]) -> Any:
        place.barrier, place.device = t.out.name("barrier"), outer.device
        parameters = (
            f"[[maybe_unused]] long long {number.text}, [[maybe_unused]] Barrier& {place.barrier}"
        )
        with t.out.block(f"in_threads({spelt(count)}, [&]({parameters}) {{", t.note, "});"):
            if t.devices:
                t.out.add(f"CHECK({call_text(t, 'hipSetDevice', device=outer.device)});")
            t.out.add(f"{place.barrier}.wait();")
            return each()

    def alike() -> Any:
        results = _Results(t, name, count, grows=False)
        return threads(lambda: results.keep(number, body(operators.item_at(items, number))))

    def one_by_one() -> list[Any]:
        above = t.out.add()

        def branch(place_in_list: int, item: Any) -> Any:
            place.device = outer.device
            with t.out.block(f"if ({number.text} == {place_in_list}) {{"):
                return t.carry_out(name, body(item), above)

        return list(threads(lambda: [branch(*each) for each in enumerate(_few(items))]))

    results = t.attempt(alike, one_by_one)
    place.barrier, place.device = outer.barrier, outer.device
    return results

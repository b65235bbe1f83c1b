"""Memory policies, CPUs and placement, by Linux's system calls."""

from __future__ import annotations

from typing import Any

from planrunner.codegen import operators
from planrunner.codegen.translator import Arguments, Translator, translates
from planrunner.codegen.values import (
    Buffer,
    Code,
    Record,
    Sequence,
    Tally,
    Word,
    items_of,
    known,
    spelt,
)
from planrunner.core.units import Percent
from planrunner.hip.kinds import Enum
from planrunner.host.protocol import Mode

_MODES = Enum("mode", "", {mode.name.lower(): int(mode) for mode in Mode})
_NO_NODE = -1


def _mode(name: str) -> str:
    return f"Mode::{name.upper()}"


def _ids(value: Any) -> str:
    ids = items_of(value) if isinstance(value, list | Sequence) else value or ()
    ids = [ids] if isinstance(ids, Code) else ids
    return f"{{{spelt(*(operators.convert(x, 'int') if isinstance(x, Code) else x for x in ids))}}}"


def _policy(mode: str, nodes: Any) -> str:
    return f"{{{_mode(mode)}, {_ids(None if mode in ('default', 'local') else nodes)}}}"


def _system_call(t: Translator, text: str) -> None:
    t.check(text, t.take_statuses(), is_errno=True)


@translates("numa.set_policy")
def _set_policy(t: Translator, arguments: Arguments) -> None:
    _system_call(t, f"set_policy({_policy(arguments.fixed('mode'), arguments.read('nodes'))})")


@translates("numa.get_policy")
def _get_policy(t: Translator, arguments: Arguments) -> Record:
    name = t.out.name(t.binding or "policy")
    t.statement(f"[[maybe_unused]] Policy {name} = policy_of(nullptr)")
    count = Code(f"{name}.nodes.size()", "size_t")
    return Record(
        mode=Word(f"{name}.mode", "Mode", kind=_MODES, spell=_mode),
        nodes=Sequence(count, lambda index: Code(f"{name}.nodes[{spelt(index)}]", "int")),
    )


@translates("numa.run_on")
def _run_on(t: Translator, arguments: Arguments) -> None:
    if (cpus := arguments.read("cpus")) is None:
        nodes = known(arguments.read("nodes"), "a node")
        cpus = sorted(cpu for node in nodes for cpu in t.machine.usable_cpus(node))
    _system_call(t, f"run_on({_ids(cpus)})")


@translates("numa.current")
def _current(t: Translator, arguments: Arguments) -> Record:
    name = t.out.name(t.binding or "location")
    t.statement(f"[[maybe_unused]] Location {name} = location_now()")
    return Record({each: Code(f"{name}.{each}", "unsigned") for each in ("cpu", "node")})


@translates("numa.alloc")
def _alloc(t: Translator, arguments: Arguments) -> Buffer:
    mode, nodes = arguments.fixed("mode"), arguments.read("nodes")
    buffer = map_pages(t, arguments.read("size"), arguments.fixed("huge_pages"))
    if mode or nodes is not None:
        _system_call(
            t, f"bind_range({spelt(buffer, buffer.size)}, {_policy(mode or 'bind', nodes)})"
        )
    return buffer


def map_pages(t: Translator, size: Any, huge_pages: bool = False) -> Buffer:
    name = t.out.name(t.binding or "buffer")
    t.statement(f"void* {name} = map_pages({spelt(size, *[True] * huge_pages)})")
    return Buffer(name, "void*", noun="pageable", identity=object(), known_size=size)


@translates("numa.free")
def _free(t: Translator, arguments: Arguments) -> None:
    buffer = arguments["buffer"]
    if t.devices:  # The runner waits for the GPU's work on the pages, and this program cannot tell.
        t.out.add(note=f"{t.note}: {buffer.text} stays mapped, as the GPU may still be using it")
    else:
        t.statement(f"unmap_pages({spelt(buffer, buffer.size)})")


@translates("numa.move")
def _move(t: Translator, arguments: Arguments) -> None:
    buffer = arguments["buffer"]
    _system_call(t, f"move_to_node({spelt(buffer, buffer.size, arguments.read('node'))})")


@translates("numa.pages")
def _pages(t: Translator, arguments: Arguments) -> Record:
    buffer, name = arguments["buffer"], t.out.name(t.binding or "pages")
    t.statement(f"[[maybe_unused]] Pages {name} = pages_of({spelt(buffer, buffer.size)})")

    def count(node: Any) -> Code:
        return Code(f"{name}.on({spelt(node)})", is_natural=True)

    return Record(
        total=Code(f"{name}.total", is_natural=True),
        unknown=count(_NO_NODE),
        by_node=Tally(f"{name}.by_node", count),
        node=Code(f"{name}.only_node()", "int", null=_NO_NODE),
    )


@translates("numa.expect")
def _expect(t: Translator, arguments: Arguments) -> None:
    buffer, nodes = arguments["buffer"], _ids(arguments.read("nodes"))
    pages, share = f"pages_of({spelt(buffer, buffer.size)})", arguments.read("at_least")
    t.expect(f"{pages}.are_on({nodes}{'' if share == 1 else f', {spelt(share)}'})")
    if arguments.fixed("spread"):
        tolerance = arguments.read("tolerance")
        slack = (
            [0, tolerance]
            if isinstance(tolerance, Percent)
            else [1 if tolerance is None else tolerance]
        )
        t.expect(f"{pages}.are_even({nodes}, {spelt(*slack)})")

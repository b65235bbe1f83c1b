"""Buffers' contents. They are made and checked on the host, wherever the buffer is."""

from __future__ import annotations

from typing import Any, NamedTuple

from planrunner.codegen import expressions, operators
from planrunner.codegen.comparisons import equal
from planrunner.codegen.functions import buffer_slice
from planrunner.codegen.kernel_arguments import element_type
from planrunner.codegen.steps import numa
from planrunner.codegen.steps.hip import call
from planrunner.codegen.translator import Arguments, Translator, translates
from planrunner.codegen.values import (
    INTEGER,
    REAL,
    Buffer,
    Code,
    Level,
    Untranslatable,
    as_code,
    is_known,
    spelt,
)
from planrunner.core.errors import PlanMistake
from planrunner.core.units import Percent
from planrunner.engine import scalars
from planrunner.expressions import Scope
from planrunner.expressions.formulas import INDEX
from planrunner.steps import content_guards
from planrunner.steps.buffers import ALLOCATORS

_INDEX = Code("_i", is_natural=True)
_OF_BYTES = ("byte", "seed", "pattern")
_PATTERNS = {
    "zeros": "0ull",
    "checkerboard": "{index} % 2 ? 0xAAAAAAAAAAAAAAAA : 0x5555555555555555ull",
    "walking_bit": "1ull << ({index} + {number}) % 64",
    "address": "8ull * {index}",
    "random": "random_word({number}, {index})",
}
"""Each gives a 64-bit word, as `gpu/contents.py` does."""


class _Contents(NamedTuple):
    type: str
    element: str
    """The C++ for the element whose index is `_i`."""

    @property
    def function(self) -> str:
        index = f" {_INDEX.text}" * (_INDEX.text in self.element)
        return f"[&](long long{index}) {{ return {self.element}; }}"


@translates("buffer.alloc")
def _alloc(t: Translator, arguments: Arguments) -> Any:
    kind, size = arguments.fixed("kind"), arguments.read("size")
    if kind in ALLOCATORS:
        return call(t, ALLOCATORS[kind], size=size)
    buffer = numa.map_pages(t, size)
    if kind == "registered":
        call(t, "hipHostRegister", buffer=buffer, flags="mapped")
    return buffer


@translates("buffer.fill")
def _fill(t: Translator, arguments: Arguments) -> None:
    contents = _contents(t, arguments)
    t.statement(_on(t, arguments["buffer"], "fill", contents))


@translates("buffer.expect")
def _expect(t: Translator, arguments: Arguments) -> None:
    tolerance, more = arguments.read("tolerance"), []
    content_guards.check_tolerance(tolerance, not _given(arguments).isdisjoint(_OF_BYTES))
    if tolerance:
        more = [0, tolerance] if isinstance(tolerance, Percent) else [tolerance]
    t.expect(_on(t, arguments["buffer"], "holds", _contents(t, arguments), *more))


@translates("buffer.invert")
def _invert(t: Translator, arguments: Arguments) -> None:
    contents = _contents(t, arguments)
    t.expect(_on(t, arguments["buffer"], "inverts", contents, arguments.read("descending")))


@translates("buffer.read")
def _read(t: Translator, arguments: Arguments) -> Code:
    type_name = arguments.fixed("type")
    width, buffer = scalars.size_of(type_name), _usable(t, arguments["buffer"])
    index = arguments.read("index")
    offset = index * width if is_known(index) else operators.arithmetic("*", index, width)
    source = _readable(t, buffer_slice(buffer, offset, width))
    c_type = REAL if "float" in type_name else "size_t" if type_name == "uint64" else INTEGER
    value = Code(f"element<{element_type(type_name)}>({source}, 0)", c_type)
    kept: Code = t.variable(t.binding or "element", value)
    return kept


def _usable(t: Translator, buffer: Any) -> Buffer:
    if not isinstance(buffer, Buffer) or buffer.is_made_up:
        raise PlanMistake("expected a buffer")
    if not buffer.noun:
        raise Untranslatable("the contents of a buffer that the runtime gave back")
    t.target.note_use(buffer)
    if buffer.noun not in ("pinned", "pageable"):
        t.target.note_gpu_contents()
    if buffer.noun == "managed":
        t.out.add("wait_for_late_copies();", only_with="note_late_copy")
    return buffer


def _is_remote(buffer: Buffer) -> bool:
    return buffer.noun in ("device", "mapped")


def _gpu_of(t: Translator, buffer: Buffer) -> Any:
    return t.place.device if buffer.device is None else buffer.device


def _on(t: Translator, buffer: Buffer, helper: str, contents: _Contents, *more: Any) -> str:
    place = [buffer, buffer.size]
    if _is_remote(buffer):
        helper, place = f"{helper}_on_gpu", [_gpu_of(t, buffer), *place]
    rest = "".join(f", {spelt(each)}" for each in more)
    return f"{helper}<{contents.type}>({spelt(*place)}, {contents.function}{rest})"


def _readable(t: Translator, buffer: Buffer) -> str:
    """The address of its bytes, or of a copy of them on the host."""
    if not _is_remote(buffer):
        return buffer.text
    name = t.out.name("copy")
    t.statement(f"auto {name} = fetch({spelt(_gpu_of(t, buffer), buffer, buffer.size)})")
    return f"{name}.data()"


def _given(arguments: Arguments) -> set[str]:
    return {name for name, value in arguments.items() if value is not None}


def _contents(t: Translator, arguments: Arguments) -> _Contents:
    given, buffer = _given(arguments), _usable(t, arguments["buffer"])
    if arguments.fixed("by") == "gpu":
        raise Untranslatable("`by: gpu`, since contents are made and checked on the host")
    if "seed" in given or "pattern" in given:
        return _words(arguments, given)
    if "byte" in given:
        return _Contents("uint8_t", spelt(arguments.read("byte")))
    is_typed = "same_as" not in given or arguments.get("tolerance")
    type_name = arguments.fixed("type") if is_typed else "uint8"
    _require_whole_elements(t, buffer, type_name)
    c_type = element_type(type_name)
    if "same_as" in given:
        source = _source(t, buffer, _usable(t, arguments["same_as"]))
        return _Contents(c_type, f"element<{c_type}>({source}, {_INDEX.text})")
    return _Contents(c_type, spelt(_number(t, arguments, given, type_name)))


def _require_whole_elements(t: Translator, buffer: Buffer, type_name: str) -> None:
    if isinstance(buffer.size, int):
        content_guards.count_elements(buffer.size, type_name)
    elif (width := scalars.size_of(type_name)) > 1:
        is_whole = equal(operators.arithmetic("%", buffer.size, width), 0)
        t.expect(as_code(is_whole), f"the buffer is no whole number of {type_name} elements")


def _source(t: Translator, buffer: Buffer, other: Buffer) -> str:
    """Where the bytes of `same_as` can be read."""
    if isinstance(buffer.size, int) and isinstance(other.size, int):
        content_guards.check_same_size(buffer.size, other.size)
    elif spelt(buffer.size) != spelt(other.size):
        t.expect(as_code(equal(buffer.size, other.size)), "the buffers differ in size")
    content_guards.check_another_buffer(other.text == buffer.text)
    return _readable(t, other)


def _number(t: Translator, arguments: Arguments, given: set[str], type_name: str) -> Any:
    if "each" in given:
        return expressions.evaluate(arguments["each"], Scope(t.place.scope, **{INDEX: _INDEX}))
    if "ramp" in given:
        ramp = {"start": 0, "step": 1} | arguments["ramp"]
        rise = _INDEX if ramp["step"] == 1 else operators.arithmetic("*", _INDEX, ramp["step"])
        return operators.arithmetic("+", rise, ramp["start"])
    if is_known(value := arguments.read("value")):
        scalars.pack(type_name, value)  # C++ would make it fit without a word.
    return value


def _words(arguments: Arguments, given: set[str]) -> _Contents:
    name = "random" if "seed" in given else arguments.fixed("pattern")
    number = as_code(arguments.read("seed" if "seed" in given else "round") or 0)
    size = arguments["buffer"].size
    is_whole = isinstance(size, int) and not size % 8
    index = _INDEX.text if is_whole else f"({_INDEX.text} / 8)"
    word = _PATTERNS[name].format(index=index, number=number.within(Level.PRODUCT))
    if arguments.fixed("inverted"):
        word = f"~({word})"
    if is_whole:
        return _Contents("uint64_t", word)
    return _Contents("uint8_t", f"({word}) >> ({_INDEX.text} % 8 * 8)")

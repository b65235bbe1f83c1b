"""A native loop's C++, and what the worker must know to run it and to read its failure."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import planrunner.codegen.steps  # noqa: F401
from planrunner.codegen.helpers import Helpers, names_in
from planrunner.codegen.native.bindings import OUTSIDE, Inputs, is_a_number, resources_in
from planrunner.codegen.native.declarations import Declarations
from planrunner.codegen.steps.kernels import Image as ImageCode
from planrunner.codegen.target import Origin, Target, identities
from planrunner.codegen.translator import Place, Translator
from planrunner.codegen.values import Code, Handle, Untranslatable, known, quoted, spelt
from planrunner.codegen.writer import Line
from planrunner.core.errors import PlanMistake
from planrunner.core.records import StepOutline
from planrunner.engine.context import Context
from planrunner.engine.images import Image
from planrunner.engine.launches import arch_of
from planrunner.engine.program import Instruction, NativeLoop
from planrunner.engine.step import STEPS
from planrunner.expressions import Scope
from planrunner.expressions.templates import Literal
from planrunner.gpu.kernels import builtin_source
from planrunner.hip.calls import CALLS
from planrunner.hip.table import Call
from planrunner.steps.hip.general_nodes import require_cuda
from planrunner.steps.kernels import function_of, image_of

Outline = Sequence[StepOutline]
_HELPERS = Helpers(["values.h", "buffers.h", "native.h"])


class Site(NamedTuple):
    """Where a step stands in the loop."""

    step: int
    labels: tuple[str, ...]
    loops: tuple[int | None, ...]


@dataclass
class Translation:
    source: str
    calls: list[Call]
    constants: list[int]
    sites: list[Site]
    devices: set[int | None]
    """The devices that the loop makes current."""
    has_late_copies: bool

    @property
    def taints(self) -> bool:
        expects_refusals = re.search(
            r"^ +(EXPECT_STATUS|EXPECT_ERROR|\(void\)hip)", self.source, re.M
        )
        return bool(expects_refusals) or any(
            call.taints or call.name.endswith("MemPool") for call in self.calls
        )


def address_of(image: Image) -> int:
    return ctypes.cast(ctypes.c_char_p(image.data), ctypes.c_void_p).value or 0


class _Native(Target):
    checks_for_null = True
    reserved = _HELPERS.names | {"loop"}

    def __init__(self, context: Context, inputs: Inputs) -> None:
        self.api: Declarations = Declarations(context)
        self.sites: list[Site] = []
        self.unfreed: dict[object, tuple[Line, int]] = {}
        self._context = context
        self._inputs = inputs
        self._freed: set[str] = set()

    def enter(self, t: Translator, is_check: bool) -> None:
        t.out.add(f"STEP({t.place.step}, {len(self.sites)});")
        if is_check:
            t.out.add("loop->has_checked = true;")
        self.sites.append(Site(t.place.step, t.place.labels, t.place.loops))

    def note_pass(self, t: Translator, number: int | Code) -> None:
        t.out.add(f"PASS({len(t.place.loops)}, {spelt(number)});")

    def expect(
        self, t: Translator, condition: Code, message: str, source: str, shown: dict[str, Code]
    ) -> None:
        about = ": ".join(filter(None, [message, source and f"{source} is false"]))
        operands = "".join(f", {quoted(name)}, {each.text}" for name, each in shown.items())
        t.statement(f"EXPECT({condition.text}, {quoted(about)}{operands})")

    def own(self, t: Translator, handle: Handle, release: str) -> None:
        self.unfreed[handle.identity] = t.out.add(), t.place.step
        self._freed.discard(handle.text)

    def disown(self, t: Translator, handle: Handle) -> None:
        for identity in identities(handle):
            if str(identity).startswith(OUTSIDE):
                raise PlanMistake("a native loop may free only what the same pass has made")
            self.unfreed.pop(identity, None)
        if t.place.is_certain and handle.text.isidentifier() and not handle.is_made_up:
            self._freed.add(handle.text)

    def note_use(self, handle: Handle) -> None:
        if handle.text in self._freed:
            raise PlanMistake(f"{handle.text} was already freed")

    def note_gpu_contents(self) -> None:
        raise Untranslatable("the contents of a GPU's memory; copy them to pinned memory")

    def vector(self, c_type: str) -> str:
        raise Untranslatable("the results of a loop that is timed or has over 256 passes")

    def require_cuda(self, t: Translator, version: int, reason: str) -> None:
        require_cuda(self._context, version, reason)

    def image(self, t: Translator, origin: Origin, device: int | Code) -> Code:
        with self._context.on_device(known(device, "a kernel for a GPU")):
            image = image_of(self._context, origin)
        self._context.defer(lambda: image)  # A prebuilt one has no other owner.
        code = self._inputs.constant(address_of(image), "const void*")
        return ImageCode(code.text, code.type, path=image.path)

    def kernel(self, t: Translator, origin: Origin, name: str, device: int | Code) -> Code:
        context = self._context
        with context.on_device(known(device, "a kernel for a GPU")) as gpu:
            if getattr(origin, "text", None) == builtin_source():
                function = context.devices.builtin(name, gpu, arch_of(context, gpu))
            else:
                function = function_of(context, origin, lambda: origin, name).value
        return self._inputs.constant(function, "void*")


def translate(
    context: Context, loop: NativeLoop, names: dict[str, Any], outline: Outline
) -> Translation:
    """Translate a native loop, or raise `Untranslatable`.

    It is first translated with every number known, which finds the most mistakes. But if it can be,
    it is run with the numbers as inputs, so that threads and cases share the compiled code.
    """
    exact = _translate(context, loop, names, outline, numbers_are_inputs=False)
    try:
        return _translate(context, loop, names, outline, numbers_are_inputs=True)
    except Untranslatable:
        return exact


def _translate(
    context: Context,
    loop: NativeLoop,
    names: dict[str, Any],
    outline: Outline,
    numbers_are_inputs: bool,
) -> Translation:
    assert context.step is not None
    case, inputs = context.case, Inputs(len(list(resources_in([names, loop.items]))))
    target = _Native(context, inputs)

    def symbolic(value: Any) -> Any:
        is_an_input = numbers_are_inputs and is_a_number(value)
        return inputs.constant(value) if is_an_input else inputs.symbolic(value)

    scope = Scope({name: symbolic(value) for name, value in names.items()})
    items = symbolic(len(loop.items) if isinstance(loop.items, range) else loop.items)
    given = {"for": loop.name, "in": items, "duration": loop.duration, "steps": loop.steps}
    arguments: dict[str, Any] = {name: Literal(value) for name, value in given.items()}
    place = Place(
        scope,
        context.device,
        context.base,
        barrier="siblings" if context.barrier.native_address else "",
    )
    t = Translator(target, context.machine, outline, case.globals, case.folder, place)
    t.registered = inputs.registered
    t.run((Instruction(STEPS["repeat"], arguments, context.step - context.base),), scope)
    _require_freed(t, target)
    body = f'extern "C" int run(Loop* loop) {{\n  BEGIN();\n{t.out.text()}\n  END();\n}}'
    includes, helpers = _HELPERS.source_for(body)
    calls = [CALLS[name] for name in dict.fromkeys(names_in(helpers + body)) if name in CALLS]
    parts = [*includes, target.api.source(calls), helpers, body]
    has_late_copies = any(line.text.startswith("note_late_copy") for line in t.out.lines)
    source = "\n".join(parts)
    return Translation(source, calls, inputs.constants, target.sites, t.devices, has_late_copies)


def _require_freed(t: Translator, target: _Native) -> None:
    """Refuse a resource that the pass never frees, ignoring lines that were discarded."""
    for line, step in target.unfreed.values():
        if line in t.out.lines:
            refusal = Untranslatable("a step whose result the same pass never frees")
            refusal.step = step
            raise refusal

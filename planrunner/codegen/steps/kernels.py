"""Kernels and holds."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from planrunner.codegen import operators
from planrunner.codegen.expressions import Object
from planrunner.codegen.inputs import handle
from planrunner.codegen.steps.hip import call, launch
from planrunner.codegen.target import Origin
from planrunner.codegen.translator import Arguments, Translator, translates
from planrunner.codegen.values import Buffer, Code, Handle, Opaque, Text, is_known, items_of, spelt
from planrunner.core.errors import PlanMistake
from planrunner.engine.arguments import COMPILE_ERROR, SUCCESS
from planrunner.engine.launches import MOST_BLOCKS, THREADS_PER_BLOCK
from planrunner.gpu.kernels import SIGNATURES
from planrunner.hip.resources import Stream
from planrunner.steps.kernels import origin_of


@dataclass(frozen=True, eq=False)
class Image(Opaque, Object):
    """The address of a code object."""

    path: str = ""
    """The path of its file, if it already has one."""

    def attribute(self, name: str) -> Any:
        if name != "path":
            raise PlanMistake(f"a code object has a path, and no {name}")
        return self.path or Text(f"path_of({self.text})", "const char*")


def _origin(t: Translator, arguments: Arguments) -> Origin:
    given = (arguments.fixed(name) for name in ("source", "file", "options"))
    return origin_of(t.folder, *given)


@translates("kernel.compile")
def _compile(t: Translator, arguments: Arguments) -> Any:
    code = t.target.image(t, _origin(t, arguments), t.place.device)
    statuses = t.take_statuses()
    image = code if isinstance(code, Image) else Image(code.text, code.type)
    image = t.variable(t.binding or "image", image)
    if statuses == [SUCCESS]:
        t.expect(f"{image.text} != nullptr", "the kernel did not compile")
    elif SUCCESS not in statuses:
        t.expect(f"{image.text} == nullptr", f"it compiled, wanted {COMPILE_ERROR}")
    return image


@contextmanager
def _on_its_gpu(t: Translator, stream: Handle) -> Iterator[Any]:
    home = t.device_now()
    device = home if stream.device is None else stream.device
    if spelt(device) == spelt(home):
        yield device
        return
    statuses = t.take_statuses()
    call(t, "hipSetDevice", device=device)
    t.expect_statuses(statuses)
    yield device
    call(t, "hipSetDevice", device=home)


@translates("kernel.run")
def _run(t: Translator, arguments: Arguments) -> None:
    stream, builtin = handle(t, Stream, arguments.get("stream")), arguments.fixed("builtin")
    given = {
        name: arguments[name]
        for name in arguments.keys() & {"grid", "block", "args", "shared_bytes"}
    }
    for each in items_of(given.get("args") or []):
        if getattr(each, "noun", "") == "pageable" and each.identity not in t.registered:
            raise PlanMistake("a kernel cannot reach pageable memory; register it")
    if builtin:
        given = _builtin_launch(builtin, items_of(given["args"]))
    with _on_its_gpu(t, stream) as device:
        code = t.target.kernel(t, _origin(t, arguments), builtin or arguments.fixed("name"), device)
        function = Handle(code.text, code.type, noun="function")
        launch(t, "hipModuleLaunchKernel", given | {"function": function, "stream": stream})


def _builtin_launch(name: str, values: list[Any]) -> dict[str, Any]:
    signature = SIGNATURES[name]
    if len(values) != len(signature):
        raise PlanMistake(f"{name} takes [{', '.join(signature)}], not {len(values)} arguments")
    n = values[-1]
    for buffer in values:
        if isinstance(buffer, Buffer) and is_known([n, buffer.known_size]) and 4 * n > buffer.size:
            raise PlanMistake(
                f"n is {n:,}, but a buffer holds {buffer.size // 4:,} float32 elements"
            )
    typed = [
        v if k == "pointer" else {k: v} for k, v in zip(signature.values(), values, strict=True)
    ]
    if isinstance(n, Code):
        blocks = operators.arithmetic(
            "//", operators.arithmetic("+", n, THREADS_PER_BLOCK - 1), THREADS_PER_BLOCK
        )
        return {
            "grid": operators.extreme("min", [blocks, MOST_BLOCKS]),
            "block": THREADS_PER_BLOCK,
            "args": typed,
        }
    grid = min(-(-n // THREADS_PER_BLOCK), MOST_BLOCKS)
    return {"grid": grid, "block": min(n, THREADS_PER_BLOCK), "args": typed}


@translates("stream.hold")
def _hold(t: Translator, arguments: Arguments) -> Code:
    stream = handle(t, Stream, arguments.get("stream"))
    with _on_its_gpu(t, stream) as device:
        name = t.out.name(t.binding or "hold")
        t.statement(f"[[maybe_unused]] Hold* {name} = hold_stream({spelt(stream, device)})")
    return Code(name, "Hold*")


@translates("stream.release")
def _release(t: Translator, arguments: Arguments) -> None:
    t.statement(f"{arguments['hold'].text}->release()")

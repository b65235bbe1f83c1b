"""One case as a C++ program that needs nothing but the runtime."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import planrunner.codegen.steps  # noqa: F401
from planrunner.codegen import values
from planrunner.codegen.headers import Headers
from planrunner.codegen.helpers import Helpers, names_in
from planrunner.codegen.kernel_sources import KernelSources
from planrunner.codegen.steps.control import in_threads
from planrunner.codegen.target import Origin, Target, identities
from planrunner.codegen.translator import Place, Translator
from planrunner.codegen.values import Code, Handle, Untranslatable, quoted, spelt
from planrunner.codegen.writer import Line
from planrunner.core.machine import Machine
from planrunner.core.records import StepOutline
from planrunner.engine.images import Image
from planrunner.engine.program import Block
from planrunner.engine.timings import timed_metrics
from planrunner.expressions import Scope
from planrunner.gpu.marshalling import Vendor

_HOLDS = ("stream.hold", "hip.stream_wait_value")
_CHECKS = {"CHECK", "EXPECT", "EXPECT_ERRNO", "EXPECT_ERROR", "EXPECT_STATUS", "add_sample"}


class Subject(NamedTuple):
    """A case, as a worker would get it."""

    steps: Block
    outline: Sequence[StepOutline]
    shared: Scope
    names: Scope
    folder: Path
    machine: Machine
    threads: int
    device: int | None
    """The starting GPU, or None if the case uses no GPU."""
    timeout: float


class Program(NamedTuple):
    source: str
    libraries: list[str]


class _Reproducer(Target):
    def __init__(self, subject: Subject, vendor: Vendor, checks_for_null: bool) -> None:
        self.has_holds = any(step.name.startswith(_HOLDS) for step in subject.outline)
        self.files = ["values.h", "buffers.h", "program.h", "numa.h", "gpu.h", f"{vendor}.h"]
        self.files += ["holds.h"] * self.has_holds
        self.api: Headers = Headers(vendor, subject.machine)
        self.reserved = Helpers(self.files).names
        self.checks_for_null = checks_for_null
        self.kernels = KernelSources(vendor, subject.machine)
        self._releases: defaultdict[object, list[Line]] = defaultdict(list)

    def expect(
        self, t: Translator, condition: Code, message: str, source: str, shown: dict[str, Code]
    ) -> None:
        parts = [*t.place.labels, message or (source if condition.text == "false" else "")]
        about = quoted(": ".join(filter(None, parts)))
        operands = "".join(f", {each.text}" for each in shown.values())
        t.statement(f"EXPECT({condition.text}, {about}{operands})")

    def own(self, t: Translator, handle: Handle, release: str) -> None:
        self._releases[handle.identity].append(t.out.add(f"AFTERWARDS({release});"))

    def disown(self, t: Translator, handle: Handle) -> None:
        """Drop a handle's clean-up, even under a condition: a leak is safer than a double free."""
        for identity in identities(handle):
            for line in self._releases.pop(identity, ()):
                line.text = ""

    def image(self, t: Translator, origin: Origin, device: int | Code) -> Code:
        if isinstance(origin, Image):
            return Code(f"read_image({quoted(origin.path)})", "const void*")
        return Code(
            f"compile({spelt(device)}, {self.kernels.arguments_for(origin)})", "const void*"
        )

    def kernel(self, t: Translator, origin: Origin, name: str, device: int | Code) -> Code:
        image = self.image(t, origin, device).text
        return Code(f"kernel({image}, {spelt(name, device)})", self.api.handle_type("function"))

    def vector(self, c_type: str) -> str:
        return f"Vector<{c_type}>"

    def require_cuda(self, t: Translator, version: int, reason: str) -> None:
        t.statement(f"if (CUDART_VERSION < {version}) skip({quoted(reason)})")


def translate(subject: Subject, vendor: Vendor, checks_for_null: bool = False) -> Program:
    """Translate a case to a program, or raise `Untranslatable`.

    checks_for_null: Check every new handle, as the runner does. It makes the program longer.
    """
    target = _Reproducer(subject, vendor, checks_for_null)
    scope = Scope(subject.shared | subject.names)
    place = Place(scope, subject.device or 0)
    t = Translator(target, subject.machine, subject.outline, subject.shared, subject.folder, place)
    t.timings = timed_metrics(subject.steps)
    start = t.out.add()
    if subject.device is not None:
        t.use_device(subject.device)
    _translate_threads(t, subject, scope)
    if not _CHECKS.intersection(names_in(t.out.text())):
        raise Untranslatable("a case that makes no call and checks nothing that a program could")
    if t.devices:
        gpus = set(range(len(subject.machine.gpus))) if None in t.devices else t.devices
        others = sorted(gpu for gpu in gpus if gpu is not None and gpu != subject.device)
        start.text = f"start_gpus({{{spelt(*others, subject.device)}}});"
        start.text += "\nprepare_for_holds();" * target.has_holds
        if place.captures:
            t.out.add(note="A capture may still be open, so nothing is waited for or freed.")
        else:
            t.out.add("clean_up();")
    t.out.add("judge_metrics();", only_with="add_sample")
    t.out.add('puts("PASSED");')
    t.out.add("return 0;")
    return _assemble(t, target, subject)


def _translate_threads(t: Translator, subject: Subject, scope: Scope) -> None:
    def steps(thread: int | Code) -> None:
        t.run(subject.steps, Scope(scope, thread=thread))

    if subject.threads == 1:
        steps(0)
    else:
        numbers = values.Sequence(subject.threads, lambda number: number)
        in_threads(t, numbers, Code(t.out.name("thread"), is_natural=True), steps)


def _assemble(t: Translator, target: _Reproducer, subject: Subject) -> Program:
    draft = t.out.text()
    offered = Helpers(target.files + ["per_thread.h"] * ("StreamPerThread" in draft))
    body = t.out.text(offered.used_by(draft))
    includes, helpers = offered.source_for(body)
    if re.search(r"\bhip(Ext|Hcc)ModuleLaunch", body):
        includes.append("#include <hip/hip_ext.h>")
    hold = f"constexpr double TIMEOUT_SECONDS = {subject.timeout:g};" * (
        "TIMEOUT_SECONDS" in helpers
    )
    parts = [
        "\n".join(includes),
        hold,
        *target.kernels.definitions(helpers + body),
        target.api.respelt(helpers),
        f"int main() {{\n{body}\n}}",
    ]
    libraries = [name for name in ("hiprtc", "nvrtc") if any(name in each for each in includes)]
    if t.devices:
        libraries.append("amdhip64" if t.api.vendor == "amd" else "cuda")
    return Program("\n\n".join(filter(None, parts)) + "\n", libraries)

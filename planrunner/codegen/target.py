"""What the translator asks of the place where its code will run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from planrunner.codegen.values import Code, Handle, Untranslatable
from planrunner.core.machine import Machine
from planrunner.engine.images import Image, Source
from planrunner.gpu.marshalling import Vendor
from planrunner.hip import kinds
from planrunner.hip.cuda import cuda_call
from planrunner.hip.table import Call

if TYPE_CHECKING:
    from planrunner.codegen.translator import Translator

Origin = Source | Image
"""Source to compile, or a prebuilt code object."""
_C_TYPES = {
    "b": "int8_t",
    "h": "int16_t",
    "i": "int",
    "l": "long long",
    "q": "long long",
    "B": "uint8_t",
    "H": "uint16_t",
    "I": "unsigned",
    "L": "size_t",
    "Q": "size_t",
    "f": "float",
    "d": "double",
    "P": "uintptr_t",
}
"""C types, by ctypes' type code."""


def number_type(c_type: Any) -> str:
    return _C_TYPES[c_type._type_]


class Api(ABC):
    """How calls, constants and types are spelt."""

    def __init__(self, vendor: Vendor, machine: Machine) -> None:
        self.vendor = vendor
        self._is_rocm_6 = machine.vendor == "amd" and tuple(machine.runtime_version) < (7,)

    def parameters(self, call: Call) -> Mapping[str, kinds.Kind]:
        if self.vendor == "amd":
            return call.parameters | (call.in_rocm_6 if self._is_rocm_6 else {})
        if (cuda := cuda_call(call)) is None:
            raise Untranslatable(f"{call.name}, as CUDA has nothing like it")
        return cuda.parameters

    def number(self, kind: kinds.Enum, name: str) -> int:
        number = (kind.values if self.vendor == "amd" else kind.cuda_values)[name]
        if number is None:
            raise Untranslatable(f"the {kind.noun} {name}, which CUDA lacks")
        return number

    def flags(self, kind: kinds.Enum, bits: int) -> str:
        """The C++ for HIP's flag bits. Bits that HIP does not define pass unchanged."""
        names = [name for name, value in kind.values.items() if value and bits & value == value]
        parts = [self.constant(kind, name) for name in names if self.number(kind, name)]
        for name in names:
            bits &= ~kind.values[name]
        return " | ".join([*parts, f"{bits:#x}"] if bits else parts) or "0"

    @abstractmethod
    def function(self, call: Call) -> str: ...

    @abstractmethod
    def constant(self, kind: kinds.Enum, name: str) -> str: ...

    @abstractmethod
    def statuses(self, name: str, call: str) -> list[str]:
        """The C++ for each status that the runner reports under this HIP name."""

    @abstractmethod
    def named_handle(self, kind: kinds.Resource, name: str) -> str: ...

    @abstractmethod
    def handle_type(self, noun: str) -> str: ...

    @abstractmethod
    def record_type(self, kind: kinds.Struct | kinds.Opaque, call: Call) -> str: ...

    @abstractmethod
    def field(self, path: str, struct: kinds.Struct, name: str) -> str:
        """The C++ for a field of the struct at `path`."""

    @abstractmethod
    def member(self, path: str, struct: kinds.Struct, name: str, case: Any) -> str:
        """The same, for one case of a field that is a union."""

    @abstractmethod
    def needs_cast(self, kind: kinds.Kind, call: Call) -> bool:
        """Whether C may have another type for this than the one that we declare."""


class Target(ABC):
    """Where the code will run: a standalone program, or a function inside a worker."""

    api: Api
    reserved: frozenset[str]
    """The names of its helpers."""
    checks_for_null = False

    @abstractmethod
    def expect(
        self, t: Translator, condition: Code, message: str, source: str, shown: dict[str, Code]
    ) -> None:
        """Fail unless the condition holds. `source` and the keys are the plan's own text."""

    @abstractmethod
    def own(self, t: Translator, handle: Handle, release: str) -> None:
        """Record a handle that a call created. `release` is the statement that frees it."""

    @abstractmethod
    def disown(self, t: Translator, handle: Handle) -> None: ...

    @abstractmethod
    def image(self, t: Translator, origin: Origin, device: int | Code) -> Code:
        """A code object for that GPU."""

    @abstractmethod
    def kernel(self, t: Translator, origin: Origin, name: str, device: int | Code) -> Code:
        """The function of `kernel.run`."""

    @abstractmethod
    def vector(self, c_type: str) -> str:
        """The type of a list that can grow."""

    @abstractmethod
    def require_cuda(self, t: Translator, version: int, reason: str) -> None:
        """Skip unless the CUDA runtime that will run the code has this version."""

    def enter(self, t: Translator, is_check: bool) -> None:  # noqa: B027
        """Called before each step is translated."""

    def note_gpu_contents(self) -> None:  # noqa: B027
        """Called when a step will read or write a GPU's memory from the host."""

    def note_use(self, handle: Handle) -> None:  # noqa: B027
        """Called for each handle that is passed to a call."""

    def note_pass(self, t: Translator, number: int | Code) -> None:  # noqa: B027
        """Called at the start of a loop's pass."""


def identities(handle: Handle) -> list[object]:
    """Every identity that a handle may have. One that is chosen from several has them all."""

    def flat(identity: object) -> list[object]:
        return (
            [x for each in identity for x in flat(each)] if type(identity) is tuple else [identity]
        )

    return flat(handle.identity)

"""The kinds of value that HIP's functions take and give.

A kind is only a description. `gpu/marshalling.py` converts it to C, and `steps/hip/` reads it from
a plan and tracks who owns it. Calling a kind gives a copy with notes for one argument:

    width=Size("Bytes in a row.", default=0)
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from typing import Any, NamedTuple, TypeVar

Self = TypeVar("Self", bound="Kind")
REQUIRED: Any = object()


class Values(dict[str, Any]):
    """A call's arguments or a struct's fields, which a formula reads as `a.size`."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


Formula = Callable[[Values], Any]


class Derived(NamedTuple):
    """A default that follows from the other arguments."""

    about: str
    formula: Formula


class Cuda:
    """How a call or a struct differs in CUDA. It may rearrange arguments, and nothing more.

    name: CUDA's, if it is not HIP's with `cuda` for `hip`. One that starts `cu` and a capital is
        the driver's.
    order: The arguments or fields in CUDA's order, if they are not all of HIP's in HIP's.
    since: The first major version of cuda-bindings with this signature or layout.
    kinds: Those of another kind in CUDA, and those that only CUDA has, which are `fixed`.
    """

    def __init__(self, name: str = "", order: str = "", /, since: int = 12, **kinds: Kind) -> None:
        self.name = name
        self.order = order.split()
        self.since = since
        self.kinds = kinds


NAMESAKE = Cuda()


class Kind:
    about = ""
    default: Any = REQUIRED
    is_fixed = False
    """The call's own step does not offer this argument, but `hip.call` does."""
    spans: str | Formula | None = None
    """How many bytes the call touches in the buffer: an argument's name, or a formula."""

    def __call__(
        self: Self, about: str = "", *, default: Any = REQUIRED, spans: str | Formula | None = None
    ) -> Self:
        changed = copy(self)
        changed.about = about or self.about
        changed.default = self.default if default is REQUIRED else default
        changed.spans = spans or self.spans
        return changed

    def fixed(self: Self, value: Any) -> Self:
        """A copy of this kind that always has this value, or this formula's result."""
        changed = copy(self)
        changed.default = Derived("", value) if callable(value) else value
        changed.is_fixed = True
        return changed


class Integer(Kind):
    """An integer that fits the C type, or the narrower type `holds`."""

    def __init__(self, c_type: Any, holds: Any = None) -> None:
        self.c_type = c_type
        self.holds = holds or c_type


class Bytes(Integer):
    """A number of bytes, which a plan may write as a size such as 4MiB."""


class Truth(Integer):
    """An integer that a plan sees as true or false."""


class BytesOrTruth(Bytes, Truth):
    """An input that a plan may write as a size or as a boolean."""


class Ordinal(Integer):
    """A GPU's number. Null means the thread's current GPU."""


class Status(Integer):
    """A `hipError_t`, which a plan may write by name."""


class Real(Kind):
    def __init__(self, c_type: Any) -> None:
        self.c_type = c_type


class Enum(Kind):
    """An enum. Each value is HIP's number, or a pair of HIP's and CUDA's (None if it has none).

    A C name is one of the prefixes and then the short name, in any letter case. `spelt` and
    `cuda_spelt` give those that are not. CUDA's prefix is by default HIP's with `cuda` for `hip`.
    """

    def __init__(
        self,
        noun: str,
        prefixes: str,
        values: Mapping[str, int | tuple[int, int | None]],
        *,
        spelt: Mapping[str, str] | None = None,
        cuda_prefixes: str = "",
        cuda_spelt: Mapping[str, str] | None = None,
        c_type: Any = ctypes.c_uint,
    ) -> None:
        pairs = {name: v if isinstance(v, tuple) else (v, v) for name, v in values.items()}
        self.noun = noun
        self.prefixes = prefixes.split()
        self.values = {name: hip for name, (hip, _) in pairs.items()}
        self.spelt = spelt or {}
        self.cuda_prefixes = (cuda_prefixes or prefixes.replace("hip", "cuda")).split()
        self.cuda_values = {name: cuda for name, (_, cuda) in pairs.items()}
        self.cuda_spelt = cuda_spelt or {}
        self.c_type = c_type


class Flags(Enum):
    """A set of bit flags. By default none is set."""

    default = 0


class String(Kind):
    """A `const char*`."""


class FileName(String):
    """A file's name, relative to the plan."""


class Chars(Kind):
    """Text in an array of this length."""

    def __init__(self, length: int) -> None:
        self.length = length


class Opaque(Kind):
    """A struct of opaque bytes, such as an IPC handle. A plan sees them in hex."""

    def __init__(self, length: int) -> None:
        self.length = length


class CodeObject(Kind):
    """The address of a compiled image."""


class KernelArguments(Kind):
    """A launch's `kernelParams`, or its `extra`."""

    def __init__(self, as_extra: bool = False) -> None:
        self.as_extra = as_extra


class Resource(Kind):
    """A handle. If a case leaves one alive, the call `freed_by` frees it."""

    def __init__(
        self,
        noun: str,
        freed_by: str | None = None,
        named: Mapping[str, int] | None = None,
    ) -> None:
        self.noun = noun
        self.freed_by = freed_by
        self.named = named or {}
        """Handles that are constants, such as the per-thread stream."""
        self.about = f"The {noun}."


class Memory(Resource):
    """A buffer. Any kind is accepted as input, leaving the runtime to refuse the wrong one."""

    def __init__(self, noun: str, freed_by: str | None = None) -> None:
        super().__init__(noun, freed_by)
        self.about = "The buffer."


class AnyPointer(Resource):
    """For a function that is not declared: any buffer or handle, or an address."""


class Addresses(Memory):
    """A buffer whose memory the call does not touch, so it may have addresses only."""


class Frees(Kind):
    """A resource that the call destroys, along with its children."""

    def __init__(self, of: Resource) -> None:
        self.of = of
        self.about = of.about


class Struct(Kind):
    """A struct, with fields in C's order. Those left out take their default, or zero."""

    def __init__(self, c_name: str, /, *, cuda: Cuda = NAMESAKE, **fields: Kind) -> None:
        self.c_name = c_name
        self.cuda = cuda
        self.fields = fields


class Union(Struct):
    """A union. A plan gives one of its fields."""


class Array(Kind):
    """An inline array of fixed length."""

    def __init__(self, of: Kind, length: int) -> None:
        self.of = of
        self.length = length


class List(Kind):
    """A pointer to items. `length` names the argument or field that counts them."""

    def __init__(self, of: Kind, length: str) -> None:
        self.of = of
        self.length = length


class Ref(Kind):
    """A pointer to one value, or null."""

    def __init__(self, of: Kind) -> None:
        self.of = of
        self.about = of.about


class Choice(Kind):
    """A union or a `void*`, whose kind depends on the enum in the argument or field `by`."""

    def __init__(self, by: str, cases: Mapping[str, Kind], otherwise: Kind) -> None:
        self.by = by
        self.cases = cases
        self.otherwise = otherwise

    def chosen(self, values: Mapping[str, Any]) -> Kind:
        return self.cases.get(values[self.by], self.otherwise)


class Out(Kind):
    """An output that the call writes through a pointer. The runtime owns any handle in it.

    parent: What a handle cannot outlive, as an argument's name or a formula.
    size: A buffer's size, as another argument's or output's name, or a formula.
    device: A formula for a handle's GPU. By default, or if it gives None, the current one.
    """

    def __init__(
        self,
        of: Kind,
        parent: str | Formula | None = None,
        size: str | Formula | None = None,
        device: Formula | None = None,
    ) -> None:
        self.of = of
        self.parent = parent
        self.size = size
        self.device = device


class Creates(Out):
    """An output that the case then owns. It may be a field of a struct that is an output."""


class InOut(Out):
    """The call reads this through a pointer, and then writes it."""


class Fills(Out):
    """The call writes into an array of ours: `Fills(List(Node, "count"))`.

    The count is the array's room before the call. If it is `InOut`, it is the result's length.
    Items that are a `Ref` each point at room for their value.
    """


def kinds_in(kinds: Iterable[Kind]) -> Iterator[Kind]:
    """Yield these kinds, and every kind nested in them."""
    for kind in kinds:
        yield kind
        match kind:
            case Struct():
                yield from kinds_in(kind.fields.values())
            case Choice():
                yield from kinds_in([*kind.cases.values(), kind.otherwise])
            case Array() | List() | Ref() | Out() | Frees():
                yield from kinds_in([kind.of])


def length_of(name: str) -> Formula:
    """A formula for the length of the list `name`, for use with `fixed`."""
    return lambda values: len(values[name] or ())


def size_of(name: str) -> Derived:
    return Derived(f"all of `{name}`", lambda values: values[name].size)


def padding(length: int) -> Kind:
    """Reserved bytes in a struct."""
    return Array(Integer(ctypes.c_uint8), length).fixed(())


Int = Integer(ctypes.c_int)
Unsigned = Integer(ctypes.c_uint)
Unsigned16 = Integer(ctypes.c_uint16)
Unsigned64 = Integer(ctypes.c_uint64)
Byte = Integer(ctypes.c_uint8)("A byte, from 0 to 255.")
ByteAsInt = Integer(ctypes.c_int, holds=ctypes.c_uint8)(Byte.about)
Count = Integer(ctypes.c_size_t)
Address = Integer(ctypes.c_void_p)
"""A pointer that a plan sees as a number."""
Size = Bytes(ctypes.c_size_t)("Bytes, or a size such as 4MiB.")
Size32 = Bytes(ctypes.c_uint)("Bytes, or a size such as 4KiB.")
Boolean = Truth(ctypes.c_int)
Float = Real(ctypes.c_float)
Text = String()
Device = Ordinal(ctypes.c_int)("A GPU's number.")
CurrentDevice = Device("By default, the current one.", default=None)

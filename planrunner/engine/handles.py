"""What a case allocates, and the kinds of argument that name it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

from planrunner.core import memory
from planrunner.core.errors import PlanMistake
from planrunner.core.values import describe
from planrunner.engine.arguments import parse_size, whole_number
from planrunner.engine.kinds import Form, Kind
from planrunner.hip import resources

if TYPE_CHECKING:
    from planrunner.engine.reservations import Reservation


class Handle:
    """A runtime object, such as a stream or a graph, or the memory behind buffers."""

    exposed: tuple[str, ...] = ()
    element_size = 1
    """For an array, the size of an element in bytes."""

    def __init__(
        self, kind: str, value: int, device: int | None = None, parent: Handle | None = None
    ) -> None:
        self.kind = kind
        self.value = value
        self.device = device
        self.parent = parent
        """The handle that this one cannot outlive, such as a function's module."""
        self.released = False
        self.is_the_runtimes = False
        """The runtime owns it, so a change that the case makes to it would affect the next case."""

    @property
    def live(self) -> bool:
        return not self.released and (self.parent is None or self.parent.live)

    def covers(self, value: int) -> bool:
        return value == self.value

    def __repr__(self) -> str:
        return f"<{self.kind} {self.value:#x}>"


class Allocation(Handle):
    """Memory that is `pageable`, `pinned`, `device` or `managed`, or a `registration` of part."""

    reservation: Reservation | None = None
    """The address reservation, for virtual memory only."""
    is_a_graphs = False
    awaits_launch = False
    """It has only an address, until a graph that allocates it is launched."""

    def __init__(self, kind: str, address: int, size: int, device: int | None = None) -> None:
        super().__init__(kind, address, device)
        self.size = size
        self.registrations: list[Allocation] = []
        self.users: set[object] = set()
        """The threads that are in a step which was given this memory."""

    @property
    def has_memory(self) -> bool:
        return self.live and not self.awaits_launch

    def covers(self, value: int) -> bool:
        return self.value <= value < self.value + self.size


class Buffer(Handle):
    """A range of an allocation. Its `value` may be the device's address for host memory."""

    exposed = ("size", "address")
    exposed_methods = ("slice",)

    def __init__(self, allocation: Allocation, offset: int = 0, size: int | None = None) -> None:
        super().__init__(allocation.kind, allocation.value + offset, allocation.device, allocation)
        self.allocation = allocation
        self.offset = offset
        self.size = allocation.size if size is None else size

    @property
    def address(self) -> int:
        return self.value

    @property
    def is_made_up(self) -> bool:
        return self.kind in ("null", "raw")

    @property
    def host_address(self) -> int:
        return self.allocation.value + self.offset

    @property
    def registration(self) -> Allocation | None:
        return next((r for r in self.allocation.registrations if r.covers(self.host_address)), None)

    def slice(self, offset: int, size: int) -> Buffer:
        offset, size = parse_size(offset), parse_size(size)
        if offset + size > self.size:
            raise PlanMistake(
                f"a slice of {size:,} bytes at {offset:,} overruns a buffer of {self.size:,}"
            )
        return self.seen_at(self.value + offset, offset, size)

    def seen_at(self, address: int, offset: int, size: int) -> Buffer:
        view = Buffer(self.allocation, self.offset + offset, size)
        view.value, view.parent = address, self.parent
        return view

    def view(self) -> memoryview:
        """The bytes of a host buffer, not copied. Do not keep them beyond the step."""
        if self.kind == "device":
            raise PlanMistake("a device buffer has no view; copy it to a host buffer first")
        return memory.view(self.host_address, self.size)

    def __repr__(self) -> str:
        return f"<{self.kind} buffer of {self.size:,} bytes>"


def _made_up(value: object, noun: str) -> Allocation:
    """Parse null, which counts as live, or a raw `{handle: N}`, which counts as freed."""
    if value is None:
        return Allocation("null", 0, 0)
    if isinstance(value, dict) and list(value) == ["handle"]:
        raw = Allocation("raw", whole_number(0, (1 << 64) - 1)(value["handle"]), 0)
        raw.released = True
        return raw
    raise PlanMistake(f"expected {noun}, not {describe(value)}")


def any_buffer(value: object) -> Buffer:
    return value if isinstance(value, Buffer) else Buffer(_made_up(value, "a buffer"))


def real_buffer(value: object) -> Buffer:
    if not isinstance(value, Buffer):
        raise PlanMistake(f"expected a buffer, not {describe(value)}")
    if not value.size:
        raise PlanMistake("the buffer is empty, so this step would do and check nothing")
    return value


def _host_buffer(value: object) -> Buffer:
    buffer = real_buffer(value)
    if buffer.kind == "device":
        raise PlanMistake("expected host memory, not a device buffer")
    return buffer


def _handle_of(kind: str, named: Mapping[str, int]) -> Callable[[object], Handle]:
    def parse(value: object) -> Handle:
        if isinstance(value, Handle) and value.kind == kind:
            return value
        if isinstance(value, str) and value in named:
            return Handle(kind, named[value])
        return _made_up(value, f"{'an' if kind[0] in 'aeio' else 'a'} {kind}")

    return parse


NULL = _made_up(None, "")
FROM_A_STEP: dict[str, Any] = {"type": "string", "pattern": r"^\$"}
_OR_MADE_UP = {
    "anyOf": [
        {"type": "null"},
        {"type": "object", "required": ["handle"], "maxProperties": 1},
    ]
}


def handle_kind(kind: str, named: Mapping[str, int] | None = None) -> Kind:
    """The argument kind for a handle. `named` are handles that a plan may write as a word."""
    words = [{"enum": list(named)}] if named else []
    schema = {"anyOf": [*_OR_MADE_UP["anyOf"], *words]}
    return Kind(f"The {kind}.", schema, _handle_of(kind, named or {}), Form.HANDLE)


ANY_BUFFER = Kind("The buffer.", _OR_MADE_UP, any_buffer, Form.HANDLE)
RealBuffer = Annotated[Buffer, Kind("The buffer.", FROM_A_STEP, real_buffer, Form.HANDLE)]
HostBuffer = Annotated[Buffer, Kind("A host buffer.", FROM_A_STEP, _host_buffer, Form.HANDLE)]
Stream = Annotated[Handle, handle_kind("stream", resources.Stream.named)]

"""What steps ask of a GPU runtime."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, Literal

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.machine import Device, Library
from planrunner.gpu.trace import traced
from planrunner.hip.statuses import status_name
from planrunner.hip.table import CALLS, Call

Bound = Callable[[Mapping[str, Any]], Any]
"""A call on one backend. It takes and gives what `Gpu.invoke` does."""
_EXCHANGE_MODE = "hipThreadExchangeStreamCaptureMode"


class NoRuntime(Exception):
    """A backend cannot start. The message gives the reason and the remedy."""


class CompileFailed(Exception):
    """A kernel did not compile. The message is the compiler's log."""


@dataclass(frozen=True, slots=True)
class Runtime:
    vendor: Literal["amd", "nvidia"]
    runtime_version: tuple[int, ...]
    driver_version: tuple[int, ...]
    gpus: tuple[Device, ...]
    """Each one's node is the runtime's answer or the host's, and None where neither knows."""
    rocm_version: tuple[int, ...] | None = None
    libraries: tuple[Library, ...] = ()
    """Only discovery fills this in, since hashing them takes a while."""


class Gpu(ABC):
    """A GPU runtime. The current device is per thread, and is 0 until that thread sets it."""

    may_be_capturing = False

    def __init_subclass__(cls) -> None:
        import_module("planrunner.hip.calls")  # It fills the table, which only a backend needs.

    @abstractmethod
    def describe(self) -> Runtime: ...

    @abstractmethod
    def initialise_device(self, device: int) -> None:
        """Make the runtime create the device's context and helper threads, from this thread."""

    @abstractmethod
    def compile(self, source: str, name: str, arch: str, options: Sequence[str] = ()) -> bytes:
        """Turn HIP source into a code object, or raise `CompileFailed`."""

    def compile_safely(self, source: str, name: str, arch: str) -> bytes:
        """Like `compile`, for an optional kernel: a broken compiler must not end the process."""
        return self.compile(source, name, arch)

    @abstractmethod
    def bind(self, call: Call) -> Bound:
        """The function that makes a call. Raises `Unsupported` if this runtime lacks it."""

    def entry_point(self, call: Call) -> int:
        """The address of the vendor's C function, for a native loop. Raises `Unsupported`."""
        raise Unsupported(f"this backend has no C function for {call.name}")

    def failure(self, call: str, status: int) -> CallFailed:
        """The exception for a status that such a C function returned."""
        return CallFailed(call, status_name(status))

    @cached_property
    def _bound(self) -> dict[Call, Bound]:
        return {}

    def invoke(self, call: Call, values: Mapping[str, Any]) -> Any:
        """Every call of the runtime is made here, and traced.

        The values are plain, as `marshalling` describes. Those with a constant default may be left
        out, and an output that is given as None is a null pointer. The result is the one output,
        or a tuple of them. A status other than success raises `CallFailed`, with HIP's names.
        """
        bound = self._bound.get(call) or self._bound.setdefault(call, self.bind(call))
        return traced(call.name, bound, values)

    def call(self, function: str, /, **values: Any) -> Any:
        """Like `invoke` but by C name, for the runner's own calls. It disturbs no capture."""
        if not self.may_be_capturing:
            return self.invoke(CALLS[function], values)
        with self.beside_captures():
            return self.invoke(CALLS[function], values)

    def expect_captures(self) -> None:
        """Set `may_be_capturing`. Raises `Unsupported` if the runtime has no stream capture."""
        if not self.may_be_capturing:
            for needed in ("hipStreamBeginCapture", "hipStreamGetCaptureInfo_v2", _EXCHANGE_MODE):
                self.bind(CALLS[needed])
        self.may_be_capturing = True

    @contextmanager
    def beside_captures(self) -> Iterator[None]:
        """Let this thread allocate and synchronise, which would otherwise invalidate a capture."""
        exchange = CALLS[_EXCHANGE_MODE]
        mode = self.invoke(exchange, {"mode": "relaxed"}) if self.may_be_capturing else None
        try:
            yield
        finally:
            if mode is not None:
                self.invoke(exchange, {"mode": mode})

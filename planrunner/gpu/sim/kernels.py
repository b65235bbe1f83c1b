"""The built-in kernels, run on the CPU. Every access is checked before any byte is touched."""

from __future__ import annotations

import ctypes
import struct
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from planrunner.core.memory import view
from planrunner.gpu import data_kernels
from planrunner.gpu.kernels import COPY_BYTES, HOLD, MEASURING, SIGNATURES
from planrunner.gpu.sim import timing
from planrunner.gpu.sim.regions import AddressSpace, Span
from planrunner.gpu.sim.sim_device import SimDevice
from planrunner.gpu.sim.status import ILLEGAL_ADDRESS, INVALID_VALUE, HipError
from planrunner.host.protocol import Host

if TYPE_CHECKING:
    from numpy.typing import NDArray

RUNNERS_OWN = {
    HOLD: {"released": "pointer", "milliseconds": "uint64"},
    COPY_BYTES: {"src": "pointer", "dst": "pointer", "n": "uint64"},
    **MEASURING,
    **data_kernels.SIGNATURES,
}
"""The kernels that steps use for their own ends, which no plan tests."""
PARAMETERS = SIGNATURES | RUNNERS_OWN
_OUTPUTS = {"copy": "dst", "add": "out", "fill": "dst"}

_FORMATS = {"pointer": "=Q", "uint64": "=Q", "float32": "=f", "float64": "=d"}
_WORD = 4


class Launch:
    """A kernel with its arguments. Pointers are resolved when it is launched."""

    def __init__(
        self,
        name: str,
        arguments: Sequence[bytes],
        sim_device: SimDevice,
        addresses: AddressSpace,
        host: Host,
    ) -> None:
        self.name = name
        self.values = _unpack(name, arguments)
        self._sim_device = sim_device
        self._host = host
        self._peers = frozenset(sim_device.peers)
        self._regions = {
            parameter: addresses.find(self.values[parameter])
            for parameter, kind in PARAMETERS[name].items()
            if kind == "pointer"
        }

    def __call__(self, began: float) -> int | None:
        if self.name == HOLD:
            return self._hold(began)
        if self.name == COPY_BYTES:
            return self._copy_bytes(self.values["n"])
        if self.values["n"]:
            self._compute()
        return timing.nanoseconds(self.values["n"] * _WORD, timing.DEVICE_RATE)

    def output(self) -> NDArray[Any]:
        span = self.span(_OUTPUTS[self.name], self.values["n"] * _WORD)
        return _floats(span.for_writing(self._host), span.size)

    def _input(self, parameter: str) -> NDArray[Any]:
        span = self.span(parameter, self.values["n"] * _WORD)
        return _floats(span.for_reading(), span.size)

    def _compute(self) -> None:
        from planrunner.core.numeric import np

        if self.name == "add":
            # A GPU overflows to infinity without a word.
            with np.errstate(all="ignore"):
                np.add(self._input("a"), self._input("b"), out=self.output())
        else:
            self.output()[:] = self._input("src") if self.name == "copy" else self.values["value"]

    def _copy_bytes(self, size: int) -> int:
        if size:
            target, source = self.span("dst", size), self.span("src", size)
            ctypes.memmove(target.for_writing(self._host), source.for_reading(), size)
        return timing.nanoseconds(size, timing.DEVICE_RATE)

    def _hold(self, began: float) -> int | None:
        flag = ctypes.c_uint32.from_address(self.span("released", _WORD).for_reading())
        spun, limit = max(0.0, time.monotonic() - began), self.values["milliseconds"] / 1000
        return round(min(spun, limit) * 1e9) if flag.value or spun >= limit else None

    def span(self, parameter: str, size: int) -> Span:
        region, address = self._regions[parameter], self.values[parameter]
        if not region:
            raise self._illegal(parameter, "is not device, pinned or registered memory")
        room = region.end - address
        if size > room:
            raise self._illegal(parameter, f"has {room:,} bytes, and the kernel uses {size:,}")
        if region.on_device and region.sim_device is not self._sim_device:
            owner = f"GPU {region.sim_device.index}"
            if region.kind == "pool":
                raise self._illegal(parameter, f"is from a pool of {owner}, which no peer can use")
            if region.sim_device not in self._peers:
                raise self._illegal(parameter, f"is on {owner}, and peer access is not enabled")
        return Span(region, address, size)

    def _illegal(self, parameter: str, problem: str) -> HipError:
        where = f"kernel {self.name} on GPU {self._sim_device.index}"
        return HipError(ILLEGAL_ADDRESS, f"{where}: {parameter} {problem}")


def _unpack(name: str, arguments: Sequence[bytes]) -> dict[str, Any]:
    """Unpack arguments, refusing wrong sizes, which hardware would sometimes let pass."""
    parameters = PARAMETERS[name]
    formats = [_FORMATS[kind] for kind in parameters.values()]
    sizes = [len(argument) for argument in arguments]
    if sizes != [struct.calcsize(form) for form in formats]:
        signature = ", ".join(f"{kind} {parameter}" for parameter, kind in parameters.items())
        raise HipError(INVALID_VALUE, f"{name}({signature}) got arguments of {sizes} bytes")
    return dict(
        zip(parameters, (v for (v,) in map(struct.unpack, formats, arguments)), strict=True)
    )


def _floats(address: int, size: int) -> NDArray[Any]:
    from planrunner.core.numeric import np

    return np.frombuffer(view(address, size), np.float32)

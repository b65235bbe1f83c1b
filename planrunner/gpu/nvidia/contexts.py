"""Calls NVIDIA's driver with HIP's idea of a current device."""

import threading
from typing import Any

from cuda.bindings import driver as cu

from planrunner.core.errors import PlanMistake, Unsupported
from planrunner.gpu.nvidia import terms

_SPARE_STREAMS = 256


def call_driver(call: str, function: Any, *arguments: object) -> Any:
    """Make a driver call on behalf of HIP's `call`. Gives the status and then the outputs."""
    try:
        result = function(*arguments)
    except RuntimeError as error:
        if "not found" not in str(error):
            raise
        raise Unsupported(f"this NVIDIA driver has no {function.__name__}; update it") from None
    except OverflowError:
        raise PlanMistake(f"an argument of {call} is out of range") from None
    if result[0]:
        raise terms.failure(call, result[0])
    return result


class _Thread(threading.local):
    has_context = False


class Contexts:
    """A device is its primary context. A thread enters device 0's when it first needs one."""

    def __init__(self) -> None:
        call_driver("hipInit", cu.cuInit, 0)
        self._thread = _Thread()
        self._by_device: dict[int, Any] = {}

    def call(self, call: str, function: Any, *arguments: object) -> Any:
        """As `call_driver`, for a function that works on the current device."""
        if not self._thread.has_context:
            self.enter(0)
        return call_driver(call, function, *arguments)

    def enter(self, device: int) -> None:
        call_driver("hipSetDevice", cu.cuCtxSetCurrent, self.of(device, "hipSetDevice"))
        self._thread.has_context = True

    def of(self, device: int, call: str) -> Any:
        # Threads that race here get the same context, which is never released.
        if device not in self._by_device:
            self._by_device[device] = call_driver(call, cu.cuDevicePrimaryCtxRetain, device)[1]
        return self._by_device[device]

    def prepare(self, device: int) -> None:
        """Make a device's context, with room for many streams.

        The driver makes room for about 40 at a time, and waits for the GPU to do so: behind a
        held stream, that would last until the hold's deadline. The room outlives the streams.
        """
        call = "hipSetDevice"
        call_driver(call, cu.cuCtxPushCurrent, self.of(device, call))
        try:
            streams = [call_driver(call, cu.cuStreamCreate, 0)[1] for _ in range(_SPARE_STREAMS)]
            for stream in streams:
                call_driver(call, cu.cuStreamDestroy, stream)
        finally:
            cu.cuCtxPopCurrent()

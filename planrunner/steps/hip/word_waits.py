"""Streams that wait for a value in memory. The runner treats them as held streams."""

from contextlib import suppress
from functools import partial

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.engine.context import Context
from planrunner.engine.holds import Hold
from planrunner.steps.hip.calling import Proceed, around
from planrunner.steps.hip.inputs import Arguments


class _Wait(Hold):
    """A stream's wait for a value.

    The runner cannot tell when the plan satisfies it, so it counts as a hold until the case ends.
    """

    def __init__(self, context: Context, bits: int, arguments: Arguments) -> None:
        self._buffer = arguments.buffer
        self._is_queued = False
        self._satisfy = partial(
            context.gpu.call,
            f"hipStreamWriteValue{bits}",
            stream=context.devices.private_stream(context.device_of(arguments.stream)),
            buffer=arguments.buffer.address,
            value=0 if arguments.until == "nor" else arguments.value,
        )

    def note_queued(self) -> None:
        self._is_queued = True

    def release(self) -> None:
        """Satisfy the wait, so that a case that ended early does not hang in its clean-up."""
        if self._is_queued and self._buffer.live:
            with suppress(CallFailed):  # A fault also shows when the case synchronises the GPU.
                self._satisfy()


def _wait(bits: int, proceed: Proceed, context: Context, arguments: Arguments) -> None:
    if context.machine.vendor == "nvidia" and arguments.mask != (1 << bits) - 1:
        raise Unsupported("NVIDIA GPUs cannot wait for a word under a mask")
    wait, devices = _Wait(context, bits, arguments), context.devices
    devices.begin_hold(wait, [gpu.arch for gpu in context.machine.gpus])
    try:
        proceed(context, arguments)
    except BaseException:
        devices.holds.end(wait)
        raise
    wait.note_queued()
    context.case.on_end(lambda: devices.holds.end(wait))


around("hipStreamWaitValue32")(partial(_wait, 32))
around("hipStreamWaitValue64")(partial(_wait, 64))

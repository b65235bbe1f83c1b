"""What a scenario is: a few calls on a rig, which return what a caller would see."""

import time
from contextlib import contextmanager

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.units import KiB
from tests.gpu.conformance.rig import Rig

SCENARIOS = {}
SPOILERS = set()
"""The scenarios after which a real runtime cannot be trusted, if it is still alive."""
TIMED = set()
"""The scenarios whose answers rest on the rig's patience."""

OK = "ok"
WAITS, RETURNS = "waits", "returns at once"
REGISTERED_SIZE = 64 * KiB


def scenario(function):
    assert function.__name__ not in SCENARIOS
    SCENARIOS[function.__name__] = function
    return function


def spoiler(function):
    SPOILERS.add(function.__name__)
    return scenario(function)


def timed(function):
    TIMED.add(function.__name__)
    return scenario(function)


def answer(call, *arguments, **options):
    """What a call gives, or its status if it fails."""
    try:
        result = call(*arguments, **options)
    except CallFailed as failure:
        return failure.status
    except Unsupported:
        return "unsupported"
    return OK if result is None else result


def status(call, *arguments, **options):
    """The same for a call that gives an address or a handle, which no two runtimes share."""
    result = answer(call, *arguments, **options)
    return result if isinstance(result, str) else OK if result else "null"


def destroyed(handle, destroy):
    destroy(handle)
    return handle


class ScenarioRig(Rig):
    def __init__(self, gpu, host, image, patience):
        """`patience` is the seconds after which a call counts as waiting."""
        super().__init__(gpu, host, image)
        self.patience = patience

    @contextmanager
    def on_gpu(self, device):
        self.gpu.set_device(device)
        try:
            yield
        finally:
            self.gpu.set_device(0)

    def registered(self, flags=0):
        address = self.pageable(REGISTERED_SIZE)
        self.gpu.host_register(address, REGISTERED_SIZE, flags)
        return self._keep(address, self.gpu.host_unregister)

    def while_held(self, stream, call, *arguments):
        """Whether a call waits for a busy stream. Only on a stalled machine can WAITS be wrong."""
        began = time.monotonic()
        release = self.hold(stream, round(self.patience * 1000))
        call(*arguments)
        waited = time.monotonic() - began > 0.9 * self.patience
        release()
        self.gpu.device_synchronize()
        return WAITS if waited else RETURNS

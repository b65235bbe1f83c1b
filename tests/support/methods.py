"""Gives a real runtime the simulator's methods, so that one test can drive either."""

from planrunner.gpu.sim.device_memory import PointerAttributes
from planrunner.hip.calls import CALLS
from planrunner.hip.table import snake_case

_BY_METHOD = {snake_case(name): call for name, call in CALLS.items()}


class Methods:
    def __init__(self, gpu):
        self._gpu = gpu

    def __getattr__(self, name):
        if name not in _BY_METHOD:
            return getattr(self._gpu, name)
        call = _BY_METHOD[name]
        names = [n for n, kind in call.inputs.items() if not kind.is_fixed and n != "kind"]
        return lambda *values: self._gpu.invoke(call, dict(zip(names, values, strict=True)))

    def stream_create(self, flags):
        return self._gpu.call("hipStreamCreateWithFlags", flags=flags)

    def event_create(self, flags):
        return self._gpu.call("hipEventCreateWithFlags", flags=flags)

    def mem_pool_create(self, device, max_size):
        properties = {"location": {"id": device}, "max_size": max_size}
        return self._gpu.call("hipMemPoolCreate", properties=properties)

    def pointer_get_attributes(self, address):
        found = self._gpu.call("hipPointerGetAttributes", buffer=address)
        return PointerAttributes(found.type, None if found.type == "unregistered" else found.device)

    def module_launch_kernel(self, function, grid, block, arguments, stream, shared_bytes, pass_as):
        names = [f"{shape}_{axis}" for shape in ("grid", "block") for axis in "xyz"]
        values = dict(zip(names, (*grid, *block), strict=True)) | {pass_as: arguments}
        values |= {"function": function, "stream": stream, "shared_bytes": shared_bytes}
        self._gpu.call("hipModuleLaunchKernel", **values)

"""Errors: a thread's last one, and their names.

A thread's last error is that of the plan's own calls. `buffer.fill`, `buffer.expect`, `buffer.read`
and `pool.stats` leave it alone. Steps that queue work or allocate, such as `kernel.run`, count as
calls.
"""

import ctypes

from planrunner.hip.kinds import Cuda, Out, Status, Text
from planrunner.hip.table import Call

_Status = Status(ctypes.c_int)("A status's name, such as hipErrorInvalidValue, or any number.")

Call("hipGetLastError", "Give this thread's last error as the status, and clear it.")
Call("hipPeekAtLastError", "Give this thread's last error as the status, and keep it.")
Call(
    "hipExtGetLastError",
    "Give the status of this thread's last call again, even if that was success.",
    cuda=None,
)
Call("hipGetErrorName", "A status's name, in the vendor's spelling.", status=_Status, returns=Text)
Call("hipGetErrorString", "What a status means.", status=_Status, returns=Text)
Call(
    "hipDrvGetErrorName",
    "A status's name. Unlike `hip.get_error_name`, it refuses an unknown number.",
    status=_Status,
    name=Out(Text),
    cuda=Cuda("cuGetErrorName"),
)
Call(
    "hipDrvGetErrorString",
    "What a status means. Unlike `hip.get_error_string`, it refuses an unknown number.",
    status=_Status,
    text=Out(Text),
    cuda=Cuda("cuGetErrorString"),
)

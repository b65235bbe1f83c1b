"""What tracing tools ask about calls, kernels and streams."""

from planrunner.hip.kinds import Int, Text, Unsigned
from planrunner.hip.resources import Function, NullStream
from planrunner.hip.table import Call

Call("hipGetStreamDeviceId", "The GPU of a stream.", stream=NullStream, returns=Int, cuda=None)
Call("hipKernelNameRef", "The name of a kernel.", function=Function, returns=Text, cuda=None)
Call("hipApiName", "The call that has this tracing id.", id=Unsigned, returns=Text, cuda=None)

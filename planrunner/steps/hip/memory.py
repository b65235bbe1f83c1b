"""Extra handling for calls on memory."""

from planrunner.engine.context import Context
from planrunner.engine.handles import Allocation, Buffer
from planrunner.steps.hip.calling import Proceed, around
from planrunner.steps.hip.inputs import Arguments


@around("hipHostRegister")
def _own_the_registration(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    proceed(context, arguments)
    buffer, gpu = arguments.buffer, context.gpu
    registration = Allocation("registration", buffer.address, arguments.size)
    buffer.allocation.registrations.append(registration)
    context.resources.own(registration, lambda at: gpu.call("hipHostUnregister", buffer=at))


@around("hipHostUnregister")
def _disown_the_registration(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    proceed(context, arguments)
    if registration := arguments.buffer.registration:
        context.resources.disown(registration)
        arguments.buffer.allocation.registrations.remove(registration)


@around("hipHostGetDevicePointer")
def _alias(proceed: Proceed, context: Context, arguments: Arguments) -> Buffer | None:
    found, buffer = proceed(context, arguments), arguments.buffer
    if found is None:
        return None
    alias: Buffer = buffer.seen_at(getattr(found, "address", found), 0, buffer.size)
    alias.parent = buffer.registration or buffer.allocation
    return alias

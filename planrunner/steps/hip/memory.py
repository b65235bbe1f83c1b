"""What calls on memory need beyond the table."""

from dataclasses import replace
from typing import Any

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


@around("hipPointerGetAttributes")
def _plain_attributes(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    """HIP marks managed memory in a field of its own, and gives other memory a device."""
    found = proceed(context, arguments)
    if found is None:
        return None
    if found.type == "unregistered":
        return replace(found, device=None)
    is_managed = found.is_managed or found.type == "managed"
    return replace(found, type="managed" if is_managed else found.type, is_managed=is_managed)

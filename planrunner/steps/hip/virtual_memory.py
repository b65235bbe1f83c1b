"""Tracks virtual memory mappings, to undo them and to catch mistakes before the GPU faults."""

from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.engine.context import Context
from planrunner.engine.handles import Buffer
from planrunner.engine.reservations import Mapping, Reservation
from planrunner.steps.hip.calling import Proceed, around
from planrunner.steps.hip.inputs import Arguments


def _only_as_a_negative_test(context: Context, mistake: str) -> None:
    """Refuse a mistake unless the step expects a status. ROCm accepts most of them, or crashes."""
    if not context.expects_status:
        raise PlanMistake(f"{mistake}; only a step with expect_status may try that")
    context.case.tainted = True


def _reservation_of(context: Context, buffer: Buffer) -> Reservation:
    if not (buffer.allocation.reservation or buffer.is_made_up):
        _only_as_a_negative_test(context, "buffer is not from hip.mem_address_reserve")
    return buffer.allocation.reservation or Reservation()


@around("hipMemAddressReserve")
def _reserve(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    if buffer := proceed(context, arguments):
        buffer.allocation.reservation = Reservation()
    return buffer


@around("hipMemAddressFree")
def _free_addresses(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    buffer, allocation = arguments.buffer, arguments.buffer.allocation
    if _reservation_of(context, buffer).overlapping(allocation.value, allocation.size):
        _only_as_a_negative_test(context, "memory is still mapped at these addresses")
    proceed(context, arguments)


@around("hipMemMap")
def _map(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    buffer, size, gpu = arguments.buffer, arguments.size, context.gpu
    reservation = _reservation_of(context, buffer)
    if reservation.overlapping(buffer.address, size):
        _only_as_a_negative_test(context, "memory is already mapped at these addresses")
    proceed(context, arguments)
    mapping = Mapping(buffer.allocation, buffer.address, size)
    context.resources.own(mapping, lambda start: gpu.call("hipMemUnmap", buffer=start, size=size))
    reservation.mappings.append(mapping)


@around("hipMemUnmap")
def _unmap(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    buffer, size = arguments.buffer, arguments.size
    reservation = _reservation_of(context, buffer)
    mappings = reservation.covering(buffer.address, size)
    if sum(mapping.size for mapping in mappings) != size:
        _only_as_a_negative_test(context, "these are not the addresses of whole mappings")
    proceed(context, arguments)
    for mapping in mappings:
        context.resources.disown(mapping)
        reservation.mappings.remove(mapping)


@around("hipMemSetAccess")
def _set_access(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    reservation = _reservation_of(context, arguments.buffer)
    proceed(context, arguments)
    for mapping in reservation.overlapping(arguments.buffer.address, arguments.size):
        for each in arguments.access or ():
            change = mapping.gpus.discard if each.flags in ("none", 0) else mapping.gpus.add
            change(each.location.id)


@around("hipMemRetainAllocationHandle")
def _retain(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    """ROCm 6.3 does not count this handle, and releasing both would corrupt its heap.

    So on AMD the clean-up leaves this one to the worker's exit.
    """
    if (handle := proceed(context, arguments)) and context.machine.vendor == "amd":
        context.resources.own(handle, None)
        context.case.tainted = True
    return handle

"""Extra handling for calls on managed memory."""

from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.engine.context import Context
from planrunner.engine.handles import Allocation
from planrunner.hip.calls.managed import MOST_DEVICES, NO_DEVICE, RangeValue
from planrunner.hip.resources import ManagedMemory
from planrunner.steps.hip.answers import by_attribute
from planrunner.steps.hip.calling import Proceed, around
from planrunner.steps.hip.inputs import Arguments


@around("hipMallocManaged")
def _refuse_what_can_hang(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    if context.machine.vendor == "nvidia":
        free, total = context.gpu.call("hipMemGetInfo")
        # Pages that no GPU has touched yet still count as free.
        held = (each for each in context.resources.held() if isinstance(each, Allocation))
        promised = sum(each.size for each in held if each.kind == ManagedMemory.noun)
        if arguments.size > (room := max(0, min(free, total - promised))):
            raise PlanMistake(
                f"{arguments.size:,} bytes of managed memory is more than the {room:,} that GPU "
                f"{context.device} has free, which can hang an NVIDIA GPU; ask for less"
            )
    return proceed(context, arguments)


@around("hipMemRangeGetAttribute")
def _one_attribute(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    room = arguments.value_size // 4
    if room > MOST_DEVICES:
        raise PlanMistake(
            f"value_size is {arguments.value_size:,}; the limit is {4 * MOST_DEVICES}"
        )
    found = proceed(context, arguments)
    return _devices(found[:room]) if isinstance(found, list) else found


@around("hipMemRangeGetAttributes")
def _several_attributes(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    found = by_attribute(RangeValue, arguments.attributes, proceed(context, arguments))
    return {name: _devices(v) if isinstance(v, list) else v for name, v in found.items()}


def _devices(slots: list[int]) -> list[int]:
    """Drop the slots that the runtime has marked as having no device."""
    return [device for device in slots if device != NO_DEVICE]

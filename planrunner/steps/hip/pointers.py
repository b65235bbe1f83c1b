"""Extra handling for pointer queries."""

from dataclasses import replace
from typing import Any

from planrunner.engine.context import Context
from planrunner.hip.calls.pointers import PointerValue
from planrunner.steps.hip.answers import by_attribute
from planrunner.steps.hip.calling import Proceed, around
from planrunner.steps.hip.inputs import Arguments


@around("hipPointerGetAttributes")
def _plain_attributes(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    """Normalise pointer attributes across vendors.

    HIP marks managed memory in a separate field, and reports a device for unregistered memory.
    """
    found = proceed(context, arguments)
    if found is None:
        return None
    if found.type == "unregistered":
        return replace(found, device=None, is_managed=False)
    is_managed = found.is_managed or found.type == "managed"
    return replace(found, type="managed" if is_managed else found.type, is_managed=is_managed)


@around("hipDrvPointerGetAttributes")
def _named_values(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    return by_attribute(PointerValue, arguments.attributes, proceed(context, arguments))

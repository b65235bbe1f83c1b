"""Notes the synchronous copies that `buffer.*` steps must wait for."""

import re
from typing import Any

from planrunner.engine.context import Context
from planrunner.engine.handles import Buffer
from planrunner.hip.table import Call
from planrunner.steps.hip.calling import Proceed, around
from planrunner.steps.hip.inputs import Arguments


def is_a_synchronous_copy(call: Call) -> bool:
    """Whether a call is a synchronous copy.

    Peer copies are documented as asynchronous, so the plan must wait for them itself.
    """
    return bool(re.match("hip(Drv)?Memcpy(?!.*(Async|Peer|WithStream))", call.name))


@around(is_a_synchronous_copy)
def _note_a_late_copy(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    result = proceed(context, arguments)
    kinds = {each.kind for each in arguments.handles if isinstance(each, Buffer)}
    is_staged = context.machine.vendor == "nvidia" or "pageable" not in kinds
    if is_staged and "pinned" not in kinds and context.machine.backend != "sim":
        context.aside(lambda: context.case.late_copies.note(context.gpu, context.device))
    return result

"""Adds steps to the trace of HIP calls, since a failure is often about a policy or a fill."""

from time import perf_counter
from typing import Any

from planrunner.engine.findings import Relayed
from planrunner.engine.handles import Buffer, Handle
from planrunner.engine.step import Step
from planrunner.gpu import trace


def run_traced(step: Step, context: object, /, **arguments: Any) -> Any:
    ring, thread = trace.current.log
    values = {
        name: value.value if isinstance(value, Handle) else value
        for name in step.traced_arguments or ()
        if (value := arguments[name]) is not None
    }
    place = ring.begin(thread, step.name, values, began := perf_counter())
    try:
        result = step.function(context, **arguments)
    except Exception as error:
        if ring.holds(place, began):
            ring.raised(place, "failed" if isinstance(error, Relayed) else trace.status_of(error))
        raise
    if ring.holds(place, began):  # The step's own calls may have overwritten its entry.
        ring.returned(place, (result.value, result.size) if isinstance(result, Buffer) else None)
    return result

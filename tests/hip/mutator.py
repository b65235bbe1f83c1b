"""A plugin that makes one function do nothing and return success, whenever a step calls it.

MUTANTS names a file that lists [function, case id, spares refusals]. The run then consists of
those, and each one's place in the list is its `repetition`. The runner's own calls stay real.
"""

import ctypes
import json
import os
import threading
from dataclasses import replace
from pathlib import Path

from planrunner.gpu.c_function import CFunction
from planrunner.gpu.protocol import Gpu
from planrunner.hip.calls import CALLS
from planrunner.steps.hip.calling import around

_DO_NOTHING = ctypes.CFUNCTYPE(ctypes.c_long)(lambda: 0)


def _schedule():
    from planrunner.executor.run import Execution

    def cases(execution):
        by_id = {case.id: case for case in execution._preflight.suite.cases(1)}
        mutants = json.loads(Path(os.environ["MUTANTS"]).read_text())
        for place, (function, case_id, spares_refusals) in enumerate(mutants, 1):
            case = by_id[case_id]
            env = {**case.settings.env, "MUTANT": f"{function} {spares_refusals:d} {place}"}
            yield replace(
                case, settings=case.settings.model_copy(update={"env": env}), repetition=place
            )

    assert hasattr(Execution, "_planned_cases")
    Execution._planned_cases = cases


def _mutate(call, spares_refusals):
    address = ctypes.cast(_DO_NOTHING, ctypes.c_void_p).value
    nothing, real = CFunction(call, call.parameters, address, "amd", None), Gpu.invoke
    thread = threading.local()

    @around(call.name)
    def in_a_step(proceed, context, arguments):
        thread.is_mutated = not (spares_refusals and context.expects_status)
        try:
            return proceed(context, arguments)
        finally:
            thread.is_mutated = False

    def invoke(gpu, invoked, values):
        if invoked is call and getattr(thread, "is_mutated", False):
            return nothing(values)
        return real(gpu, invoked, values)

    Gpu.invoke = invoke


if "MUTANT" in os.environ:
    _function, _spares_refusals, _ = os.environ["MUTANT"].split()
    _mutate(CALLS[_function], _spares_refusals == "1")
else:
    _schedule()

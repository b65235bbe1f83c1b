"""How a plugin's step calls the runtime."""

from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.core.text import unknown
from planrunner.engine.context import Context
from planrunner.engine.handles import Handle
from planrunner.engine.step import STEPS
from planrunner.hip.calls import CALLS
from planrunner.hip.table import snake_case


def call(context: Context, function: str, /, *in_c_order: Any, **by_name: Any) -> Any:
    """Call a HIP function by its C name, as a step of the plan would.

    Give the arguments by the names that its step has, or all of them in C's order, as `hip.call`
    takes them. The result is that step's. The case owns what the call creates, and frees it at its
    end. A status other than success raises `CallFailed`.
    """
    if in_c_order and by_name:
        raise PlanMistake(f"give the arguments of {function} by name or in C's order, not both")
    if in_c_order or (function not in CALLS and not by_name):
        step, by_name = STEPS["hip.call"], {"function": function, "args": in_c_order}
    elif function in CALLS:
        step = STEPS[f"hip.{snake_case(function)}"]
    else:
        raise PlanMistake(unknown("function", function, CALLS))
    for name in by_name.keys() - step.parameters.keys():
        raise PlanMistake(f"{function} has an {unknown('argument', name, step.parameters)}")
    if missing := [n for n, p in step.parameters.items() if p.required and n not in by_name]:
        raise PlanMistake(f"{function} needs {', '.join(missing)}")
    if function.startswith("hipStreamBeginCapture"):
        context.gpu.expect_captures()
    arguments = step.convert(_as_a_plan_has_it(by_name))
    for parameter in step.handle_parameters:
        context.admit(parameter.name, arguments[parameter.python_name])
    return step.function(context, **arguments)


def _as_a_plan_has_it(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_a_plan_has_it(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_a_plan_has_it, value))
    return None if isinstance(value, Handle) and value.kind == "null" else value

"""A plugin that prints each function which a case's steps call, once the runtime has answered."""

from planrunner.core.errors import CallFailed
from planrunner.hip.calls import CALLS
from planrunner.steps.hip.calling import around


def _observe(name):
    last_case = None

    def note(context):
        nonlocal last_case
        if context.case is not last_case:
            last_case = context.case
            print(f"called {name}")

    @around(name)
    def observed(proceed, context, arguments):
        try:
            result = proceed(context, arguments)
        except CallFailed as failure:
            if failure.status != "hipErrorNotSupported":
                note(context)
            raise
        note(context)
        return result


for _name in CALLS:
    _observe(_name)

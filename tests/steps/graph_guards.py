"""The plugin of graph_guards.yaml."""

import os

from planrunner import CheckFailed, step
from planrunner.core.errors import PlanMistake
from planrunner.steps.control import Steps


@step("test.mistake", check=True)
def mistake(context, says: str, steps: Steps) -> None:
    """Check that the steps are a mistake."""
    try:
        context.run(steps, context.scope)
    except PlanMistake as error:
        if says not in str(error):
            raise
    else:
        raise CheckFailed("the runner let this through")


@step("test.print_process")
def print_process(context) -> None:
    """Say which worker this is."""
    print(os.getpid())

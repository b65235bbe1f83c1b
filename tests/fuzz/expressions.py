"""Fuzzes expressions: any text gives a value that can be shown, or a `PlanMistake`.

pip install atheris; python -m tests.fuzz.expressions CORPUS_FOLDER -max_total_time=600
"""

import json
import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["planrunner.core"]):
    from planrunner.core.errors import PlanMistake
    from planrunner.core.values import to_json
    from planrunner.expressions import Expression, Scope
    from planrunner.expressions.explain import explain
    from planrunner.expressions.inference import check_members
    from planrunner.expressions.machine_view import MachineView
    from planrunner.host.topologies import named_topology
    from planrunner.plan.ids import label

MACHINE = MachineView(named_topology("nps4-memoryless"))
SCOPE = Scope(machine=MACHINE, n=3, x=0.5, s="a b", v=[1, 2, 3], d={"k": [0], 1: None})


def evaluate(data):
    with suppress(PlanMistake):
        expression = Expression.parse(data.decode(errors="replace"))
        with suppress(PlanMistake):
            check_members(expression, dict.fromkeys(expression.names) | {"machine": MachineView})
        value = expression.evaluate(SCOPE)
        label(value).encode()
        json.dumps(to_json(value), allow_nan=False)
        if value is False:
            explain(expression, SCOPE)


if __name__ == "__main__":
    atheris.Setup(sys.argv, evaluate)
    atheris.Fuzz()

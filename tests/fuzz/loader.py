"""Fuzzes the loader: any bytes give a plan or a located error.

pip install atheris; python -m tests.fuzz.loader CORPUS_FOLDER plans -max_total_time=600
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["planrunner.plan", "planrunner.core"]):
    from planrunner.core.errors import InvalidInput
    from planrunner.plan.cases.overruns import overruns_without_machine
    from planrunner.plan.cases.suite import check_without_machine
    from planrunner.plan.loader import load_plans
    from planrunner.steps.plugins import load_steps


def load(path, data):
    path.write_bytes(data)
    with suppress(InvalidInput):
        (plan,) = load_plans([path])
        check_without_machine(plan)
        overruns_without_machine(plan, None)


if __name__ == "__main__":
    load_steps([])
    with tempfile.TemporaryDirectory() as folder:
        atheris.Setup(sys.argv, lambda data: load(Path(folder, "plan.yaml"), data))
        atheris.Fuzz()

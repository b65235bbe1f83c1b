"""Runs steps in this process, on a simulated machine of four nodes and eight GPUs."""

import mmap
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from planrunner.core.records import CaseRecord, Status
from planrunner.engine.breadcrumbs import Breadcrumbs
from planrunner.engine.case import Routine, run_case
from planrunner.engine.devices import Devices
from planrunner.engine.program import flatten
from planrunner.engine.state import CaseState, WorkerServices
from planrunner.expressions import Scope
from planrunner.expressions.machine_view import MachineView
from planrunner.gpu.sim import SimGpu
from planrunner.host.sim import SimHost
from planrunner.host.topologies import named_topology
from planrunner.plan.loader import load_plans
from planrunner.steps.plugins import load_steps

FIRST_STEP_LINE = 4


@dataclass
class Ran:
    record: CaseRecord
    worker_is_fit: bool

    @property
    def failing_step(self):
        """Which line of the given steps, from 1."""
        return self.record.failure.line - FIRST_STEP_LINE + 1

    def passed(self):
        assert (self.record.status, self.record.message) == (Status.PASSED, "")
        return self

    def ended(self, status, message):
        assert self.record.status == status, self.record.message
        assert message in self.record.message
        return self

    def failed(self, message):
        return self.ended(Status.FAILED, message)

    def erred(self, message):
        return self.ended(Status.ERROR, message)


@pytest.fixture
def bench(tmp_path):
    machine = named_topology("mi250x-nps4")
    host = SimHost(machine)
    devices = Devices(lambda: SimGpu(host, machine.gpus), tmp_path / "images")
    return WorkerServices(host, machine, Breadcrumbs(mmap.mmap(-1, Breadcrumbs.SIZE)), devices)


@pytest.fixture
def run(bench, tmp_path):
    load_steps([])

    def run(steps, threads=1, rest_of_plan=""):
        steps = textwrap.indent(textwrap.dedent(steps).strip(), "    ")
        path = Path(tmp_path, "plan.yaml")
        path.write_text(f"tests:\n- name: t\n  steps:\n{steps}\n{textwrap.dedent(rest_of_plan)}")
        (plan,) = load_plans([path])
        (test,) = plan.tests
        shared = Scope(machine=MachineView(bench.machine))
        shared.update({param.name: param.value.evaluate(shared) for param in plan.params})
        device = 0 if test.traits.uses_gpu else None
        routine = Routine(test.steps, list(flatten(test.outline)), shared, threads, device)
        record = CaseRecord("plan/t", Status.PASSED)
        return Ran(record, run_case(CaseState(bench, shared, tmp_path, 30), routine, record))

    return run

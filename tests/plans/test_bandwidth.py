"""What `bandwidth.yaml` does only on real GPUs."""

from dataclasses import replace

import pytest

from planrunner.core.units import KiB, MiB
from planrunner.executor.discovery import MachineRequest, discover
from planrunner.plan.cases.selection import Selection
from planrunner.plan.cases.suite import Suite
from planrunner.plan.loader import load_plans
from planrunner.plan.overrides import read_overrides
from planrunner.steps.plugins import load_steps
from tests.support import cli


@pytest.mark.parametrize(
    ("backend", "sizes"), [("cuda", {64 * KiB, 256 * KiB, MiB, 4 * MiB}), ("hip", set())]
)
def test_on_cuda_only_a_small_copy_within_a_gpu_gets_a_fresh_process(backend, sizes):
    load_steps([])
    plans = load_plans([cli.PLANS / "bandwidth.yaml"], read_overrides([], []))
    machine = replace(discover(MachineRequest("sim")).machine, backend=backend)
    isolated = {
        (case.names["direction"], case.names["engine"], case.names["size"])
        for case in Suite(plans, machine, Selection()).cases()
        if case.settings and case.settings.isolation == "process"
    }
    assert isolated == {("within", "copy", size) for size in sizes}

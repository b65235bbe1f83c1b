"""What `bandwidth.yaml` does only on real GPUs."""

from dataclasses import replace

import pytest

from planrunner.core.units import KiB, MiB
from tests.plan.helpers import MACHINE, suite
from tests.support import cli


@pytest.mark.parametrize(
    ("backend", "sizes"), [("cuda", {64 * KiB, 256 * KiB, MiB, 4 * MiB}), ("hip", set())]
)
def test_on_cuda_only_a_small_copy_within_a_gpu_gets_a_fresh_process(backend, sizes):
    plan = (cli.PLANS / "bandwidth.yaml").read_text(encoding="utf-8")
    isolated = {
        (case.names["direction"], case.names["engine"], case.names["size"])
        for case in suite(plan, machine=replace(MACHINE, backend=backend)).cases()
        if case.settings and case.settings.isolation == "process"
    }
    assert isolated == {("within", "copy", size) for size in sizes}

"""Why a test does not apply on a machine."""

from planrunner.core.machine import Machine
from planrunner.core.text import count
from planrunner.host import confinement
from planrunner.plan.models import Requires

NO_GPU = "needs a GPU, and none is available"


def unmet(requires: Requires | None, uses_gpu: bool, machine: Machine) -> str | None:
    """The reason to skip the test, or None."""
    if requires and requires.os not in (None, machine.os):
        return f"needs {requires.os}, and this machine runs {machine.os}"
    needs_gpu = uses_gpu or (requires and (requires.gpus or requires.pools or requires.vendor))
    if needs_gpu and not machine.gpus:
        return NO_GPU
    if requires is None:
        return None
    for noun, wanted, found in (
        ("GPU", requires.gpus, len(machine.gpus)),
        ("memory node", requires.memory_nodes, len(machine.memory_nodes)),
    ):
        if found < wanted:
            reason = f"needs {count(wanted, noun)}, and this process may use {found}"
            cause = confinement.forbidden_nodes(machine) if noun == "memory node" else ""
            return f"{reason}; {cause}" if cause else reason
    if requires.vendor not in (None, machine.vendor):
        return f"needs a GPU from {requires.vendor}, and these are from {machine.vendor}"
    if requires.pools and not all(gpu.supports_pools for gpu in machine.gpus):
        return "needs memory pools, which a GPU here does not support"
    return None

"""A simulated HIP runtime, over any host.

Asynchronous work runs only when something waits for it, so a plan that forgets to synchronise
fails every time. There are no background threads: whoever waits does the work.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from planrunner.gpu.sim.runtime import SimGpu, default_gpus

__all__ = ["SimGpu", "default_gpus"]


def __getattr__(name: str) -> object:
    # The command line lists `faults` at start-up, and should not pay for the rest.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.runtime"), name)

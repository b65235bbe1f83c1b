"""Importing this registers the steps that work without a GPU.

The other steps and the table of calls are loaded on demand, because loading them takes a sixth of a
short run.
"""

from importlib import import_module

from planrunner.engine.step import STEPS

# In the order of the reference.
_FAMILIES = [
    import_module(f"{__package__}.{name}").__name__
    for name in ("control", "checks", "system", "numa", "buffers")
]


def is_basic(name: str) -> bool:
    return name in STEPS and STEPS[name].family in _FAMILIES


def load_the_rest() -> None:
    import_module(f"{__package__}.builtin")

"""Importing this registers the steps that work without a GPU.

The others, with the table of calls, are a sixth of a short run, so they wait until one is wanted.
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

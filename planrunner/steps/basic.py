"""Importing this registers the steps that work without a GPU.

The others, with the table of calls, are a sixth of a short run, so they wait until one is wanted.
"""

from importlib import import_module

# In the order of the reference.
for _name in ("control", "checks", "system", "numa", "buffers"):
    import_module(f"{__package__}.{_name}")


def load_the_rest() -> None:
    import_module(f"{__package__}.builtin")

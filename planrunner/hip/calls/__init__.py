"""The declarations, a module for each family. Importing this package fills the table."""

from importlib import import_module
from pkgutil import iter_modules

from planrunner.hip.table import CALLS

__all__ = ["CALLS"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

"""The checks, a module for each topic. Importing a module adds its checks to the catalogue."""

import importlib
import pkgutil

from tests.gpu.kernels.catalogue import CHECKS

__all__ = ["CHECKS"]

for _topic in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_topic.name}")

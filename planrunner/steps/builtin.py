"""Importing this registers every built-in step."""

from importlib import import_module
from pkgutil import iter_modules

from planrunner.steps import hip

# In the order of the reference.
_FAMILIES = ("basic", "health", "callbacks", "kernels", "measure", "gpu_rates", "hip.named")

for _name in (*_FAMILIES, *(f"hip.{module.name}" for module in iter_modules(hip.__path__))):
    import_module(f"{__package__}.{_name}")

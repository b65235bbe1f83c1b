"""Runs declarative YAML test plans against GPUs and NUMA hosts.

The names here are for writing steps of your own, and are all of the public Python API.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from planrunner.core.version import VERSION as __version__  # noqa: N811

if TYPE_CHECKING:
    from planrunner.api import CheckFailed, Context, HostBuffer, Size, Unsupported, step

__all__ = ["CheckFailed", "Context", "HostBuffer", "Size", "Unsupported", "__version__", "step"]


def __getattr__(name: str) -> object:
    # On first use, so that commands which load no plan need not import Pydantic.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("planrunner.api"), name)

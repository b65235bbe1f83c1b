"""Runs declarative YAML test plans against GPUs and NUMA hosts.

The names here are for writing steps of your own, and are all of the public Python API.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from planrunner.core.version import VERSION as __version__  # noqa: N811

if TYPE_CHECKING:
    from planrunner.api import (
        Buffer,
        CallFailed,
        CheckFailed,
        Context,
        HostBuffer,
        Size,
        Stream,
        Unsupported,
        call,
        step,
    )

__all__ = [
    "Buffer",
    "CallFailed",
    "CheckFailed",
    "Context",
    "HostBuffer",
    "Size",
    "Stream",
    "Unsupported",
    "__version__",
    "call",
    "step",
]


def __getattr__(name: str) -> object:
    # On first use, so that commands which load no plan need not import Pydantic.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("planrunner.api"), name)

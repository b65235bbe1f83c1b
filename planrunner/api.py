"""What `planrunner` exports."""

from planrunner.core.errors import CallFailed, CheckFailed, Unsupported
from planrunner.engine.arguments import Size
from planrunner.engine.context import Context
from planrunner.engine.handles import HostBuffer, Stream
from planrunner.engine.handles import RealBuffer as Buffer
from planrunner.steps.plugin_calls import call
from planrunner.steps.registry import step

__all__ = [
    "Buffer",
    "CallFailed",
    "CheckFailed",
    "Context",
    "HostBuffer",
    "Size",
    "Stream",
    "Unsupported",
    "call",
    "step",
]

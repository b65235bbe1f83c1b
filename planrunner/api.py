"""What `planrunner` exports."""

from planrunner.core.errors import CheckFailed, Unsupported
from planrunner.steps.arguments import Size
from planrunner.steps.context import Context
from planrunner.steps.handles import HostBuffer
from planrunner.steps.registry import step

__all__ = ["CheckFailed", "Context", "HostBuffer", "Size", "Unsupported", "step"]

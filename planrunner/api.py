"""What `planrunner` exports."""

from planrunner.core.errors import CheckFailed, Unsupported
from planrunner.engine.arguments import Size
from planrunner.engine.context import Context
from planrunner.engine.handles import HostBuffer
from planrunner.steps.registry import step

__all__ = ["CheckFailed", "Context", "HostBuffer", "Size", "Unsupported", "step"]

"""The C++ for each step. Importing this fills in the translator's rules."""

from planrunner.codegen.steps import answers, buffers, checks, control, hip, kernels, numa

__all__ = ["answers", "buffers", "checks", "control", "hip", "kernels", "numa"]

"""The C++ for each step. Importing this fills in the translator's rules."""

from planrunner.codegen.steps import buffers, checks, control, hip, kernels, numa

__all__ = ["buffers", "checks", "control", "hip", "kernels", "numa"]

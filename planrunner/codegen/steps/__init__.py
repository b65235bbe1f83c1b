"""The C++ for each step. Importing this fills in the translator's rules."""

from planrunner.codegen.steps import answers, buffers, checks, control, hip, kernels, numa
from planrunner.steps.basic import load_the_rest

load_the_rest()  # Those imports register some of the steps, and a plan must never see only some.

__all__ = ["answers", "buffers", "checks", "control", "hip", "kernels", "numa"]

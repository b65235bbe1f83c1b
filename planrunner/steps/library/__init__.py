"""The built-in steps, a module for each family. Importing this package registers them all."""

# The order is that of the reference page, where HIP's come last.
# isort: off
from planrunner.steps.library import control, checks, system, numa, buffers, kernels, measure
from planrunner.steps.library import hip_devices, hip_memory, hip_streams, hip_pools, hip_modules

__all__ = [
    "buffers",
    "checks",
    "control",
    "hip_devices",
    "hip_memory",
    "hip_modules",
    "hip_pools",
    "hip_streams",
    "kernels",
    "measure",
    "numa",
    "system",
]

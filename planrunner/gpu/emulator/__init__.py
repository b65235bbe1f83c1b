"""The `emulated` backend: AMD's real runtime, over a library that plays its driver and GPUs."""

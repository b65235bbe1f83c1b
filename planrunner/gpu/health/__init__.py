"""A GPU's identity and health counters. No runtime is loaded, and no counter is reset."""

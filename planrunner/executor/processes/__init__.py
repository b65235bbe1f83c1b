"""Child processes that can be stopped with all that they started, and that never outlive us."""

from planrunner.executor.processes.child import Child, Environment, Link, Nested, wait_for_any

__all__ = ["Child", "Environment", "Link", "Nested", "wait_for_any"]

"""The registry of steps, and those that are built in. `builtin` registers them all."""

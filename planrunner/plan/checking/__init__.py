"""Finds every mistake that needs no machine, while it builds the plan."""

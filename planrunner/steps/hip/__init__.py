"""The `hip.*` steps.

`named` makes one from each declared call, and the other modules add special cases.
"""

"""Translates checked steps to C++: a whole case as a reproducer, or a loop's body as native code.

What is known beforehand, such as params and the case's row, is evaluated here, by the plan's own
expressions. Only what depends on the runtime's answers or on a loop's pass becomes code.
"""

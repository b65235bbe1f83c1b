"""The expression language: a bounded, side-effect-free subset of Python."""

from planrunner.expressions.expression import Expression, Scope

__all__ = ["Expression", "Scope"]

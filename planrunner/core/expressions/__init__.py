"""The expression language: a bounded, side-effect-free subset of Python."""

from planrunner.core.expressions.expression import Expression, Scope

__all__ = ["Expression", "Scope"]

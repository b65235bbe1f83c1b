"""Which of a test's axes hold GPUs' numbers, so that reports can name the card."""

import ast

from planrunner.expressions import Expression
from planrunner.plan.plan import Test


def gpu_axes(test: Test) -> list[str]:
    """The axes that come from `machine.gpus`, are called `gpu`, or are used as `device`."""
    settings = test.settings.values
    device = settings.get("device")
    likely = {"gpu"}
    if isinstance(device, Expression) and isinstance(device.tree, ast.Name):
        # Under `visible_gpus`, a device's number is the worker's own.
        likely = likely - {device.tree.id} if "visible_gpus" in settings else likely | device.names
    likely.update(
        axis.name
        for axis in test.matrix.axes
        if isinstance(axis.values, Expression) and _gives_gpus(axis.values.tree)
    )
    return [name for name in test.matrix.names if name in likely]


def _gives_gpus(node: ast.expr) -> bool:
    match node:
        case ast.Attribute(ast.Name("machine"), "gpus"):
            return True
        case ast.Subscript(values, ast.Slice()):
            return _gives_gpus(values)
        case ast.IfExp(_, one, other) | ast.BoolOp(_, [one, other]):
            return _gives_gpus(one) or _gives_gpus(other)
        case ast.ListComp(ast.Name(item), [ast.comprehension(ast.Name(name), values)]):
            return item == name and _gives_gpus(values)
    return False

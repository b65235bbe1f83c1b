"""From a checked syntax tree to a Python function of a scope and a meter.

Names become look-ups in the scope, and whatever could be costly becomes a call to the meter.
"""

import ast
import copy
import warnings
from collections.abc import Callable
from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.core.units import parse_quantity
from planrunner.expressions.attributes import get_attribute
from planrunner.expressions.constant_answers import mistake_in
from planrunner.expressions.meter import Meter
from planrunner.expressions.syntax import CONSTANTS

Function = Callable[[dict[str, Any], Meter], Any]
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_COST_OF_A_NEW_COLLECTION: dict[type, int] = {
    **dict.fromkeys((ast.List, ast.Tuple, ast.ListComp), 8),
    **dict.fromkeys((ast.Set, ast.SetComp, ast.Dict, ast.DictComp), 24),
}
"""In proportion to the memory that one takes."""


def compile_tree(tree: ast.expr) -> tuple[Function, frozenset[str]]:
    """Give the function, and the names that it reads from the scope."""
    rewriter = _Rewriter(tree)
    wrapper = ast.parse("lambda _scope, _meter: 0", mode="eval")
    assert isinstance(wrapper.body, ast.Lambda)
    wrapper.body.body = rewriter.visit(copy.deepcopy(tree))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            code = compile(ast.fix_missing_locations(wrapper), "<expression>", "eval")
    except SyntaxError as error:
        raise PlanMistake(f"cannot read the expression: {error.msg}") from None
    function = eval(code, {"__builtins__": {}, "_attribute": get_attribute})
    return function, frozenset(rewriter.free_names)


def _load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def _metered(method: str, *arguments: ast.expr | str | int) -> ast.Call:
    nodes = [a if isinstance(a, ast.expr) else ast.Constant(a) for a in arguments]
    return ast.Call(ast.Attribute(_load("_meter"), method, ast.Load()), nodes, [])


def _opened_by(node: ast.AST) -> list[ast.expr]:
    """The values whose items a node looks at."""
    match node:
        case ast.Call(args=arguments):
            return arguments
        case ast.Attribute(owner) | ast.Subscript(owner) | ast.comprehension(iter=owner):
            return [owner]
    return []


class _Rewriter(ast.NodeTransformer):
    def __init__(self, tree: ast.expr) -> None:
        self._looked_into = {ast.dump(part) for node in ast.walk(tree) for part in _opened_by(node)}
        self.free_names: set[str] = set()
        self._loop_names: frozenset[str] = frozenset()

    def visit(self, node: ast.AST) -> Any:
        mistake = mistake_in(node)
        rewritten = super().visit(node)
        return _metered("refuse", mistake) if mistake else rewritten

    def _tested(self, node: ast.expr) -> ast.expr:
        """Add a check to a truth test, unless it is sound, as in `rows and all(rows)`."""
        is_sound = isinstance(node, ast.Compare) or ast.dump(node) in self._looked_into
        rewritten: ast.expr = self.visit(node)
        return rewritten if is_sound else _metered("tested", rewritten)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        visit = self._tested if isinstance(node.op, ast.Not) else self.visit
        return ast.UnaryOp(node.op, visit(node.operand))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        # `or` gives a true operand itself, as in `options or {}`, for its user to judge.
        visit = self._tested if isinstance(node.op, ast.And) else self.visit
        return ast.BoolOp(node.op, [*map(visit, node.values[:-1]), self.visit(node.values[-1])])

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        return ast.IfExp(self._tested(node.test), self.visit(node.body), self.visit(node.orelse))

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self._loop_names:
            return node
        if node.id in CONSTANTS:
            return ast.Constant(CONSTANTS[node.id])  # type: ignore[arg-type]
        if (quantity := parse_quantity(node.id)) is not None:
            return ast.Constant(+quantity)
        self.free_names.add(node.id)
        return ast.Subscript(_load("_scope"), ast.Constant(node.id), ast.Load())

    def visit_Tuple(self, node: ast.Tuple) -> ast.expr:
        # Plans have one kind of sequence, so that `policy.nodes == (0, 1)` can be true.
        return ast.List([self.visit(item) for item in node.elts], ast.Load())

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        return ast.Call(_load("_attribute"), [self.visit(node.value), ast.Constant(node.attr)], [])

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        owner = self.visit(node.value)
        if isinstance(key := node.slice, ast.Slice):
            bounds = (key.lower, key.upper, key.step)
            return _metered("slice", owner, *(self.visit(b or ast.Constant(None)) for b in bounds))
        return _metered("index", owner, self.visit(key))

    def visit_Slice(self, node: ast.Slice) -> ast.expr:
        raise PlanMistake("a list has one dimension, so it takes one index or one slice")

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        name = type(node.op).__name__
        return _metered("operate", name, self.visit(node.left), self.visit(node.right))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        left = self.visit(node.left)
        links: list[ast.expr] = []
        for op, right in zip(node.ops, node.comparators, strict=True):
            links.append(_metered("compare", type(op).__name__, left, self.visit(right)))
            left = ast.Attribute(_load("_meter"), "last_compared", ast.Load())
        return ast.BoolOp(ast.And(), links) if len(links) > 1 else links[0]

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        specification = self.visit(node.format_spec) if node.format_spec else ""
        text = _metered("format", self.visit(node.value), node.conversion, specification)
        return ast.FormattedValue(text, -1, None)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        if isinstance(node.func, ast.Attribute):
            call = _metered("call_method", self.visit(node.func.value), node.func.attr)
            stops_early = False
        else:
            assert isinstance(node.func, ast.Name)
            call = _metered("call", node.func.id)
            stops_early = node.func.id in ("all", "any")
        for argument in node.args:
            lazy = stops_early and isinstance(argument, ast.GeneratorExp)
            call.args.append(self._comprehension(argument) if lazy else self.visit(argument))  # type: ignore[arg-type]
        call.keywords = [ast.keyword(k.arg, self.visit(k.value)) for k in node.keywords]
        return call

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.expr:
        return self._comprehension(ast.ListComp(node.elt, node.generators))

    def _comprehension(self, node: _Comprehension) -> ast.expr:
        cost_of_each = sum(
            _COST_OF_A_NEW_COLLECTION.get(type(part), isinstance(part, ast.expr))
            for part in ast.walk(node)
            if part is not node
        )
        outer_names = self._loop_names
        for loop in node.generators:
            loop.iter = _metered("iterate", self.visit(loop.iter), cost_of_each)
            self._loop_names |= {n.id for n in ast.walk(loop.target) if isinstance(n, ast.Name)}
            loop.ifs = [self._tested(condition) for condition in loop.ifs]
        if isinstance(node, ast.DictComp):
            node.key, node.value = self.visit(node.key), self.visit(node.value)
        else:
            node.elt = self.visit(node.elt)
        self._loop_names = outer_names
        return node

    visit_ListComp = visit_SetComp = visit_DictComp = _comprehension  # noqa: N815

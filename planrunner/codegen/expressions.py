"""Evaluates a plan's expressions as far as their values are known, and gives C++ for the rest."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from planrunner.codegen import operators
from planrunner.codegen.comparisons import compare
from planrunner.codegen.functions import call_function, call_method
from planrunner.codegen.operators import Condition, arithmetic, number
from planrunner.codegen.values import (
    BOOLEAN,
    LONGEST_LIST,
    Buffer,
    Code,
    Distinct,
    Level,
    NotKnown,
    Overlay,
    Sequence,
    Untranslatable,
    Word,
    as_code,
    is_known,
    items_of,
    known,
)
from planrunner.core.errors import PlanMistake
from planrunner.core.text import shorten
from planrunner.expressions import Expression, Scope
from planrunner.expressions.attributes import get_attribute, get_key
from planrunner.expressions.formulas import as_expression
from planrunner.expressions.templates import ListTemplate, Literal, MappingTemplate, Template

_SYMBOLS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Is: "==",
    ast.IsNot: "!=",
    ast.In: "in",
    ast.NotIn: "not in",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}


class Object:
    """A value with attributes of its own, such as a callback. Mixed into a kind of `Code`."""

    def attribute(self, name: str) -> Any:
        raise NotImplementedError


def evaluate(template: Template, scope: Scope) -> Any:
    match template:
        case Literal():
            return template.value
        case ListTemplate():
            return [evaluate(item, scope) for item in template.items]
        case MappingTemplate():
            return {key: evaluate(item, scope) for key, item in template.items.items()}
    if _is_closed(template, scope):
        return template.evaluate(scope)
    return _open(template.tree, scope)


def condition(expression: Expression, scope: Scope) -> Condition:
    value = evaluate(expression, scope)
    if isinstance(value, bool) or (isinstance(value, Code) and value.type == BOOLEAN):
        return value
    raise PlanMistake(f"the condition `{shorten(expression.source, 80)}` is not true or false")


def compared_numbers(expression: Expression, scope: Scope) -> Iterator[tuple[str, Code]]:
    """The operands worth showing if a condition is false, each with its text in the plan."""
    tree = expression.tree
    if isinstance(tree, ast.Compare):
        for operand in (tree.left, *tree.comparators):
            value = _value(operand, scope)
            if type(value) in (Code, Word):
                yield ast.unparse(operand), value


def _is_closed(expression: Expression, scope: Scope) -> bool:
    return all(is_known(scope.get(name)) for name in expression.names)


def _value(node: ast.expr, scope: Scope) -> Any:
    expression = as_expression(node)
    return expression.evaluate(scope) if _is_closed(expression, scope) else _open(node, scope)


def _again(node: ast.expr, **operands: Any) -> Any:
    """Evaluate a node with the interpreter, since all its operands are known."""
    return as_expression(node).evaluate(Scope(operands))


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _open(node: ast.expr, scope: Scope) -> Any:  # noqa: C901 (a line for each kind of node)
    match node:
        case ast.Name(name):
            return scope[name]
        case ast.List(items) | ast.Tuple(items):
            return [_value(item, scope) for item in items]
        case ast.Set(items):
            return Distinct([_value(item, scope) for item in items])
        case ast.Dict(keys, values):
            names = (known(_value(key, scope), "a key") for key in keys if key)
            return {name: _value(item, scope) for name, item in zip(names, values, strict=True)}
        case ast.Attribute(owner, name):
            return _attribute(_value(owner, scope), name)
        case ast.Subscript(owner, ast.Slice() as bounds):
            return _slice(_value(owner, scope), bounds, scope)
        case ast.Subscript(owner, index):
            return _index(_value(owner, scope), _value(index, scope))
        case ast.UnaryOp(operator, operand):
            return _unary(operator, _value(operand, scope))
        case ast.BinOp(left, operator, right):
            a, b = _value(left, scope), _value(right, scope)
            if is_known([a, b]):
                return _again(ast.BinOp(_name("a"), operator, _name("b")), a=a, b=b)
            return arithmetic(_SYMBOLS[type(operator)], a, b)
        case ast.BoolOp(operator, operands):
            return _logic(isinstance(operator, ast.Or), operands, scope)
        case ast.Compare(left, symbols, others):
            links = zip(symbols, pairwise(_value(n, scope) for n in (left, *others)), strict=True)
            return operators.all_true(_compare(symbol, *pair) for symbol, pair in links)
        case ast.IfExp(test, yes, no):
            if isinstance(found := _value(test, scope), Code):
                return operators.choose(found, _value(yes, scope), _value(no, scope))
            return _value(yes if _truth(found) else no, scope)
        case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
            return _comprehension(item, loops, scope)
        case ast.SetComp(item, loops):
            return Distinct(_comprehension(item, loops, scope))
        case ast.Call():
            return _call(node, scope)
    raise NotKnown(f"`{shorten(ast.unparse(node), 60)}`, of values that only the running case has")


def _truth(value: Any) -> bool:
    if isinstance(value, Sequence):
        return bool(known(value.length, "a length"))
    return bool(value)


def _attribute(owner: Any, name: str) -> Any:
    match owner:
        case Object():
            return owner.attribute(name)
        case Buffer() if name == "size":
            return owner.size
        case Buffer() if name == "address":
            return operators.convert(owner, "uintptr_t")
        case Overlay():
            return _overlaid(
                [c[name] for c in owner.cases if isinstance(c, dict) and name in c], name
            )
        case dict():
            return get_key(owner, name)
    return get_attribute(known(owner, f"`.{name}` of a value"), name)


def _overlaid(fields: list[Any], name: str) -> Any:
    """A field of a union. Any case will do: HIP's keep fields of one name at one offset."""
    if not fields:
        raise PlanMistake(f"no case of this union has {name}")
    return fields[0]


def _index(owner: Any, index: Any) -> Any:
    if is_known([owner, index]):
        return _again(ast.Subscript(_name("a"), _name("b"), ast.Load()), a=owner, b=index)
    try:
        return operators.item_at(owner, index)
    except LookupError:
        raise PlanMistake(f"there is no item {index!r}") from None


def _slice(owner: Any, bounds: ast.Slice, scope: Scope) -> Any:
    parts = (bounds.lower, bounds.upper, bounds.step)
    start, stop, step = (known(part and _value(part, scope), "a slice") for part in parts)
    is_a_head = not start and not step and stop and stop > 0
    if is_a_head and isinstance(owner, Sequence) and isinstance(owner.length, Code):
        return replace(owner, length=operators.extreme("min", [owner.length, stop]))
    return (owner if isinstance(owner, str) else items_of(owner))[start:stop:step]


def _unary(operator: ast.unaryop, value: Any) -> Any:
    if isinstance(operator, ast.Not):
        return operators.negation(value if isinstance(value, Code) else _truth(value))
    if is_known(value):
        return _again(ast.UnaryOp(operator, _name("a")), a=value)
    code, symbol = number(value), {ast.USub: "-", ast.UAdd: "+", ast.Invert: "~"}[type(operator)]
    return Code(symbol + code.within(Level.ATOM), code.type, Level.UNARY)


def _logic(is_or: bool, operands: list[ast.expr], scope: Scope) -> Any:
    first = _value(operands[0], scope)
    if len(operands) == 1:
        return first
    if not isinstance(first, Code):
        return first if _truth(first) is is_or else _logic(is_or, operands[1:], scope)
    rest = _logic(is_or, operands[1:], scope)
    if first.type == BOOLEAN and as_code(rest).type == BOOLEAN:
        return (operators.any_true if is_or else operators.all_true)([first, rest])
    return operators.choose(first, *((first, rest) if is_or else (rest, first)))


def _compare(symbol: ast.cmpop, a: Any, b: Any) -> Condition:
    if is_known([a, b]):
        return bool(_again(ast.Compare(_name("a"), [symbol], [_name("b")]), a=a, b=b))
    return compare(_SYMBOLS[type(symbol)], a, b)


def _comprehension(item: ast.expr, loops: list[ast.comprehension], scope: Scope) -> Any:
    loop, *inner_loops = loops
    source = _value(loop.iter, scope)
    if isinstance(source, Sequence) and not inner_loops and not loop.ifs:
        return operators.mapped(source, lambda each: _value(item, _bound(scope, loop.target, each)))
    results: list[Any] = []
    for each in items_of(source):
        inner = _bound(scope, loop.target, each)
        if all(known(_value(test, inner), "a filter") for test in loop.ifs):
            if inner_loops:
                results += items_of(_comprehension(item, inner_loops, inner))
            else:
                results.append(_value(item, inner))
        if len(results) > 4 * LONGEST_LIST:
            raise Untranslatable(f"a comprehension of over {4 * LONGEST_LIST:,} unknown items")
    return results


def _bound(scope: Scope, target: ast.expr, value: Any) -> Scope:
    if isinstance(target, ast.Name):
        return Scope(scope, **{target.id: value})
    assert isinstance(target, ast.Tuple | ast.List)
    for part, item in zip(target.elts, items_of(value), strict=False):
        scope = _bound(scope, part, item)
    return scope


def _call(node: ast.Call, scope: Scope) -> Any:
    arguments = [_value(each, scope) for each in node.args]
    named = {f"a{place}": each for place, each in enumerate(arguments)}
    options = {str(each.arg): _value(each.value, scope) for each in node.keywords}
    keywords = [ast.keyword(name, _name(name)) for name in options]
    function = node.func
    if isinstance(function, ast.Attribute):
        owner = options["a"] = _value(function.value, scope)
        function = ast.Attribute(_name("a"), function.attr, ast.Load())
    if is_known([named, options]):
        return _again(ast.Call(function, list(map(_name, named)), keywords), **named, **options)
    if keywords:
        found = None
    elif isinstance(function, ast.Attribute):
        found = call_method(owner, function.attr, arguments)
    else:
        found = call_function(ast.unparse(function), arguments)
    if found is None:
        text = shorten(ast.unparse(node), 60)
        raise NotKnown(f"`{text}`, of values that only the running case has")
    return found

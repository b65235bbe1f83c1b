"""From an expression's text to a syntax tree that holds only what the language allows."""

import ast
import re
import warnings

from planrunner.core import limits
from planrunner.core.errors import PlanMistake
from planrunner.core.text import shorten, unknown
from planrunner.core.units import GiB, KiB, MiB, TiB, ambiguous_size, parse_quantity
from planrunner.expressions.functions import FUNCTIONS

CONSTANTS: dict[str, object] = {
    "KiB": KiB,
    "MiB": MiB,
    "GiB": GiB,
    "TiB": TiB,
    "true": True,
    "false": False,
    "null": None,
}

_ALLOWED = (
    *(ast.Constant, ast.Name, ast.List, ast.Tuple, ast.Set, ast.Dict),
    *(ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.Compare, ast.IfExp),
    *(ast.Attribute, ast.Subscript, ast.Slice, ast.Call, ast.keyword),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.comprehension),
    *(ast.JoinedStr, ast.FormattedValue),
    *(ast.unaryop, ast.operator, ast.boolop, ast.cmpop, ast.expr_context),
)
_TOKEN = re.compile(
    r"""(?P<string> '(?:\\.|[^'\\])*' | "(?:\\.|[^"\\])*" )
      | (?P<dollar> \$(?=[\w(]) )
      | (?<![\w.]) (?P<quantity> [0-9]+(?:\.[0-9]+)?
            (?: [ ]?(?!(?:and|or|not|if|in|is|for)\b)[A-Za-z]{1,3}\b
              | %(?=\s*(?:$|[-+,:)\]}*/<>=!]|(?:and|or|not|if|in|else|for)\b)) ) )
      | (?<![\w.]) (?<![eE][-+]) (?P<zeros> 0+(?=[0-9]) )
      | (?P<comment> [#] )
      | (?P<newline> [\r\n] )""",
    re.VERBOSE | re.DOTALL,
)
_QUANTITY_PREFIX = "_quantity_"
_REMEDIES = {
    r"\$\{|\{\{": "a name needs no braces around it",
    "&&": "write `and`",
    r"\|\|": "write `or`",
    "!(?!=)": "write `not`",
    "(?<![=!<>])=(?!=)": "to compare, write `==`",
    "[\u2018\u2019\u201c\u201d]": "it has curly quotes; write straight ones",
    "[\u2013\u2014\u2212]": "it has a long dash; type a plain -",
    "\u00a0": "it has a no-break space; type a plain one",
}


def parse(source: str) -> ast.expr:
    """Parse and check an expression. A quantity such as `4MiB` becomes a name, so spelled."""
    if len(source) > limits.EXPRESSION_CHARACTERS:
        raise PlanMistake(
            f"this expression is longer than {limits.EXPRESSION_CHARACTERS:,} characters; "
            "split it with `let`"
        )
    python, quantities = _to_python(source)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as for the `\d` of a regular expression
            tree = ast.parse(python.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise PlanMistake(_explain_syntax_error(source, error)) from None
    _check_depth(tree)
    _check_integers(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = quantities.get(node.id, node.id)
        _check(node)
    return tree


def _to_python(source: str) -> tuple[str, dict[str, str]]:
    quantities: dict[str, str] = {}

    def translate(token: re.Match[str]) -> str:
        text = token[0]
        if token.lastgroup == "comment":
            # YAML may have joined the lines, and the comment would swallow those after it.
            raise PlanMistake("an expression cannot hold a # comment; put it on the line above")
        if token.lastgroup == "quantity":
            if parse_quantity(text) is not None:
                placeholder = f"{_QUANTITY_PREFIX}{len(quantities)}"
                quantities[placeholder] = text
                return placeholder + " "
            if question := ambiguous_size(text):
                raise PlanMistake(question)
        return {"dollar": "", "zeros": "", "newline": " "}.get(token.lastgroup or "", text)

    return _TOKEN.sub(translate, source), quantities


def _explain_syntax_error(source: str, error: Exception) -> str:
    if not source.strip():
        return "the expression is empty; for a literal $, write $$"
    remedies = (remedy for pattern, remedy in _REMEDIES.items() if re.search(pattern, source))
    reason = error.msg if isinstance(error, SyntaxError) else "it is malformed or nested too deeply"
    return f"cannot read the expression `{shorten(source, 80)}`: {next(remedies, reason)}"


def _check_depth(tree: ast.AST) -> None:
    level = [tree]
    for _ in range(limits.NESTING):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        if not level:
            return
    raise PlanMistake(f"this expression nests deeper than {limits.NESTING}; split it with `let`")


def _check_integers(tree: ast.AST) -> None:
    """Refuse huge integers before any message quotes one, since Python cannot print them."""
    for node in ast.walk(tree):
        match node:
            case ast.Constant(int(number)) if number.bit_length() > limits.INTEGER_BITS:
                raise PlanMistake(f"this number has more than {limits.INTEGER_BITS:,} bits")


def _check(node: ast.AST) -> None:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) if name.startswith("_") and name != "_":
            raise PlanMistake(f"a name cannot start with an underscore, as {name!r} does")
        case ast.Call(func=ast.Name(id=name)) if name not in FUNCTIONS:
            raise PlanMistake(unknown("function", name, FUNCTIONS))
        case ast.Call(func=called) if not isinstance(called, ast.Name | ast.Attribute):
            raise PlanMistake("only a function or a method can be called")
        case ast.comprehension(target=target, is_async=is_async):
            parts = target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
            if is_async or not all(_is_variable(part) for part in parts):
                raise PlanMistake("a comprehension's `for` takes a name, or several with commas")
        case _ if _is_forbidden(node):
            what = ast.unparse(node) if isinstance(node, ast.expr) else "**"
            raise PlanMistake(f"`{shorten(what, 60)}` is not allowed in an expression")


def _is_variable(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id.isidentifier() and node.id not in CONSTANTS


def _is_forbidden(node: ast.AST) -> bool:
    match node:
        case ast.Constant(value=value):
            return not isinstance(value, str | int | float | None)
        case ast.Dict(keys=keys):
            return None in keys
        case ast.BinOp(op=ast.MatMult()) | ast.keyword(arg=None):
            return True
    return not isinstance(node, _ALLOWED)

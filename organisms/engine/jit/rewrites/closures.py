"""Nested functions are lifted out, and get what they capture as their first arguments.

A variable that might change while a closure holds it lives in a `Cell`.
"""

import ast
from typing import Any

from organisms.engine.jit.rewrites.syntax import (
    Attributes,
    block,
    expression,
    form,
    free_names,
    fresh,
    local_names,
    own_nodes,
    parameters,
)


def lifted(function: ast.FunctionDef, cells: frozenset[str] = frozenset()) -> list[ast.FunctionDef]:
    """The function, and then all that were inside it. `cells` are parameters that hold one."""
    names, given = local_names(function), parameters(function)
    stored = {
        x.id
        for x in own_nodes(function)
        if isinstance(getattr(x, "ctx", 0), ast.Store) and isinstance(x, ast.Name)
    }
    stored |= {name for x in ast.walk(function) if isinstance(x, ast.Nonlocal) for name in x.names}
    own = [name for name in names if name in _held(function) & stored and name not in cells]
    lifter = _Lifter({*names, *given}, cells | set(own))
    lifter.generic_visit(function)
    for name in own:
        template = "cell = _Cell()\ncell.value = x\nx = cell" if name in given else "x = _Cell()"
        function.body[:0] = block(template, function, x=name, cell=fresh("cell"))
    return [function, *lifter.found]


def _held(function: ast.FunctionDef) -> set[str]:
    """The names that a closure may read or write after it was made."""
    held: set[str] = set()
    for inner in own_nodes(function):
        if isinstance(inner, ast.FunctionDef):
            free = free_names(inner)
            held |= free & _held(inner) if getattr(inner, "at_once", False) else free
    return held


class _Lifter(Attributes):
    def __init__(self, names: set[str], cells: frozenset[str]) -> None:
        super().__init__({name: (name, "value") for name in cells})
        self.names, self.cells = names, cells
        self.found: list[ast.FunctionDef] = []

    def visit_Nonlocal(self, node: ast.Nonlocal) -> Any:
        if set(node.names) <= self.cells:
            return ast.copy_location(ast.Pass(), node)
        why = "nonlocal does not compile for a variable outside the episode. Make it inside"
        return ast.copy_location(ast.Expr(form("refuse", node, why)), node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        defaults = [
            x for d in (*node.args.defaults, *node.args.kw_defaults) if d for x in ast.walk(d)
        ]
        if any(getattr(x, "id", None) in self.names or isinstance(x, _MADE_ONCE) for x in defaults):
            why = "an inner function's default must be a constant. Pass the value as an argument"
            return form("refuse", node, why)
        captured = sorted(free_names(node) & self.names)
        node.args.posonlyargs[:0] = [ast.copy_location(ast.arg(name), node) for name in captured]
        vars(node)["title"], node.name = node.name, fresh("function")
        self.found += lifted(node, self.cells & set(captured))
        function, *values = (expression("x", node, x=name) for name in (node.name, *captured))
        return form("bind", node, function, *values) if captured else function


_MADE_ONCE = (ast.Call, ast.List, ast.Dict, ast.Set, ast.FunctionDef)

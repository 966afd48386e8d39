"""Displays and starred arguments become plain calls, which make our containers and not Numba's."""

import ast
from collections.abc import Sequence
from functools import reduce
from itertools import groupby
from typing import Any

from organisms.engine.jit.rewrites.syntax import expression, form

_AT_ONCE = 24  # arguments; for more, Python builds a list first


class Displays(ast.NodeTransformer):
    def visit_List(self, node: ast.List) -> Any:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            return _joined("list", node, node.elts)
        return ast.copy_location(ast.Tuple(node.elts, node.ctx), node)

    def visit_Tuple(self, node: ast.Tuple) -> Any:
        self.generic_visit(node)
        plain = not isinstance(node.ctx, ast.Load) or not _needs_joining(node.elts)
        return node if plain else _joined("tuple", node, node.elts)

    def visit_Set(self, node: ast.Set) -> Any:
        constant = len(node.elts) > 2 and not any(isinstance(x, ast.Name) for x in ast.walk(node))
        self.generic_visit(node)
        if any(isinstance(x, ast.Starred) for x in node.elts):
            return form("refuse", node, "* in a set does not compile. Use | or update")
        maker = expression("_set_of_constants" if constant else "_set_of", node)
        return form("spread", node, maker, _joined("tuple", node, node.elts))

    def visit_Dict(self, node: ast.Dict) -> Any:
        self.generic_visit(node)
        parts: list[Any] = []
        for merged, pairs in groupby(zip(node.keys, node.values, strict=True), lambda p: not p[0]):
            flat = [x for pair in pairs for x in pair if x]
            parts += flat if merged else [form("dict_of", node, *x) for x in _pieces(flat)]
        if not parts or None in node.keys:
            parts.insert(0, form("dict_of", node))
        return reduce(lambda a, b: expression("a | b", node, a=a, b=b), parts)

    def visit_Compare(self, node: ast.Compare) -> Any:
        """What is only searched need not be built."""
        last = node.comparators[-1]
        if isinstance(node.ops[-1], ast.In | ast.NotIn) and isinstance(last, ast.List | ast.Set):
            node.comparators[-1] = ast.copy_location(ast.Tuple(last.elts, ast.Load()), last)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        if any(keyword.arg is None for keyword in node.keywords):
            return form("refuse", node, "** in a call does not compile. Name the arguments")
        if not _needs_joining(node.args):
            return node
        call = form("spread", node, node.func, _joined("tuple", node, node.args))
        call.keywords = node.keywords
        return call


def _needs_joining(items: Sequence[ast.expr]) -> bool:
    return len(items) > _AT_ONCE or any(isinstance(x, ast.Starred) for x in items)


def _pieces(items: Sequence[ast.expr]) -> list[Sequence[ast.expr]]:
    return [items[first : first + _AT_ONCE] for first in range(0, len(items), _AT_ONCE)]


def _joined(cls: str, at: ast.AST, items: Sequence[ast.expr]) -> Any:
    parts = []
    for starred, group in groupby(items, lambda x: isinstance(x, ast.Starred)):
        run: list[Any] = list(group)
        if starred:
            parts += [form(cls, at, x.value) for x in run]
        else:
            parts += [form(f"{cls}_of", at, *piece) for piece in _pieces(run)]
    return reduce(lambda a, b: expression("a + b", at, a=a, b=b), parts or [form(f"{cls}_of", at)])

"""A `for` loop becomes a `while` loop over an index, and a user's loop listens for Ctrl-C."""

import ast
from typing import Any

from organisms.engine.jit.rewrites.syntax import block, fresh

_FOR = """
items = _iterate(xs)
index = -1
while _has(items, index := _after(index)):
    x = items[index]
    body
else:
    ending
"""


class Loops(ast.NodeTransformer):
    def __init__(self, polling: bool) -> None:
        self.polling = polling

    def visit_While(self, node: ast.While | ast.For) -> Any:
        self.generic_visit(node)
        node.body[:0] = block("_poll()", node) * self.polling
        return node

    def visit_For(self, node: ast.For) -> Any:
        self.visit_While(node)
        names = {"items": fresh("items"), "index": fresh("index")}
        parts = {"x": node.target, "xs": node.iter, "body": node.body, "ending": node.orelse}
        return block(_FOR, node, **names, **parts)

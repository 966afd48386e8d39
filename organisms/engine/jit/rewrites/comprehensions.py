"""Comprehensions become functions with loops in them, and so do lambdas.

Such a function stays where it was written, as an expression, until `closures` lifts it.
"""

import ast
from typing import Any

from organisms.engine.jit.rewrites.syntax import block, expression, form, fresh

# For each consumer: what comes before the loops, what they do with an element, and the result.
_LOOPS = {
    "list": ("out = []", "out.append(x)", "out"),
    "set": ("out = _set_of()", "out.add(x)", "out"),
    "dict": ("out = {}", "key = k\nout[key] = x", "out"),
    "any": ("pass", "if x: return True", "False"),
    "all": ("pass", "if not x: return False", "True"),
    "generator": ("pass", "yield x", "None"),
    "next": ("pass", "return x", "_fail('next finds nothing')"),
}
# These take all of a generator before anything else happens, so a list is quicker and the same.
_EAGER = {"sum", "min", "max", "list", "tuple", "set", "sorted"}


class Comprehensions(ast.NodeTransformer):
    def __init__(self, whole: ast.AST, shadowed: set[str]) -> None:
        self.whole, self.shadowed = whole, shadowed

    def visit_Lambda(self, node: ast.Lambda) -> Any:
        (function,) = block("def key(): return x", node, x=self.visit(node.body))
        function.args, function.name = node.args, "<lambda>"
        return function

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        self.generic_visit(node)
        decorated = form("refuse", node, "a decorator inside a function does not compile")
        return block("f = x", node, f=node.name, x=decorated if node.decorator_list else node)

    def visit_Call(self, node: ast.Call) -> Any:
        name = getattr(node.func, "id", None)
        name = None if name in self.shadowed else name
        if node.args and isinstance(first := node.args[0], ast.GeneratorExp):
            if name in ("any", "all", "next"):
                return self._loops(first, name, *node.args[1:2])
            if name in _EAGER and not (node.keywords and name in ("min", "max")):
                node.args[0] = _as_list(first)
        self.generic_visit(node)
        for keyword in node.keywords if name in ("min", "max", "sorted") else ():
            vars(keyword.value)["at_once"] = True
        return node

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> Any:
        return self._loops(node, "generator")

    def visit_ListComp(self, node: ast.ListComp) -> Any:
        return self._loops(node, "list")

    def visit_SetComp(self, node: ast.SetComp) -> Any:
        return self._loops(node, "set")

    def visit_DictComp(self, node: ast.DictComp) -> Any:
        return self._loops(node, "dict")

    def _loops(self, node: Any, consumer: str, *default: ast.expr) -> Any:
        if self._assigns_outside(node):
            why = ":= in a comprehension does not compile if its name is used outside. Use a loop"
            return form("refuse", node, why)
        before, each, result = _LOOPS[consumer]
        names = {hint: fresh(hint) for hint in ("out", "key", "items", "default")}
        element = {"k": node.key, "x": node.value} if consumer == "dict" else {"x": node.elt}
        body = block(each, node, **names, **element)
        first, node.generators[0].iter = node.generators[0].iter, expression("items", node, **names)
        for loop in reversed(node.generators):
            for test in reversed(loop.ifs):
                body = block("if test: body", node, test=test, body=body)
            body = block("for x in xs: body", node, x=loop.target, xs=loop.iter, body=body)
        heading = ", ".join([names["items"], *[names["default"]] * len(default)])
        ending = "default" if default else result
        template = f"def loop({heading}):\n {before}\n body\n return {ending}"
        (function,) = block(template, node, body=body, **names)
        function.at_once = consumer != "generator"
        self.generic_visit(function)
        call = ast.Call(function, [self.visit(x) for x in (first, *default)], [])
        return ast.copy_location(call, node)

    def _assigns_outside(self, node: ast.AST) -> bool:
        inside = list(ast.walk(node))
        names = {x.target.id for x in inside if isinstance(x, ast.NamedExpr)}
        uses = [x for x in ast.walk(self.whole) if isinstance(x, ast.Name) and x.id in names]
        return any(use not in inside for use in uses)


def _as_list(node: ast.GeneratorExp) -> ast.ListComp:
    return ast.copy_location(ast.ListComp(node.elt, node.generators), node)

"""What the rewrites share: templates, fresh names, and the names that a function binds."""

import ast
from collections.abc import Iterator
from itertools import count
from typing import Any

from organisms.engine.jit.rewrites.forms import PREFIX

_serial = count()


def fresh(hint: str) -> str:
    return f"{PREFIX}{hint}{next(_serial)}"


def block(template: str, at: ast.AST, /, **parts: Any) -> list[Any]:
    """The template's code on the line of `at`. A name in `parts` stands for that part: a name,
    an expression or some statements. `_x` stands for the function `x` of `forms`.
    """

    class Filler(ast.NodeTransformer):
        def visit_Expr(self, node: ast.Expr) -> Any:
            part = parts.get(getattr(node.value, "id", ""))
            return part if isinstance(part, list) else self.generic_visit(node)

        def visit_Name(self, node: ast.Name) -> Any:
            part = parts.get(node.id, PREFIX + node.id[1:] if node.id[0] == "_" else node.id)
            if isinstance(part, str):
                node.id = part
            return node if isinstance(part, str) else part

    tree = ast.parse(template)
    for node in ast.walk(tree):
        ast.copy_location(node, at)
    return list(Filler().visit(tree).body)


def expression(template: str, at: ast.AST, /, **parts: Any) -> Any:
    return block(template, at, **parts)[0].value


def form(name: str, at: ast.AST, *arguments: Any) -> Any:
    """A call of a function of `forms`."""
    call = expression(f"_{name}()", at)
    call.args = [x if isinstance(x, ast.AST) else ast.Constant(x) for x in arguments]
    return call


class Attributes(ast.NodeTransformer):
    """Turns each of some variables into an attribute, given as (owner, name)."""

    def __init__(self, places: dict[str, tuple[str, str]]) -> None:
        self.places = places

    def visit_Name(self, node: ast.Name) -> Any:
        if node.id not in self.places:
            return node
        owner, name = self.places[node.id]
        return ast.copy_location(
            ast.Attribute(expression("x", node, x=owner), name, node.ctx), node
        )

    def visit_NamedExpr(self, node: ast.NamedExpr) -> Any:
        if node.target.id not in self.places:
            return self.generic_visit(node)
        owner, name = self.places[node.target.id]
        return form("stored", node, expression("x", node, x=owner), name, self.visit(node.value))


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """All that is under it, down to nested functions but not into them."""
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, ast.FunctionDef):
            yield from own_nodes(child)


def parameters(function: ast.FunctionDef) -> list[str]:
    return [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]


def local_names(function: ast.FunctionDef) -> list[str]:
    nodes = list(own_nodes(function))
    stored = [x.id for x in nodes if isinstance(x, ast.Name) and not isinstance(x.ctx, ast.Load)]
    shared = {name for x in nodes if isinstance(x, ast.Nonlocal | ast.Global) for name in x.names}
    return [name for name in dict.fromkeys(parameters(function) + stored) if name not in shared]


def free_names(function: ast.FunctionDef) -> set[str]:
    used: set[str] = set()
    for node in own_nodes(function):
        if isinstance(node, ast.Name):
            used.add(node.id)
        elif isinstance(node, ast.FunctionDef):
            used |= free_names(node)
    return used - set(local_names(function))

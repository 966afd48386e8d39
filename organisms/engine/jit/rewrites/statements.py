"""Statements that Numba lacks become ones that it has, or a bail, or a refusal."""

import ast
import importlib
from typing import Any

from organisms.engine.jit.rewrites.syntax import block, expression, form, fresh, own_nodes

_REFUSED = {
    ast.Yield: "yield compiles only as a statement of its own",
    ast.YieldFrom: "yield from compiles only as a statement of its own",
    ast.With: "with does not compile",
    ast.ClassDef: "a class inside a function does not compile. Move it to the top of the file",
    ast.AsyncFunctionDef: "async does not compile",
    ast.TryStar: "except* does not compile",
}
_IMPORTABLE = {"math", "numpy", "collections", "heapq", "itertools"}


class Statements(ast.NodeTransformer):
    def __init__(self, namespace: dict[str, Any], owner: str, first: str | None) -> None:
        self.namespace, self.owner, self.first = namespace, owner.lstrip("_"), first

    def visit(self, node: ast.AST) -> Any:
        if type(node) in _REFUSED:
            return _refused(node, _REFUSED[type(node)])
        return super().visit(node)

    def visit_Raise(self, node: ast.Raise) -> Any:
        return block("return _fail('Python raises an exception here')", node)

    def visit_Assert(self, node: ast.Assert) -> Any:
        template = f"if {__debug__} and not test: return _fail('an assertion fails')"
        return block(template, node, test=self.visit(node.test))

    def visit_Try(self, node: ast.Try) -> Any:
        """An exception bails, so only Python ever runs a handler."""
        if node.finalbody:
            return _refused(node, "finally does not compile")
        node.handlers = []
        self.generic_visit(node)
        return node.body + node.orelse

    def visit_Delete(self, node: ast.Delete) -> Any:
        if all(isinstance(target, ast.Subscript) for target in node.targets):
            return self.generic_visit(node)
        return _refused(node, "del compiles only for an item of a list or a dict")

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        if node.value is None:
            return block("pass", node)
        return block("x = y", node, x=self.visit(node.target), y=self.visit(node.value))

    def visit_arg(self, node: ast.arg) -> Any:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        node.returns = None
        self.generic_visit(node)
        stored = {
            x.id for x in own_nodes(node) if isinstance(x, ast.Name) and type(x.ctx) is ast.Store
        }
        for each in own_nodes(node):
            if isinstance(each, ast.Global) and stored & set(each.names):
                why = "global does not compile. Keep the variable in the function, or in an object"
                node.body = [_refused(each, why)]
        return node

    def visit_Expr(self, node: ast.Expr) -> Any:
        if isinstance(node.value, ast.YieldFrom):
            items = self.visit(node.value.value)
            return block("for x in xs: yield x", node, x=fresh("item"), xs=items)
        self.generic_visit(node.value if isinstance(node.value, ast.Yield) else node)
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Any:
        parts = [x for x in node.values if isinstance(x, ast.FormattedValue)]
        return form("text_of", node, *map(self.visit, parts))

    def visit_FormattedValue(self, node: ast.FormattedValue) -> Any:
        value, spec = self.visit(node.value), getattr(node.format_spec, "values", [])
        if node.conversion >= 0:
            value = expression("_str(x)", node, x=value)
        if len(spec) == 1 and isinstance(spec[0], ast.Constant):
            return form("format", node, value, spec[0])
        return form(
            "text_of", node, value, self.visit(ast.copy_location(ast.JoinedStr(spec), node))
        )

    def visit_Assign(self, node: ast.Assign) -> Any:
        self.generic_visit(node)
        targets = getattr(node.targets[0], "elts", [])
        stars = [n for n, target in enumerate(targets) if isinstance(target, ast.Starred)]
        if not stars or len(node.targets) > 1:
            return node
        before, behind, items = stars[0], len(targets) - stars[0] - 1, fresh("items")
        targets[before] = targets[before].value
        places = [
            *map(str, range(before)),
            f"{before}:{-behind or ''}",
            *map(str, range(-behind, 0)),
        ]
        template = (
            f"items = _list(xs)\n"
            f"if _len(items) < {before + behind}: return _fail('too few values')\n"
            f"targets = {''.join(f'items[{place}],' for place in places)}"
        )
        return block(template, node, items=items, xs=node.value, targets=node.targets[0])

    def visit_Match(self, node: ast.Match) -> Any:
        self.generic_visit(node)
        subject, branches = fresh("subject"), block("pass", node)
        for case in reversed(node.cases):
            test = _matches(case.pattern, expression("x", node, x=subject))
            if case.guard:
                test = expression("a and b", case.guard, a=test, b=case.guard)
            template = "if test: body\nelse: rest"
            branches = block(template, case.pattern, test=test, body=case.body, rest=branches)
        return block("x = y", node, x=subject, y=node.subject) + branches

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> Any:
        made = []
        for alias in node.names:
            module = getattr(node, "module", alias.name)
            if module not in _IMPORTABLE or vars(node).get("level"):
                return _refused(
                    node, "this import does not compile. Move it to the top of the file"
                )
            self.namespace[held := fresh("module")] = importlib.import_module(module)
            template = f"x = y.{alias.name}" if isinstance(node, ast.ImportFrom) else "x = y"
            made += block(template, node, x=alias.asname or alias.name, y=held)
        return made

    visit_ImportFrom = visit_Import

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        if self.owner and node.attr.startswith("__") and not node.attr.endswith("__"):
            node.attr = f"_{self.owner}{node.attr}"
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> Any:
        name = getattr(node.func, "id", getattr(node.func, "attr", None))
        if name == "super" and not node.args and self.first:
            self.namespace[held := fresh("class")] = self.namespace.get("__class__")
            return expression("_super(cls, x)", node, cls=held, x=self.first)
        if name == "super" and isinstance(node.func, ast.Name):
            node.func = expression("_super", node)  # by its own name, it has bytecode of its own
        return self.generic_visit(node)


def _matches(pattern: ast.pattern, subject: ast.expr) -> Any:
    match pattern:
        case ast.MatchValue(value):
            return expression("x == y", pattern, x=subject, y=value)
        case ast.MatchSingleton(value):
            return expression(f"x is {value}", pattern, x=subject)
        case ast.MatchAs(None, None):
            return expression("True", pattern)
        case ast.MatchOr(patterns):
            return ast.BoolOp(ast.Or(), [_matches(each, subject) for each in patterns])
        case ast.MatchSequence(patterns):
            shape = f"_isinstance(x, (_tuple, _list)) and _len(x) == {len(patterns)}"
            items = [expression(f"x[{n}]", pattern, x=subject) for n in range(len(patterns))]
            return ast.BoolOp(
                ast.And(), [expression(shape, pattern, x=subject), *map(_matches, patterns, items)]
            )
    return form("refuse", pattern, "this pattern does not compile. Match on values, or use if")


def _refused(node: Any, why: str) -> Any:
    refusal = form("refuse", node, why)
    return ast.copy_location(ast.Expr(refusal), node) if isinstance(node, ast.stmt) else refusal

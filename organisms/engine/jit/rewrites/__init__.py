"""Six rewrites of a function's source, which leave what Numba can read. The result is Python."""

import ast
import builtins
from collections.abc import Mapping
from contextlib import suppress
from types import FunctionType
from typing import Any

from organisms.engine.jit.kinds import UNBOUND
from organisms.engine.jit.rewrites import forms
from organisms.engine.jit.rewrites.closures import lifted
from organisms.engine.jit.rewrites.comprehensions import Comprehensions
from organisms.engine.jit.rewrites.displays import Displays
from organisms.engine.jit.rewrites.generators import resumable
from organisms.engine.jit.rewrites.loops import Loops
from organisms.engine.jit.rewrites.source import definition
from organisms.engine.jit.rewrites.statements import Statements
from organisms.engine.jit.rewrites.syntax import block, local_names, parameters

OURS = "<generated>"


_FORMS = vars(builtins) | vars(forms) | {"unbound": UNBOUND.value}
_NAMES = {forms.PREFIX + name: thing for name, thing in _FORMS.items()}


def rewritten(function: FunctionType, users: bool = True) -> FunctionType:
    """A function that does the same. What it reads from its closure becomes a global."""
    if vars(function).get(forms.PREFIX) is function.__code__:
        return function
    namespace = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        namespace.pop(name, None)
        with suppress(ValueError):  # not assigned yet
            namespace[name] = cell.cell_contents
    tree: Any = definition(function)
    if isinstance(tree, ast.Lambda):
        arguments, (tree,) = tree.args, block("def key(): return x", tree, x=tree.body)
        tree.args = arguments
    tree.decorator_list, tree.args.defaults = [], []
    tree.args.kw_defaults = [None] * len(tree.args.kwonlyargs)
    scopes = function.__code__.co_qualname.replace(".<locals>", "()").split(".")[:-1]
    owner = next((scope for scope in reversed(scopes) if not scope.endswith("()")), "")
    result = _built(tree, namespace, function.__code__.co_filename, owner, users)
    result.__defaults__, result.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    return result


def generated(text: str, namespace: Mapping[str, Any]) -> FunctionType:
    """A function that has no source of its own, such as a dataclass's `__init__`."""
    tree: Any = ast.parse(text).body[0]
    return _built(tree, {**namespace, "__name__": __name__}, OURS, "", users=False)


def _built(
    tree: ast.FunctionDef, namespace: dict[str, Any], file: str, owner: str, users: bool
) -> FunctionType:
    Statements(namespace, owner, next(iter(parameters(tree)), None)).visit(tree)
    inner = [x for x in ast.walk(tree) if isinstance(x, ast.FunctionDef)]
    own = [name for x in inner for name in (x.name, *local_names(x))]
    Comprehensions(tree, {*own} - {tree.name} | namespace.keys()).generic_visit(tree)
    vars(tree)["title"], tree.name = tree.name, forms.PREFIX + "function"
    plain = [Displays().visit(Loops(polling=users).visit(function)) for function in lifted(tree)]
    functions = [part for function in plain for part in resumable(function)]
    for function in functions:
        if users:  # so that a variable read too early is caught, wherever that happens
            for name in set(local_names(function)) - set(parameters(function)):
                function.body[:0] = block("x = _unbound", function, x=name)
    namespace |= _NAMES
    module = ast.fix_missing_locations(ast.Module([*functions], []))
    exec(compile(module, file, "exec", dont_inherit=True), namespace)
    for function in functions:
        made = namespace[function.name]
        made.__name__, vars(made)[forms.PREFIX] = vars(function)["title"], made.__code__
    result: FunctionType = namespace[tree.name]
    return result

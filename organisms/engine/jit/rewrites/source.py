"""A function's syntax tree, proved to be the source of the code that Python runs."""

import ast
import copy
import linecache
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType

from organisms.engine.jit.kinds import Refusal

Definition = ast.FunctionDef | ast.Lambda


def definition(function: FunctionType) -> Definition:
    code = function.__code__
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if not text:
        raise _missing(code, "has no source to compile. Define it in a file or a notebook")
    for statement in _parsed(text).body:
        found = [node for node in ast.walk(statement) if _holds(node, code)]
        # A notebook compiles each statement of a cell alone, which gives other bytecode.
        alone = ast.Module([statement], [])
        if found and (code in _codes_of(text) or code in _codes(_compiled(alone))):
            return copy.deepcopy(found[-1])  # type: ignore[return-value]
    raise _missing(code, "differs from its file. If you edited that, import it again")


def _holds(node: ast.AST, code: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first = min([node.lineno] + [decorator.lineno for decorator in node.decorator_list])
        return (node.name, first) == (code.co_name, code.co_firstlineno)
    if not isinstance(node, ast.Lambda) or (code.co_name, node.lineno) != (
        "<lambda>",
        code.co_firstlineno,
    ):
        return False
    body = node.body  # a line may have several lambdas
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if c or d]
    return all(start <= first and last <= end for first, last in spans)


@lru_cache(maxsize=32)
def _parsed(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except SyntaxError:
        return ast.Module([], [])


@lru_cache(maxsize=32)
def _codes_of(text: str) -> list[CodeType]:
    return list(_codes(_compiled(_parsed(text))))


def _compiled(module: ast.Module) -> CodeType:
    code: CodeType = compile(module, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    return code


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _missing(code: CodeType, why: str) -> Refusal:
    refusal = Refusal(f"{code.co_name} {why}")
    refusal.place = code.co_filename, code.co_firstlineno
    return refusal

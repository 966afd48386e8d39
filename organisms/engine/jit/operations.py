"""Numba's IR of a function, with each operator, subscript and call as one kind of expression.

That gives every one of them to `dispatch`, where Numba's own rules would depart from Python.
"""

import inspect
import operator
from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

from numba.core import bytecode, interpreter, ir, ir_utils, postproc, ssa
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.core.typed_passes import PreLowerStripPhis

from organisms.engine.jit.kinds import Refusal
from organisms.engine.jit.rewrites import forms

_PLAIN_LOOKUPS: Any = object.__getattribute__, SimpleNamespace.__getattribute__


class _Interpreter(interpreter.Interpreter):  # type: ignore[misc]
    def _remove_unused_temporaries(self) -> None:
        """Only that. Numba's own also renames some, and so loses the value of `x := ...`."""
        block, unused = self.current_block, self.assigner.unused_dests
        block.body = [
            statement
            for statement in block.body
            if not isinstance(statement, ir.Assign)
            or not (statement.target.is_temp and statement.target.name in unused)
        ]


def function_ir(function: Any) -> Any:
    try:
        identity = bytecode.FunctionIdentity.from_function(function)
        body = _Interpreter(identity).interpret(bytecode.ByteCode(identity))
    except (NumbaError, UnsupportedBytecodeError) as error:
        raise Refusal(
            f"Numba cannot read {function.__name__} ({str(error).splitlines()[0]})"
        ) from None
    for block in body.blocks.values():
        block.body = [new for old in block.body for new in _translated(old, block.scope)]
        _fold_settings(block)
    body = PreLowerStripPhis()._strip_phi_nodes(ssa.reconstruct_ssa(body))
    body._definitions = ir_utils.build_definitions(body.blocks)
    postproc.PostProcessor(body).run(emit_dels=True)
    return body


def _fold_settings(block: Any) -> None:
    """`CONFIG["debug"]` or `args.size` is a constant too, since no episode may change it."""
    held: dict[str, Any] = {}
    for statement in block.find_insts(ir.Assign):
        value, place = statement.value, statement.loc
        if getattr(value, "op", None) == "operation" and value.fn in (getattr, operator.getitem):
            owner, key = (held.get(x.name) if isinstance(x, ir.Var) else x for x in value.args)
            if isinstance(key, str) and key in (settings := _settings(owner, value.fn)):
                statement.value = value = _constant(settings[key], place)
        if getattr(value, "op", None) == "constant" and statement.target.is_temp:
            held[statement.target.name] = value.held.value


def _settings(owner: Any, operation: Any) -> dict[Any, Any]:
    if operation is operator.getitem:
        return owner if type(owner) is dict else {}
    if isinstance(owner, type) or type(owner).__getattribute__ not in _PLAIN_LOOKUPS:
        return {}
    own = getattr(owner, "__dict__", {}).items()
    return {name: x for name, x in own if inspect.getattr_static(owner, name) is x}


def _constant(value: Any, place: Any) -> Any:
    return ir.Expr("constant", place, held=ir.Const(value, place))


def _translated(statement: Any, scope: Any) -> Iterator[Any]:
    def operation(function: Any, *arguments: Any, names: tuple[str, ...] = ()) -> Any:
        """Arguments that are not variables are constants."""
        return ir.Expr("operation", statement.loc, fn=function, args=list(arguments), names=names)

    temporary = partial(scope.make_temp, statement.loc)
    assign = partial(ir.Assign, loc=statement.loc)
    match statement:
        case ir.Assign(value=ir.Arg()):
            yield statement
        case ir.Assign(value=value, target=target):
            yield assign(_value(value, operation), target)
        case ir.SetItem(target=target, index=index, value=value):
            yield assign(operation(operator.setitem, target, index, value), temporary())
        case ir.DelItem(target=target, index=index):
            yield assign(operation(operator.delitem, target, index), temporary())
        case ir.SetAttr(target=target, attr=name, value=value):
            yield assign(operation(setattr, target, name, value), temporary())
        case ir.Branch() | ir.Jump() | ir.Return() | ir.PopBlock():
            yield statement
        case _:
            raise Refusal(f"{type(statement).__name__} does not compile")


def _value(value: Any, operation: Any) -> Any:
    if isinstance(value, ir.Const | ir.Global | ir.FreeVar):
        if value.value is ir.UNDEFINED:
            return operation(forms.fail, f"{value.name} is not defined")
        return _constant(value.value, value.loc)
    if isinstance(value, ir.Var):
        return value if value.is_temp else operation(forms.read, value)
    match value.op:
        case "binop" | "inplace_binop":
            return operation(value.fn, value.lhs, value.rhs)
        case "unary":
            return operation(value.fn, value.value)
        case "call":
            names, named = tuple(name for name, _ in value.kws), [x for _, x in value.kws]
            if value.vararg is not None:
                return operation(forms.spread, value.func, value.vararg, *named, names=names)
            return operation(operator.call, value.func, *value.args, *named, names=names)
        case "getattr":
            return operation(getattr, value.value, value.attr)
        case "getitem" | "static_getitem":
            return operation(operator.getitem, value.value, value.index)
        case "build_tuple":
            return operation(forms.tuple_of, *value.items)
        case "exhaust_iter":
            return operation(forms.unpack, value.value, value.count)
        case "cast":
            return operation(forms.read, value.value)
        case "null" | "undef":
            return ir.Expr.null(value.loc)
    raise Refusal(f"{value.op} does not compile")

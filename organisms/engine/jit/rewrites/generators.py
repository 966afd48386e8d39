"""A function that yields becomes one that makes a `Generator`, and one that takes it a step on.

The locals live in the generator. To resume, the step skips all that comes before the last yield.
"""

import ast
from typing import Any

from organisms.engine.jit.rewrites.syntax import (
    Attributes,
    block,
    expression,
    fresh,
    local_names,
    own_nodes,
    parameters,
)


def resumable(function: ast.FunctionDef) -> list[ast.FunctionDef]:
    """For a function whose loops are all `while` loops, and whose yields are all statements."""
    yields = [node for node in own_nodes(function) if isinstance(node, ast.Yield)]
    if not yields:
        return [function]
    names = {hint: fresh(hint) for hint in ("frame", "at", "step")}
    places = {name: (names["frame"], f"local_{name}") for name in local_names(function)}
    body = [Attributes(places).visit(statement) for statement in function.body]
    body = _Skipper(yields, names).guarded(body)
    template = f"def step({names['frame']}):\n at = frame.paused\n frame.paused = -1\n body"
    (step,) = block(template, function, body=body, **names)
    step.name, step.title = names["step"], vars(function)["title"]
    stores = "".join(f"frame.local_{name} = x{n}\n" for n, name in enumerate(parameters(function)))
    given = {f"x{n}": name for n, name in enumerate(parameters(function))}
    function.body = block(
        f"frame = _Generator(step)\n{stores}return frame", function, **names, **given
    )
    return [function, step]


class _Skipper:
    """`at` is the number of the yield to resume from, and 0 once that has been reached."""

    def __init__(self, yields: list[ast.Yield], names: dict[str, str]) -> None:
        self.yields, self.names = yields, names

    def guarded(self, statements: list[Any]) -> list[Any]:
        return [new for statement in statements for new in self._guarded(statement)]

    def _guarded(self, node: Any) -> list[Any]:
        if not self._numbers([node]):
            return block("if not at: body", node, body=[node], **self.names)
        if isinstance(node, ast.Expr):
            (number,) = self._numbers([node])
            template = (
                f"if at == {number}: at = 0\n"
                f"elif not at:\n frame.value = x\n frame.paused = {number}\n return"
            )
            item = node.value.value or ast.Constant(None)  # type: ignore[attr-defined]
            return block(template, node, x=item, **self.names)
        entered = f"at in {self._numbers(node.body)} or (not at and test)"
        node.test = expression(entered, node, test=node.test, **self.names)
        node.body, node.orelse = self.guarded(node.body), self.guarded(node.orelse)
        return [node]

    def _numbers(self, nodes: list[Any]) -> tuple[int, ...]:
        inside = [each for node in nodes for each in ast.walk(node)]
        return tuple(number for number, each in enumerate(self.yields, 1) if each in inside)

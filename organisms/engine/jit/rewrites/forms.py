"""The functions that rewritten code calls. These are their meanings; `rules` compiles them."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NoReturn

PREFIX = "_jit_"  # of the names that the rewrites bring in


class Cell:
    """A variable that a closure shares."""

    value: Any


class Generator:
    """`step(generator)` runs to the next yield, and notes it in `paused`: -1 at the end."""

    value: Any

    def __init__(self, step: Any) -> None:
        self.step, self.paused = step, 0

    def advance(self) -> bool:
        if self.paused >= 0:
            self.step(self)
        return self.paused >= 0

    def __getitem__(self, index: int) -> Any:
        return self.value

    def __contains__(self, item: Any) -> bool:
        return any(each == item for each in self)

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        if not self.advance():
            raise StopIteration
        return self.value


def stored(owner: Any, name: str, value: Any) -> Any:
    setattr(owner, name, value)
    return value


def text_of(*parts: Any) -> str:
    """An f-string. Compiled code may keep it and pass it on, but not read it."""
    return ""


def bind(function: Any, *captured: Any) -> Any:
    return partial(function, *captured)


def list_of(*items: Any) -> list[Any]:
    return list(items)


def tuple_of(*items: Any) -> tuple[Any, ...]:
    return items


def set_of(*items: Any) -> set[Any]:
    return set(items)


def set_of_constants(*items: Any) -> set[Any]:
    """Python builds these another way, which gives them another order."""
    return set(items)


def dict_of(*keys_and_values: Any) -> dict[Any, Any]:
    return dict(zip(keys_and_values[::2], keys_and_values[1::2], strict=True))


def spread(function: Any, arguments: Sequence[Any], **named: Any) -> Any:
    return function(*arguments, **named)


def unpack(items: Iterable[Any], count: int) -> tuple[Any, ...]:
    unpacked = tuple(items)
    if len(unpacked) != count:
        raise ValueError(f"expected {count} values to unpack, got {len(unpacked)}")
    return unpacked


def iterate(items: Any) -> Any:
    """What a loop asks `has` of, and then indexes. Compiled, most things are their own."""
    source = iter(items)

    def step(generator: Generator) -> None:
        generator.value = next(source, step)
        generator.paused = -(generator.value is step)

    return Generator(step)


def has(items: Any, index: int) -> bool:
    return bool(items.advance())


def after(index: int) -> int:
    return index + 1


def read(value: Any) -> Any:
    """Bails if the variable is unbound."""
    return value


def poll() -> None:
    """Bails after Ctrl-C."""


def fail(reason: str) -> NoReturn:
    """Bails."""
    raise RuntimeError(reason)


def refuse(reason: str) -> NoReturn:
    """Does not compile, unless a constant rules this branch out."""
    raise RuntimeError(reason)

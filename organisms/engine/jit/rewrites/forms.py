"""The functions that rewritten code calls. These are their meanings; `rules` compiles them."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NoReturn

PREFIX = "_jit_"  # of the names that the rewrites bring in


class Cell:
    """A variable that a closure shares."""

    value: Any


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


def iterate(items: Any) -> Sequence[Any]:
    """What a loop goes through by index. A list may grow or shrink meanwhile."""
    return items if isinstance(items, list) else list(items)


def has(items: Sequence[Any], index: int) -> bool:
    return index < len(items)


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

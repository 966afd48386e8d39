"""Checks for the public doors. Each names the argument, what it must be and what came."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


def whole(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, at least {least}, but got {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, but got {value}.")
    return int(value)


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, but got {value!r}.")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, but got {value}.")
    if not low <= float(value) <= high:
        span = f"at least {low}" if high == math.inf else f"between {low} and {high}"
        raise ValueError(f"{name} must be {span}, but got {value}.")
    return float(value)


def positive(name: str, value: Any) -> float:
    if number(name, value) <= 0:
        raise ValueError(f"{name} must be above 0, but got {value}.")
    return float(value)


def share(name: str, value: Any) -> float:
    """A part that must leave something over."""
    if not 0 <= number(name, value) < 1:
        raise ValueError(f"{name} must be at least 0 and below 1, but got {value}.")
    return float(value)


def known(kind: str, name: Any, names: Collection[str]) -> str:
    if not isinstance(name, str) or name not in names:
        raise ValueError(f"Unknown {kind} {name!r}. Choose from: {', '.join(names)}.")
    return name

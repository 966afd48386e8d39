"""Arithmetic that several tasks share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

State = Sequence[Any]
Stepped = tuple[State, Any, Any]


def runge_kutta(rates: Callable[[State], State], state: State, dt: float) -> State:
    """One classical fourth-order step."""

    def ahead(slopes: State, time: float) -> State:
        return [x + time * slope for x, slope in zip(state, slopes, strict=True)]

    k1 = rates(state)
    k2 = rates(ahead(k1, dt / 2))
    k3 = rates(ahead(k2, dt / 2))
    k4 = rates(ahead(k3, dt))
    return ahead([a + 2 * b + 2 * c + d for a, b, c, d in zip(k1, k2, k3, k4, strict=True)], dt / 6)


def wrap(x: Any, period: float = 2 * np.pi) -> Any:
    """The same place on a circle, within half a period of zero."""
    return x - period * np.rint(x * (1 / period))

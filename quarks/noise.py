"""Random numbers in bulk, and random numbers that a task can carry in its state."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from quarks.vectors import Array, Shape

_PAIRS = 16_384  # drawn at a time, so that the temporaries stay in cache
_MODULUS = 2.0**31 - 1


def normal(rng: np.random.Generator, shape: Shape) -> Array:
    """Standard normal float32 numbers, by Box-Muller: far quicker than `rng.standard_normal`."""
    count = math.prod(shape)
    values = np.empty(count + count % 2, np.float32)
    for start in range(0, len(values), 2 * _PAIRS):
        piece = values[start : start + 2 * _PAIRS].reshape(2, -1)
        bits = rng.bit_generator.random_raw(piece.shape[1]).view(np.int32)
        radius, angle = bits.astype(np.float32).reshape(2, -1)
        radius = np.sqrt(-2 * np.log((np.abs(radius) + 0.5) * 2.0**-31))
        angle *= math.pi * 2.0**-31
        np.cos(angle, out=piece[0])
        np.sin(angle, out=piece[1])
        piece *= radius
    return values[:count].reshape(shape)


def draw(stream: Any) -> tuple[Any, Any]:
    """A uniform number in (0, 1), and the stream moved on: chance inside a task's step.

    Start a stream with `rng.integers(1, 2**31 - 1)`. This is the Park-Miller generator, whose
    arithmetic is exact in float64, so both engines draw the same numbers.
    """
    stream = stream * 48271.0 % _MODULUS
    return stream / _MODULUS, stream

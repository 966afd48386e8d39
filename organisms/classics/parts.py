"""What the learners share: rows on the way in, and a net on the way out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from molecules import Layer
from organisms.descent.data import finite, read_rows
from organisms.network import Net, putWeights, stack
from quarks import Array, flatten

LARGEST_SQUARE = 5_000  # the side of a float64 matrix of 200 MB

_NUMBER_THEM = "Number the classes with: names, y = numpy.unique(y, return_inverse=True)."


def read_inputs(x: ArrayLike) -> Array:
    x = finite("x", x)
    if x.ndim != 2:
        raise ValueError(
            f"x must have shape (N, inputs), but has {x.shape}. For one input, use x[:, None]."
        )
    return np.ascontiguousarray(x, np.float64)


def read_numbers(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """The inputs, and the targets as (N, outputs)."""
    x, y = read_rows(x, y)
    if y.ndim > 2:
        raise ValueError(f"y must have shape (N,) or (N, outputs), but has {y.shape}.")
    return read_inputs(x), y.reshape(len(y), -1).astype(np.float64)


def read_classes(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """The inputs, and for each a row that is 1 at its class and 0 elsewhere."""
    if names := [label for label in np.ravel(y)[:1].tolist() if isinstance(label, str)]:
        raise ValueError(f"y must hold class indices, but holds {names[0]!r}. {_NUMBER_THEM}")
    x, y = read_numbers(x, y)
    if y.shape[1] != 1:
        raise ValueError(
            f"y must hold one class index a row, but has shape {y.shape}. "
            "For one-hot rows, use y.argmax(axis=1)."
        )
    classes = np.unique(y)
    if len(classes) < 2:
        raise ValueError(f"y needs two classes or more, but every row has class {classes[0]:g}.")
    if (classes != np.arange(len(classes))).any():
        found = ", ".join(f"{c:g}" for c in classes[:10]) + ", ..." * (len(classes) > 10)
        raise ValueError(
            f"y must hold the class indices 0, 1, 2, ... with none left out, but holds {found}. "
            + _NUMBER_THEM
        )
    return read_inputs(x), (y == classes).astype(np.float64)


def check_square(learner: str, count: int, things: str, fix: str) -> None:
    if count > LARGEST_SQUARE:
        raise ValueError(
            f"{learner} takes at most {LARGEST_SQUARE:,} {things}, since its memory grows with "
            f"their square, but got {count:,}. {fix}"
        )


def through(layer: Layer, x: Array) -> Array:
    """`x` after a layer that has no weights."""
    return layer.apply((), x, None)[0]


def with_ones(x: Array) -> Array:
    """One more column: the bias's input."""
    return np.column_stack([x, np.ones(len(x))])


def assemble(inputs: int, layers: Sequence[Layer], blocks: Sequence[Array]) -> Net:
    """The net of these layers, with a block of weights for each layer that has any."""
    return putWeights(stack(inputs, *layers), flatten(blocks))

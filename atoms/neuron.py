"""A neuron is one row: a weight for each input, then the bias. A block is rows stacked."""

import numpy as np
from numpy.typing import ArrayLike

from atoms.activations import ActivationLike, as_activation
from quarks import Array, Initializer, floats, frozen
from quarks.checks import limited, number, whole
from quarks.initializers import as_initializer


def create_neuron(inputs: int, *, seed: int = 0, init: str | Initializer = "glorot") -> Array:
    """`inputs` weights and then a bias, each drawn on its own."""
    inputs = limited(whole("inputs", inputs), "inputs")
    return frozen(as_initializer(init)((1, inputs + 1), seed)[0])


def fire(neuron: ArrayLike, x: ArrayLike, activation: ActivationLike = "tanh") -> Array:
    """activation(weights . x + bias), for one neuron or a block, on one input or rows of them.

    >>> float(fire([2, -1, 0.5], [1, 1], "identity"))
    1.5
    """
    neuron, x = _matching(neuron, x)
    y = as_activation(activation)(weigh(np.atleast_2d(neuron), np.atleast_2d(x)))
    y = y[..., 0, :] if x.ndim == 1 else y
    return y[..., 0][()] if neuron.ndim == 1 else y


def weigh(block: Array, x: Array) -> Array:
    """The sums inside `fire`: (..., neurons, weights) on (..., N, inputs) -> (..., N, neurons).

    A block with no column to spare has no biases.
    """
    inputs = x.shape[-1]
    z: Array
    if block.ndim == 3 and block.strides[0] == block.itemsize:  # nets interleaved: loop over them
        z = np.einsum("...oi,...ni->...no", block[..., :inputs], x)
    else:
        z = x @ block[..., :inputs].mT
    if block.shape[-1] > inputs:
        z += block[..., None, :, inputs]
    return z


def correct(neuron: ArrayLike, x: ArrayLike, error: ArrayLike, rate: float = 0.1) -> Array:
    """Move each weight by rate * error * its input, where the bias's input is 1.

    A block takes an error for each neuron. Rows of inputs take a row of errors each, and their
    corrections add up.

    >>> correct([0, 0, 0], [1, 2], error=1, rate=0.5)
    array([0.5, 1. , 0.5])
    """
    neuron, x = _matching(neuron, x)
    error = floats("error", error).astype(neuron.dtype)
    expected = x.shape[:-1] + neuron.shape[:-1]
    if error.shape != expected:
        raise ValueError(
            f"correct needs an error for each row and neuron, shape {expected}, "
            f"but got {error.shape}."
        )
    inputs = np.insert(x, x.shape[-1], 1, axis=-1)
    rows = list(range(x.ndim - 1))
    return frozen(neuron + number("rate", rate) * np.tensordot(error, inputs, (rows, rows)))


def _matching(neuron: ArrayLike, x: ArrayLike) -> tuple[Array, Array]:
    neuron, x = np.atleast_1d(floats("neuron", neuron)), np.atleast_1d(floats("x", x))
    if x.shape[-1] != neuron.shape[-1] - 1:
        raise ValueError(
            f"This neuron takes {neuron.shape[-1] - 1} inputs (its last weight is the bias), "
            f"but x has {x.shape[-1]}."
        )
    return neuron, x.astype(neuron.dtype, copy=False)

"""Atoms are neurons: a row of weights, a bias and an activation."""

from atoms.activations import (
    Activation,
    ActivationLike,
    as_activation,
    gaussian,
    leaky_relu,
    nearest,
    saturating,
)
from atoms.neuron import correct, create_neuron, fire, weigh

__all__ = [
    "Activation",
    "ActivationLike",
    "as_activation",
    "correct",
    "create_neuron",
    "fire",
    "gaussian",
    "leaky_relu",
    "nearest",
    "saturating",
    "weigh",
]

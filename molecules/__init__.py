"""Molecules are layers: immutable descriptions of what a block of neurons does."""

from molecules.dense_layer import Dense, dense
from molecules.dropout_layer import Dropout, dropout
from molecules.layer import Applied, Layer, Slopes
from molecules.normalize_layer import Normalize, normalize, standardize
from molecules.radial_layer import Radial, radial
from molecules.recurrent_layer import Recurrent, recurrent

__all__ = [
    "Applied",
    "Dense",
    "Dropout",
    "Layer",
    "Normalize",
    "Radial",
    "Recurrent",
    "Slopes",
    "dense",
    "dropout",
    "normalize",
    "radial",
    "recurrent",
    "standardize",
]

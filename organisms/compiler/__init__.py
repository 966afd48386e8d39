"""Turns elementwise NumPy code into SIMD machine code.

A task's physics, an activation, a loss and an optimiser are each written once, for NumPy arrays.
Called on `Value`s instead, the same function writes its arithmetic into a `Program`.
"""

from organisms.compiler.crew import Crew
from organisms.compiler.elementary import trace
from organisms.compiler.machine import (
    LANES,
    Kernel,
    accumulators,
    aligned_zeros,
    choose_engine,
    register_lanes,
)
from organisms.compiler.program import Buffer, Program
from organisms.compiler.values import Uncompilable, Value, fma

__all__ = [
    "LANES",
    "Buffer",
    "Crew",
    "Kernel",
    "Program",
    "Uncompilable",
    "Value",
    "accumulators",
    "aligned_zeros",
    "choose_engine",
    "fma",
    "register_lanes",
    "trace",
]

"""Turns elementwise NumPy code into SIMD machine code.

A task's physics, an activation, a loss and an optimiser are each written once, for NumPy arrays.
Called on `Value`s instead, the same function writes its arithmetic into a `Program`.
"""

from organisms.engine.crew import Crew
from organisms.engine.fallback import FallbackWarning, Uncompilable, Unsupported
from organisms.engine.machine import (
    LANES,
    Kernel,
    accumulators,
    aligned_zeros,
    choose_engine,
    installed,
    register_lanes,
)
from organisms.engine.program import Buffer, Program
from organisms.engine.tracing import trace
from organisms.engine.values import Value, fma

__all__ = [
    "LANES",
    "Buffer",
    "Crew",
    "FallbackWarning",
    "Kernel",
    "Program",
    "Uncompilable",
    "Unsupported",
    "Value",
    "accumulators",
    "aligned_zeros",
    "choose_engine",
    "fma",
    "installed",
    "register_lanes",
    "trace",
]

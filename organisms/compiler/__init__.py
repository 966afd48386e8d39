"""Turns elementwise NumPy code into SIMD machine code.

A task's physics, an activation, a loss and an optimiser are each written once, for NumPy arrays.
Called on `Value`s instead, the same function writes its arithmetic into a `Program`.
"""

from organisms.compiler.elementary import trace
from organisms.compiler.machine import LANES, Kernel, accumulators, aligned_zeros, choose_engine, register_lanes
from organisms.compiler.crew import Crew
from organisms.compiler.program import Buffer, Program
from organisms.compiler.values import Uncompilable, Value, fma

__all__ = [
    "LANES",
    "Buffer",
    "Kernel",
    "Program",
    "Uncompilable",
    "Value",
    "accumulators",
    "choose_engine",
    "aligned_zeros",
    "register_lanes",
    "Crew",
    "fma",
    "trace",
]

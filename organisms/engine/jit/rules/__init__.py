"""The few operations that write LLVM themselves. `library` builds all others on them."""

from organisms.engine.jit.rules import calls, foreign, numbers, objects, operators, sequences

__all__ = ["calls", "foreign", "numbers", "objects", "operators", "sequences"]

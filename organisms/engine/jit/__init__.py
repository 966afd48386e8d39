"""Compiles a world that is written as plain Python, through Numba."""

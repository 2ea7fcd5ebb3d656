"""Numba compilation: the JIT decorator, its disk cache, and compiled primitives."""

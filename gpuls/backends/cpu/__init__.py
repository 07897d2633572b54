"""The Numba backend: traced formulas in SIMD loops, on a pool of threads."""

"""The CUDA backend: traced formulas in the kernels of `gpuls.kernels`, launched by CuPy."""

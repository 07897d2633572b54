"""A CUDA card and CuPy, imitated on the CPU, so the real kernels and host code run anywhere."""

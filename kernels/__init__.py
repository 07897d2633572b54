"""CUDA C++ sources, installed as `gpuls.kernels` and compiled on first use."""

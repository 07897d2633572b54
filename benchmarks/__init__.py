"""gpuls beside its peers: run `python -m benchmarks`."""

"""Benchmarks: each module times one interface beside its peers. `make bench` runs them all."""

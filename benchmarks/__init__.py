"""Benchmarks: each module here times one interface beside its peers. `make bench` runs them all."""

"""What the benchmarks share: timing, peers and charts."""

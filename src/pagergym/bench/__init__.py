"""Benchmarks: one module per topic."""

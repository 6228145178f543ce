"""Benchmarks, their baselines, and the findings that are not sweeps."""

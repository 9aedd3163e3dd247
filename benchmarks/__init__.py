"""Davy's benchmarks. Run them with `python -m benchmarks`; docs/benchmarks.md gives the methods."""

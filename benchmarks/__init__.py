"""Measurements of the advisor's claims. `python -m benchmarks --help` lists them."""

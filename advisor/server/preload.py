"""Imported once by the process from which jobs are forked, so that each starts with the libraries loaded."""

import gc
from importlib import import_module

from advisor.registry import installed

for module in ("advisor.server.work", "advisor.display.plotting", "jinja2", "numba", "scipy.stats"):
    import_module(module)
installed()
gc.freeze()

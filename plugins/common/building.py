"""Builders that import an estimator's module only when one is built."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from advisor.plugin import Context, Params


def lazily(path: str) -> Callable[..., Any]:
    """The class or function at `package.module.name` below `advisor_plugins`."""
    module, _, name = path.rpartition(".")
    return lambda *arguments: getattr(import_module(f"advisor_plugins.{module}"), name)(*arguments)


class Extractor:
    """A reducer that learns nothing."""

    def __init__(self, params: Params, context: Context) -> None:
        self.params, self.context = params, context

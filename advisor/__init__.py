"""Which model can a small clinical sample support, and how good is it really?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from advisor.api import check, init, load, plugins, run, screen
    from advisor.errors import AdvisorError, DataError, InputError, SpecError
    from advisor.estimators import AdvisorClassifier, AdvisorRegressor, AdvisorSurvival
    from advisor.runs.run import Run

__all__ = [
    "AdvisorClassifier",
    "AdvisorError",
    "AdvisorRegressor",
    "AdvisorSurvival",
    "DataError",
    "InputError",
    "Run",
    "SpecError",
    "check",
    "init",
    "load",
    "plugins",
    "run",
    "screen",
]


def __getattr__(name: str) -> Any:
    # Loading on first use keeps `advisor --help` instant.
    if name not in __all__:
        raise AttributeError(f"module 'advisor' has no attribute {name!r}")
    home = "errors" if name.endswith("Error") else "estimators" if name.startswith("Advisor") else "api"
    return getattr(import_module(f"advisor.{home}"), name)

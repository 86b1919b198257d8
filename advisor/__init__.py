"""Which model can a small clinical sample support, and how good is it really?"""

import re
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from advisor.api import check, init, load, plugins, refit, run, schema, screen, update
    from advisor.authoring.api import check_plugin, new_plugin, trust_plugin
    from advisor.errors import AdvisorError, AdvisorWarning, DataError, InputError, SpecError
    from advisor.estimators import AdvisorClassifier, AdvisorRegressor, AdvisorSurvival
    from advisor.exporting.api import export
    from advisor.nightly.api import acknowledge, log, promote, rollback, triage
    from advisor.outside_models import explain
    from advisor.runs.run import Run

__all__ = [
    "AdvisorClassifier",
    "AdvisorError",
    "AdvisorRegressor",
    "AdvisorSurvival",
    "AdvisorWarning",
    "DataError",
    "InputError",
    "Run",
    "SpecError",
    "acknowledge",
    "check",
    "check_plugin",
    "explain",
    "export",
    "init",
    "load",
    "log",
    "new_plugin",
    "plugins",
    "promote",
    "refit",
    "rollback",
    "run",
    "schema",
    "screen",
    "triage",
    "trust_plugin",
    "update",
]
_HOMES = {
    "errors": r".*(Error|Warning)",
    "estimators": r"Advisor.*",
    "authoring.api": r".*_plugin",
    "nightly.api": r"triage|promote|rollback|acknowledge|log",
    "exporting.api": r"export",
    "outside_models": r"explain",
    "api": r".*",
}


def __getattr__(name: str) -> Any:
    # Loading on first use keeps `advisor --help` instant.
    if name not in __all__:
        raise AttributeError(f"module 'advisor' has no attribute {name!r}")
    home = next(module for module, names in _HOMES.items() if re.fullmatch(names, name))
    return getattr(import_module(f"advisor.{home}"), name)

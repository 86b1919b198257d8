"""Classes, ordered classes, regression and survival."""

from advisor.plugin import Task, hookimpl

from .classification import Classification
from .ordinal import Ordinal
from .regression import Regression
from .survival import Survival


@hookimpl
def advisor_tasks() -> list[type[Task]]:
    return [Classification, Regression, Survival, Ordinal]

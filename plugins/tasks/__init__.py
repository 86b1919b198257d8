"""Classification, regression and right-censored survival."""

from advisor.plugin import Task, hookimpl

from .classification import Classification
from .regression import Regression
from .survival import Survival


@hookimpl
def advisor_tasks() -> list[type[Task]]:
    return [Classification, Regression, Survival]

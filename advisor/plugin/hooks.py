"""Everything that a plugin can add. Each hook is called once, when plugins load, and returns a list."""

import pluggy

from advisor.plugin.components import Example, Family, Reducer
from advisor.plugin.explaining import Explainer
from advisor.plugin.reading import Reader
from advisor.plugin.task import Task

hookspec = pluggy.HookspecMarker("advisor")
hookimpl = pluggy.HookimplMarker("advisor")


@hookspec
def advisor_tasks() -> list[type[Task]]:
    """Kinds of outcome: what `task:` can name."""
    raise NotImplementedError


@hookspec
def advisor_examples() -> list[Example]:
    """Named data sets: what `data: example:NAME` can name."""
    raise NotImplementedError


@hookspec
def advisor_readers() -> list[Reader]:
    """Ways to turn a column of file paths into arrays: what `inputs:` can name."""
    raise NotImplementedError


@hookspec
def advisor_reducers() -> list[Reducer]:
    """Steps before a model that shrink its input: what `reducers:` can name."""
    raise NotImplementedError


@hookspec
def advisor_families() -> list[Family]:
    """Model families with their capacity formulas: what `models:` can name."""
    raise NotImplementedError


@hookspec
def advisor_explainers() -> list[Explainer]:
    """Ways to explain one prediction of a fitted model."""
    raise NotImplementedError

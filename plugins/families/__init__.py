"""Model families for tables. The declarations load no estimator code; `build` does, in the worker that fits."""

from advisor.plugin import Family, hookimpl

from . import declared_linear, declared_nonlinear


@hookimpl
def advisor_families() -> list[Family]:
    return [*declared_linear.FAMILIES, *declared_nonlinear.FAMILIES]

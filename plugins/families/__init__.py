"""Model families for tables. The declarations load no estimator code; `build` does, in the worker that fits."""

from advisor.plugin import Family, hookimpl

from . import catalogue_libraries, catalogue_linear, catalogue_nonlinear


@hookimpl
def advisor_families() -> list[Family]:
    return [*catalogue_linear.FAMILIES, *catalogue_nonlinear.FAMILIES, *catalogue_libraries.FAMILIES]

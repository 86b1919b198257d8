"""What the built-in estimators take half a second to load: their modules, and numba's compiler."""

from importlib import import_module

from ..common.compiling import compiled


@compiled()
def _nothing() -> None:
    pass


def preload() -> None:
    """Compiles no estimator, since that can take longer than a budget allows and only a worker can be stopped."""
    _nothing()
    for name in ("pairwise", "kernel", "trees", "boosting"):
        import_module(f"{__package__}.{name}")

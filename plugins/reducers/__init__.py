"""Steps that shrink a table before the model sees it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from advisor.plugin import Formula, Profile, Reducer, Space, hookimpl

from ..capacity.spectra import components_for
from ..common.building import lazily
from ..families.spaces import ALL_TASKS


def _sizes(most: int) -> list[int]:
    return [size for size in (5, 15, 45) if size <= most / 2] or [max(1, most // 2)]


def _whitened(count: int, profile: Profile) -> Profile:
    count = max(1, min(count, profile.d))
    return replace(profile, d=count, indicators=0, spectrum=Profile.flat_spectrum(profile.n, count))


def _is_wide(profile: Profile) -> bool:
    return profile.d >= 30 and profile.d > profile.m / 8


def _never(profile: Profile) -> bool:
    return False


def _subset_sizes(profile: Profile) -> Space:
    return {"features": [size for size in (2, 4, 8, 16, 32) if size < profile.d] or [1]}


def _selector(
    name: str,
    estimator: str,
    description: str,
    space: Callable[[Profile], Space] = _subset_sizes,
    offered: Callable[[Profile], bool] = _never,
    **declared: Any,
) -> Reducer:
    return Reducer(
        name=name,
        description=description,
        tasks=ALL_TASKS,
        space=space,
        build=lazily(f"reducers.selectors.{estimator}"),
        # Which columns stay depends on the outcome, so their spectrum is unknown to the screen.
        effect=lambda params, profile: _whitened(params["features"], profile),
        capacity=Formula("V + sqrt(features) * ln(max(1, d / features))"),
        adaptation="simplify",
        offered=offered,
        rescues=offered is not _never,
        **declared,
    )


@hookimpl
def advisor_reducers() -> list[Reducer]:
    components = lazily("reducers.transformers.PrincipalComponents")
    return [
        Reducer(
            name="pca",
            description="the leading principal components, each scaled to unit variance",
            tasks=ALL_TASKS,
            space=lambda profile: {"components": _sizes(profile.rank)},
            build=components,
            effect=lambda params, profile: _whitened(params["components"], profile),
            offered=_is_wide,
        ),
        Reducer(
            name="pca_variance",
            description="as many principal components as explain a share of the variance",
            tasks=ALL_TASKS,
            space={"variance": [0.8, 0.9, 0.96, 0.99]},
            build=components,
            effect=lambda params, profile: _whitened(components_for(params["variance"], profile.spectrum), profile),
            offered=_never,
            rescues=False,
        ),
        _selector(
            "univariate",
            "Variance",
            "the columns most strongly associated with the outcome, one at a time",
            lambda profile: {"features": _sizes(profile.d)},
            _is_wide,
        ),
        _selector("within_variance", "Variance", "the columns of least within-class variance"),
        _selector("between_variance", "Variance", "the columns of most between-class variance"),
        _selector("variance_ratio", "Variance", "the columns of least within-class over between-class variance"),
        _selector(
            "sequential",
            "Sequential",
            "forward selection by inner cross-validation",
            needs_groups=True,
            cost=lambda params, profile: params["features"] * (3e-4 + 2e-8 * profile.n * profile.d),
        ),
        _selector(
            "rfecv",
            "Rfecv",
            "recursive elimination, with the size chosen by inner cross-validation",
            needs_groups=True,
            cost=lambda params, profile: 0.01 + 2e-9 * profile.n * profile.d * min(profile.n, profile.d),
        ),
        _selector(
            "qcfe",
            "Qcfe",
            "columns that correlate with the outcome and not with each other, by a genetic search",
            lambda profile: {**_subset_sizes(profile), "alpha": [0.5]},
            cost=lambda params, profile: 0.1 + 4e-6 * params["features"] * profile.n + 5e-5 * profile.d,
        ),
    ]

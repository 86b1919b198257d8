"""Steps that shrink a table before the model sees it."""

from dataclasses import replace

from advisor.plugin import Formula, Params, Profile, Reducer, hookimpl

from ..families.declaring import ALL_TASKS
from .transformers import PrincipalComponents, UnivariateSelection


def _sizes(profile: Profile, most: int) -> list[int]:
    return [size for size in (5, 15, 45) if size <= most / 2] or [max(1, most // 2)]


def _whitened(count: int, profile: Profile) -> Profile:
    return replace(profile, d=count, indicators=0, spectrum=Profile.flat_spectrum(profile.n, count))


def _is_wide(profile: Profile) -> bool:
    return profile.d >= 30 and profile.d > profile.m / 8


def _after_selection(params: Params, profile: Profile) -> Profile:
    # Which columns stay depends on the outcome, so their spectrum is unknown to the screen.
    return _whitened(params["features"], profile)


@hookimpl
def advisor_reducers() -> list[Reducer]:
    return [
        Reducer(
            name="pca",
            description="the leading principal components, each scaled to unit variance",
            tasks=ALL_TASKS,
            space=lambda profile: {"components": _sizes(profile, profile.rank)},
            build=lambda params, context: PrincipalComponents(params["components"]),
            effect=lambda params, profile: _whitened(params["components"], profile),
            adaptation="reduce the domain",
            offered=_is_wide,
        ),
        Reducer(
            name="univariate",
            description="the columns most strongly associated with the outcome, one at a time",
            tasks=ALL_TASKS,
            space=lambda profile: {"features": _sizes(profile, profile.d)},
            build=lambda params, context: UnivariateSelection(params["features"], context.task),
            effect=_after_selection,
            capacity=Formula("V + sqrt(features) * ln(d / features)"),
            adaptation="simplify",
            offered=_is_wide,
        ),
    ]

"""The families that are linear in their features: search spaces, capacity formulas and predicted costs."""

from typing import Any

from advisor.plugin import Family, Formula, Params, Profile, Space

from .. import capacity
from ..capacity.spectra import ridge_df
from .sizes import BENT_COLUMNS
from .spaces import ALL_TASKS, CLASSIFICATION, REGRESSION, SURVIVAL, df_ladder, doubling, family, rising_in

TARGET_DF = Formula("df + 1", "df")


def decomposition_cost(rows: int, columns: int) -> float:
    side = min(rows, columns)
    return 1e-3 + 1.5e-10 * rows * columns * side + 3e-10 * side**3 + 2e-8 * rows * side


def _ridge(name: str, estimator: str, task: str, description: str, **declared: Any) -> Family:
    return family(
        name,
        estimator,
        description=description,
        tasks=[task],
        space=lambda profile: {"df": df_ladder(profile.rank)},
        path="df",
        capacity=TARGET_DF,
        richness=rising_in("df"),
        cost=lambda params, profile: decomposition_cost(profile.n, profile.d) * (1 if "baseline" in declared else 4),
        linear="baseline" in declared,
        additive="baseline" not in declared,
        **declared,
    )


def _sparse_cost(df: float, profile: Profile) -> float:
    return 1e-3 + 3e-8 * profile.n * profile.outputs * (profile.d + 5 * df)


def _spline_columns(knots: int, profile: Profile) -> int:
    return profile.d + knots * (profile.d - profile.indicators)


def _spline_space(profile: Profile) -> Space:
    rank = min(profile.n - 1, _spline_columns(6, profile))
    return {"df": df_ladder(rank), "knots": [3, 6, 12], "bend": [0.15, 0.4, 1.0]}


def _pairwise_cost(params: Params, profile: Profile) -> float:
    columns = _spline_columns(params["knots"], profile)
    kept = min(columns, profile.d + params["knots"] * BENT_COLUMNS) + 28
    return decomposition_cost(profile.n, kept) + decomposition_cost(min(profile.n, 2000), columns) / 2


def _spline_richness(params: Params, profile: Profile) -> tuple[float, ...]:
    # Knots beyond what the degrees of freedom can pay for add cost and no resolution.
    return params["df"], min(params["knots"], max(6, 3 * params["df"] / profile.d))


FAMILIES = [
    _ridge(
        "logistic",
        "linear.Ridge",
        CLASSIFICATION,
        "ridge logistic regression",
        baseline=True,
        bayesian="bayesian_logistic",
        reducible=True,
        prior=1.2,
    ),
    _ridge("linear", "linear.Ridge", REGRESSION, "ridge regression", baseline=True, reducible=True, prior=1.2),
    _ridge("cox", "linear.Ridge", SURVIVAL, "ridge Cox regression", baseline=True, reducible=True, prior=1.2),
    family(
        "lasso",
        "linear.Lasso",
        description="linear, logistic or Cox regression with a lasso penalty",
        tasks=ALL_TASKS,
        space=lambda profile: {
            "nonzeros": sorted({*doubling(1, profile.rank), *doubling(3, profile.rank), profile.rank})
        },
        path="nonzeros",
        linear=True,
        prior=0.5,
        capacity=capacity.LASSO,
        richness=rising_in("nonzeros"),
        cost=lambda params, profile: _sparse_cost(params["nonzeros"], profile),
    ),
    family(
        "elastic_net",
        "linear.ElasticNet",
        description="linear, logistic or Cox regression with both penalties",
        tasks=ALL_TASKS,
        space=lambda profile: {"df": df_ladder(profile.rank), "l1_share": [0.05, 0.2, 0.5]},
        path="df",
        starts=[{"l1_share": 0.2}],
        linear=True,
        prior=0.5,
        capacity=TARGET_DF,
        richness=rising_in("df"),
        flavours=["l1_share"],
        cost=lambda params, profile: _sparse_cost(params["df"], profile),
    ),
    family(
        "bayesian_logistic",
        "linear.BayesianLogistic",
        description="logistic regression averaged over a Laplace posterior",
        tasks=[CLASSIFICATION],
        space={"prior_sd": [round(0.01 * 1.6**step, 3) for step in range(13)]},
        path="prior_sd",
        richness=rising_in("prior_sd"),
        prior=0.5,
        capacity=Formula(
            "df + 1",
            "df",
            {
                "df": lambda params, profile: ridge_df(
                    profile.spectrum * profile.m / profile.n / 4, params["prior_sd"] ** -2
                )
            },
        ),
        cost=lambda params, profile: (2 + profile.outputs) * decomposition_cost(profile.n, profile.d),
    ),
    family(
        "splines",
        "linear.Splines",
        description="additive piecewise-linear splines",
        tasks=ALL_TASKS,
        space=_spline_space,
        path="df",
        starts=[{"knots": 6, "bend": 0.4}],
        prior=0.4,
        capacity=TARGET_DF,
        richness=_spline_richness,
        flavours=["bend"],
        cost=lambda params, profile: decomposition_cost(profile.n, _spline_columns(params["knots"], profile)),
        reducible=True,
        additive=True,
    ),
    family(
        "points",
        "points.Points",
        description="an integer score of a few items, for `points: true`",
        tasks=ALL_TASKS,
        inputs=["raw"],
        space={"prior_sd": [0.15, 0.3, 0.6, 1.2], "items": [6]},
        path="prior_sd",
        capacity=Formula("min(items, d) * (1 + ln(1 + d / items)) * prior_sd**0.3 + 1", "heuristic"),
        richness=rising_in("prior_sd"),
        flavours=["items"],
        cost=lambda params, profile: 5e-3 + 1e-7 * profile.n * profile.d * params["items"],
        offered=lambda profile: False,
        gives_points=True,
    ),
    family(
        "pairwise",
        "pairwise.Pairwise",
        description="additive splines with learned column scales, and products of the foremost columns",
        tasks=ALL_TASKS,
        space=lambda profile: {**_spline_space(profile), "knots": [6], "bend": [0.4, 1.0], "interaction": [0.1, 0.25]},
        path="df",
        starts=[{"bend": 0.4, "interaction": 0.25}],
        prior=2,
        capacity=Formula("df * (1 + ln(1 + d))**0.2 + 1", "df"),
        richness=rising_in("df"),
        flavours=["bend", "interaction"],
        cost=_pairwise_cost,
    ),
    _ridge("exponential", "parametric.Exponential", SURVIVAL, "exponential survival with a ridge penalty", prior=0.2),
    _ridge("weibull", "parametric.Weibull", SURVIVAL, "Weibull survival with a ridge penalty", prior=0.2),
    _ridge("log_logistic", "parametric.LogLogistic", SURVIVAL, "log-logistic survival with a ridge penalty", prior=0.3),
    _ridge("log_normal", "parametric.LogNormal", SURVIVAL, "log-normal survival with a ridge penalty", prior=0.5),
]

"""The PAC relation and the published capacity formulas, against values worked from the papers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013
from samples import profile
from scipy.stats import chi2

from advisor.plugin import Outcome
from advisor.screening.pac import Distance, predicted_gap
from advisor_plugins import capacity
from advisor_plugins.capacity.spectra import penalty_for, ridge_df
from advisor_plugins.families.linear import laplace_covariance


@pytest.mark.parametrize("freedom", [2, 6, 40])
@pytest.mark.parametrize("delta", [0.01, 0.05, 0.2, 0.5])
def test_epsilon_is_a_quantile_of_a_scaled_chi_square(freedom, delta):
    expected = 0.1 * np.sqrt(chi2.isf(delta, freedom) / chi2.median(freedom))
    assert Distance(0.1, freedom).epsilon(delta) == approx(expected, rel=0.012)


@given(st.floats(1, 100), st.floats(1e-4, 0.6))
def test_the_rate_is_the_slope_of_epsilon(freedom, delta):
    distance, step = Distance(0.1, freedom), delta * 1e-4
    slope = (distance.epsilon(delta + step) - distance.epsilon(delta - step)) / (2 * step)
    assert distance.rate(delta) == approx(slope, rel=1e-5)


def test_the_predicted_gap_is_the_square_of_the_thesis_index():
    assert predicted_gap(11, 11 / 200) ** 0.5 == approx(0.26453, abs=5e-6)


@pytest.mark.parametrize(
    ("formula", "params", "sizes", "expected"),
    [
        (capacity.MOVEMENT, {"freedoms": 4, "relations": 3}, {}, 12),
        (capacity.SIAMESE, {"kernels": 64, "dimensions": 2}, {}, 576),
        (capacity.SIAMESE, {"kernels": 64, "dimensions": 3}, {}, 1728),
    ],
)
def test_published_capacity(formula, params, sizes, expected):
    assert formula(params, profile(**sizes)) == expected


def test_a_formula_prints_what_it_evaluates():
    assert capacity.SIAMESE.filled({"kernels": 8, "dimensions": 2}, profile()) == "8 * 3**2"


def test_kernel_ridge_degrees_of_freedom():
    assert ridge_df(np.linalg.eigvalsh(np.eye(4)), 1) == 2


@given(st.floats(0.1, 29))
def test_the_penalty_is_solved_for_a_target(df):
    spectrum = np.geomspace(1e3, 1e-6, 30)
    assert ridge_df(spectrum, penalty_for(df, spectrum)) == approx(df, rel=1e-3)


def test_laplace_posterior():
    from advisor.plugin import Context
    from advisor_plugins.families.likelihood import Response
    from advisor_plugins.families.penalised import ridge_path

    X, response = (
        np.array([[1.0], [-1], [1], [-1]]),
        Response.of(Outcome(np.array([1, 1, 0, 0])), Context("classification", 0)),
    )
    ((mean, intercept, scores),) = ridge_path(X, response, [1.0], as_df=False)
    assert (mean.item(), intercept.item()) == approx((0, 0))
    assert laplace_covariance(X, response.slopes(scores)[1][0], 1.0).item() == approx(0.5)

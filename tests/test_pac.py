"""The PAC relation and the published capacity formulas, against values worked from the papers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013
from samples import profile

from advisor.screening.pac import Agnostic, Realisable
from advisor_plugins import capacity
from advisor_plugins.capacity.spectra import penalty_for, ridge_df
from advisor_plugins.families.linear import laplace_covariance


@pytest.mark.parametrize(
    ("form", "epsilon", "needed", "rate"),
    [(Agnostic, 0.26453, 1399.57, -0.189011), (Realisable, 0.12803, 283.24, -0.069950)],
)
def test_both_forms(form, epsilon, needed, rate):
    relation = form(0.05)
    found = relation.epsilon(11, 200)
    assert found == approx(epsilon, abs=5e-6)
    assert relation.sample(11, 0.1) == approx(needed, abs=0.005)
    assert relation.rate(11, found) == approx(rate, abs=5e-7)
    difference = (form(0.05 + 1e-6).epsilon(11, 200) - form(0.05 - 1e-6).epsilon(11, 200)) / 2e-6
    assert relation.rate(11, found) == approx(difference, abs=1e-6)


def test_slopes_of_the_agnostic_form():
    relation = Agnostic(0.05)
    assert relation.capacity_slope(11, relation.epsilon(11, 200)) == approx(0.0094506, abs=5e-8)
    assert relation.rate(1000, relation.epsilon(1000, 200)) == approx(-0.022327, abs=5e-7)


@given(st.sampled_from([Agnostic, Realisable]), st.floats(0.5, 1e5), st.floats(10, 1e5), st.floats(0.5, 5))
def test_epsilon_inverts_the_sample_size(form, V, m, constant):
    relation = form(0.05)
    assert relation.sample(V, relation.epsilon(V, m, constant), constant) == approx(m, rel=1e-6)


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

    X, response = np.array([[1.0], [-1], [1], [-1]]), Response.of(np.array([1, 1, 0, 0]), Context("classification", 0))
    ((mean, intercept, scores),) = ridge_path(X, response, [1.0], as_df=False)
    assert (mean.item(), intercept.item()) == approx((0, 0))
    assert laplace_covariance(X, response.slopes(scores)[1][0], 1.0).item() == approx(0.5)

"""The PAC relation and the published capacity formulas, against values worked from the papers."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013
from samples import profile

from advisor.screening.pac import Agnostic, Realisable, finite_class_sample, vapnik_gap
from advisor_plugins import capacity
from advisor_plugins.families.linear import laplace_covariance
from advisor_plugins.spectra import penalty_for, ridge_df


def test_finite_class():
    assert finite_class_sample(1000, 0.1, 0.05) == approx(99.03, abs=0.005)
    assert math.ceil(finite_class_sample(1000, 0.1, 0.05)) == 100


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


def test_vapnik_bound():
    assert vapnik_gap(11, 200, 0.05) == approx(0.52398, abs=5e-6)
    assert vapnik_gap(11, 9769, 0.05) <= 0.1 < vapnik_gap(11, 9768, 0.05)


@pytest.mark.parametrize(
    ("formula", "params", "sizes", "expected"),
    [
        (capacity.SUM_OF_PRODUCTS, {"factors": [[2, 3], [4, 5]], "remainder": 1}, {}, 27),
        (capacity.MOVEMENT, {"freedoms": 4, "relations": 3}, {}, 12),
        (capacity.SIAMESE, {"kernels": 64, "dimensions": 2}, {}, 576),
        (capacity.SIAMESE, {"kernels": 64, "dimensions": 3}, {}, 1728),
        (capacity.LINEAR, {}, {}, 11),
        (capacity.RIDGE, {"penalty": 1}, {"spectrum": [9, 1]}, 2.4),
        (capacity.STUMP, {}, {"d": 1}, 2),
        (capacity.STUMP, {}, {"d": 10}, 6),
        (capacity.STUMP, {}, {"d": 100}, 9),
        (capacity.VOTE, {"models": 10, "v": 6}, {}, approx(1032.18, abs=0.005)),
        (capacity.NEIGHBOURS, {"k": 5}, {}, 40),
        (capacity.MARGIN, {"radius": 1, "margin": 0.5}, {}, 5),
        (capacity.POLYNOMIAL, {"degree": 2}, {}, 66),
        (capacity.RELU_NETWORK, {"hidden": 8}, {}, approx(1280.4, abs=0.05)),
        (capacity.RELU_NETWORK_EXPLICIT, {"hidden": 8}, {}, approx(1721, abs=0.5)),
    ],
)
def test_published_capacity(formula, params, sizes, expected):
    assert formula(params, profile(**sizes)) == expected


def test_a_formula_prints_what_it_evaluates():
    assert capacity.RELU_NETWORK.filled({"hidden": 8}, profile()) == "97 * 2 * log2(97)"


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

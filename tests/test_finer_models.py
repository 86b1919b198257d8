"""An outcome with little noise calls for finer models, and a noisy one is spared them."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from samples import noise, spec_for, with_status
from sklearn.ensemble import HistGradientBoostingRegressor

import advisor
from advisor.plugin import Context
from advisor_plugins.families.boosting import FineBoosting
from advisor_plugins.families.linear import Splines
from advisor_plugins.families.pairwise import Pairwise


def codes(rows, levels, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 5))).add_prefix("x").assign(code=random.integers(levels, size=rows))
    effect = np.random.default_rng(0).normal(size=levels)[frame.code] + 2 * frame.code / levels
    return frame, effect + random.normal(0, 0.1, rows)


def families(run):
    return {each["family"] for each in with_status(run, "validated")}


def test_a_default_run_learns_a_jagged_outcome_as_well_as_boosting_with_tiny_leaves():
    (X, y), (new, truth) = codes(500, 60, 1), codes(1000, 60, 2)
    run = advisor.run(spec_for("regression"), X.assign(y=y), jobs=1)
    peer = HistGradientBoostingRegressor(min_samples_leaf=2).fit(X, y).score(new, truth)
    assert run.score(new.assign(y=truth)) > max(peer, 0.95)
    assert run.result["recommended"]["members"][0]["family"] == "fine_boosting"


def test_noise_is_spared_the_finer_models_unless_the_spec_names_them():
    data = noise(120, 5, 0)
    assert "fine_boosting" not in families(advisor.run(spec_for("classification", folds=3), data, jobs=1))
    named = spec_for("classification", models=["logistic", "fine_boosting"], effort="quick")
    assert families(advisor.run(named, data, jobs=1)) == {"logistic", "fine_boosting"}


def test_fine_boosting_tells_apart_more_values_than_a_column_has_bins():
    (X, y), (new, truth) = codes(1500, 150, 1), codes(1000, 150, 2)
    model = FineBoosting({"rounds": 384, "depth": 4}, Context("regression", 0)).fit(X.to_numpy(), y.to_numpy())
    assert np.mean((model.predict(new.to_numpy()) - truth) ** 2) < 0.05 * truth.var()


@pytest.mark.parametrize("columns", [6, 40])
def test_pairwise_terms_find_a_product_that_splines_cannot(columns):
    random = np.random.default_rng(0)
    X = random.normal(size=(1400, columns))
    truth = X[:, 1] + X[:, 4] + np.abs(X[:, 3]) + X[:, 1] * X[:, 4]
    y, params = truth + random.normal(0, 0.5, 1400), {"df": 45, "knots": 6, "bend": 0.4, "interaction": 0.25}

    def error(model):
        fitted = model(params, Context("regression", 0)).fit(X[:400], y[:400])
        return np.mean((fitted.predict(X[400:]) - truth[400:]) ** 2)

    assert error(Splines) == approx(1.2, abs=0.35)  # the product's variance is 1
    assert error(Pairwise) < 0.3

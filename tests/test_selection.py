"""The selection criteria, PCA, and what a result says about them."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from samples import TASKS, cohort, noise, quick, with_status
from sklearn.feature_selection import RFE, SequentialFeatureSelector, f_classif
from sklearn.linear_model import LinearRegression, Ridge

import advisor
from advisor.plugin import Context
from advisor.spec.loading import load_spec
from advisor_plugins.capacity.spectra import components_for
from advisor_plugins.reducers import selectors
from advisor_plugins.reducers.criteria import EnsembleQuality, standardised, targets_of, variances
from advisor_plugins.reducers.transformers import PrincipalComponents

SIX = ["within_variance", "between_variance", "variance_ratio", "sequential", "rfecv", "qcfe"]
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 10)) @ (np.eye(10) + 0.3 * RANDOM.normal(size=(10, 10)))
SCORE = X[:, :4] @ [1, -0.7, 0.5, 0.3] + RANDOM.normal(size=80)


def kept(selector, size, y=SCORE, task="regression", table=X, seed=0):
    return set(selector({"features": size, "alpha": 0.5}, Context(task, seed)).fit(table, y).get_support())


def test_criteria_test_values():
    table, targets = np.array([[0.0, 0], [2, 4], [4, 1], [6, 5]]), targets_of(np.array([0, 0, 1, 1]), "classification")
    within, between = variances(table, targets)
    assert [*within, *between] == pytest.approx([1, 4, 4, 0.25])
    assert within.sum() / between.sum() == pytest.approx(1.17647, abs=5e-6)
    assert EnsembleQuality(table, targets, 0.5)(np.array([[0, 1]]))[0] == pytest.approx(0.24309, abs=5e-6)


def test_sorting_solves_all_three_variance_criteria():
    y = np.digitize(SCORE, [-1, 1])
    within, between = variances(standardised(X), targets_of(y, "classification"))
    subsets = np.array(list(combinations(range(10), 3)))
    costs = within[subsets].sum(1), -between[subsets].sum(1), within[subsets].sum(1) / between[subsets].sum(1)
    chosen = kept(selectors.Variance, 3, y, "classification")
    assert [set(subsets[each.argmin()]) for each in costs] == [chosen] * 3
    assert chosen == set(np.argsort(-f_classif(X, y)[0])[:3])


@pytest.mark.parametrize("seed", range(5))
def test_the_genetic_search_matches_exhaustive_search(seed, monkeypatch):
    monkeypatch.setattr(EnsembleQuality, "greedy", lambda self, size, first: [7, 8, 9])
    y, subsets = X @ np.random.default_rng(seed).normal(size=10), np.array(list(combinations(range(10), 3)))
    best = subsets[EnsembleQuality(X, y[:, None], 0.5)(subsets).argmax()]
    assert kept(selectors.Qcfe, 3, y, seed=seed) == set(best)


def test_sequential_selection_and_elimination_agree_with_scikit_learn():
    folds = [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in selectors.inner_folds(np.arange(80), 0)]
    theirs = SequentialFeatureSelector(
        LinearRegression(), n_features_to_select=6, scoring="neg_mean_squared_error", cv=folds
    )
    assert kept(selectors.Sequential, 6) == set(theirs.fit(X, SCORE).get_support(True))
    path = [set(own) for own, _ in selectors.elimination(standardised(X), (SCORE - SCORE.mean())[:, None], 9)]
    assert path == [
        set(RFE(Ridge(20), n_features_to_select=size).fit(standardised(X), SCORE).get_support(True))
        for size in range(9, 0, -1)
    ]
    assert kept(selectors.Rfecv, 9) in path


def test_inner_folds_keep_patients_whole():
    groups = np.arange(60) // 4
    assert all(not set(groups[rows]) & set(groups[~rows]) for rows in selectors.inner_folds(groups, 3))


@pytest.mark.parametrize("selector", [selectors.Variance, selectors.Sequential, selectors.Rfecv, selectors.Qcfe])
def test_units_and_constant_columns_do_not_matter(selector):
    changed = np.column_stack([X * np.geomspace(1e-3, 1e3, 10) + 5, np.ones(80)])
    assert kept(selector, 4, table=changed) == kept(selector, 4)


def test_components_by_explained_variance():
    printed = np.array([834.56, 546.15, 491.19, 337.50, 319.03, 230.98, 214.65, 133.64, 96.81, 15.99, 3.77, 1.74])
    assert (printed.cumsum() / printed.sum())[7:9] == pytest.approx([0.9633, 0.9933], abs=5e-5)
    assert [components_for(share, printed) for share in (0.96, 0.9634, 0.99, 1)] == [8, 9, 9, 12]
    reduced = PrincipalComponents({"variance": 0.8}, None).fit(X, None).transform(X)
    assert np.cov(reduced.T, ddof=0) == pytest.approx(
        np.eye(components_for(0.8, np.linalg.svdvals(X - X.mean(0)) ** 2))
    )


@pytest.mark.parametrize("task", TASKS)
def test_every_criterion_takes_any_table_and_names_what_it_chose(task):
    data = cohort(task, 100).join(noise(100, 12, 5).drop(columns="y"))
    run = advisor.run(quick(task, reducers=SIX, id="record"), data)
    assert sorted(each["reducer"] for each in run.result["selection"]) == sorted(SIX)
    for each in run.result["selection"]:
        assert each["features"]["age"] == 1
        assert 0 < each["stability"] <= 1
        assert each["estimate"]["low"] < each["estimate"]["value"] < each["estimate"]["high"]


def test_a_smaller_subset_has_less_capacity_and_the_size_is_searched():
    run = advisor.run(
        quick(models=["forest"], reducers=["between_variance"], effort="normal", folds=3), noise(60, 40, 0)
    )
    first = run.result["candidates"][0]["params"]
    capacities = [each["capacity"] for each in run.result["candidates"] if each["params"] == first]
    assert capacities[:3] == sorted(set(capacities[:3]))
    assert len({each["reducers"][0]["params"]["features"] for each in with_status(run, "validated")}) > 1


def test_selection_inside_the_folds_finds_nothing_in_noise():
    runs = [advisor.run(quick(reducers=SIX), noise(60, 300, seed)) for seed in range(3)]
    assert np.mean([each["estimate"]["value"] for run in runs for each in run.result["selection"]]) < 0.58


def test_the_liver_spec_compares_all_six_behind_texture():
    spec = load_spec(
        Path(__file__).parent.parent / "specs/liver.yaml", effort="quick", validation={"split": "60/20/20"}
    )
    result = advisor.run(spec).result
    assert {each["reducer"] for each in result["selection"] if each["family"] == "forest"} == set(SIX)
    assert result["synthetic"]
    assert result["validation"] == {"design": "split", "rows_scored": 48}
    assert "co-occurrence" in result["ranking"]["features"][0]["feature"]

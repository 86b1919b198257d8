"""Every built-in family learns, saves and loads, and the solvers agree with the reference libraries."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from samples import TASKS, cohort, spec_for, table_families, with_status
from scipy import optimize, stats
from sklearn import linear_model
from sklearn.tree import DecisionTreeRegressor
from sksurv.ensemble import ComponentwiseGradientBoostingSurvivalAnalysis
from sksurv.linear_model import CoxPHSurvivalAnalysis

import advisor
from advisor.plugin import Context, Outcome
from advisor_plugins.common.curves import outcome
from advisor_plugins.families import boosting, componentwise, linear, pairwise, parametric, trees
from advisor_plugins.families.likelihood import Response
from advisor_plugins.families.penalised import Solver
from advisor_plugins.families.support_vectors import Svm

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(150, 5)) @ (np.eye(5) + 0.3)
SCORE = X @ [1, -0.5, 0, 0, 0.2]
NOISY = SCORE + RANDOM.normal(size=150)
TIMES = outcome(
    RANDOM.random(150) < 0.7, np.sort(RANDOM.exponential(size=150).round(1) + 0.1)[(-NOISY).argsort().argsort()]
)


@pytest.mark.parametrize(("task", "name"), [(task, name) for task in TASKS for name in table_families(task)])
def test_a_family_learns_an_easy_signal_and_survives_saving(task, name, tmp_path):
    run = advisor.run(spec_for(task, models=[name], effort="quick"), cohort(task, 150), out=tmp_path / "run", jobs=1)
    new = cohort(task, 300, seed=1)
    assert not with_status(run, "failed", "unfinished")
    assert run.score(new) > {"classification": 0.78, "regression": 0.45, "survival": 0.72}[task]
    assert advisor.load(tmp_path / "run").predict(new).equals(run.predict(new))


def fitted(task, y, l1, l2, rows=slice(None), outputs=1):
    solver = Solver(X[rows], Response.of(Outcome(y[rows]), Context(task, 0, outputs)))
    solver.fit(l1, l2)
    return solver.coef[:, :-1]


def test_elastic_net_matches_scikit_learn():
    y = (NOISY - NOISY.mean()) / NOISY.std()
    expected = linear_model.ElasticNet(alpha=0.1, l1_ratio=0.5, tol=1e-10).fit(X, y).coef_
    assert fitted("regression", y, 7.5, 7.5)[0] == approx(expected, abs=3e-3)


@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_logistic_matches_scikit_learn(cuts):
    y = np.digitize(NOISY, cuts)
    expected = linear_model.LogisticRegression(C=0.2, tol=1e-10).fit(X, y).coef_
    assert fitted("classification", y, 0.0, 5.0, outputs=len(expected)) == approx(expected, abs=1e-2)


def test_logistic_on_many_rows_with_a_rare_outcome_matches_scikit_learn():
    random = np.random.default_rng(1)
    many = random.normal(size=(7000, 90))
    y = 1 * (many[:, :3].sum(axis=1) + random.logistic(size=7000) > 4)
    solver = Solver(many, Response.of(Outcome(y), Context("classification", 0)))
    solver.fit(0.0, 5.0)
    expected = linear_model.LogisticRegression(C=0.2, tol=1e-10, max_iter=1000).fit(many, y)
    assert solver.coef[0] == approx(np.append(expected.coef_, expected.intercept_), abs=1e-2)


def test_the_lasso_among_classes_matches_scikit_learn():
    y = np.digitize(NOISY, [-1, 1])
    expected = linear_model.LogisticRegression(C=0.2, l1_ratio=1, solver="saga", tol=1e-8, max_iter=10**4).fit(X, y)
    assert fitted("classification", y, 5.0, 0.0, outputs=3) == approx(expected.coef_, abs=3e-2)


def test_componentwise_boosting_gives_scikit_survivals_scores():
    model = componentwise.Componentwise({"rounds": 20}, Context("survival", 0)).fit_path(X, TIMES, [5, 20])[1]
    rate = 0.3 / Response.of(Outcome(np.sort(TIMES, order="time")), model.context).information()
    expected = ComponentwiseGradientBoostingSurvivalAnalysis(learning_rate=rate, n_estimators=20).fit(X, TIMES)
    assert model.scores(X)[:, 0] == approx(expected.predict(X))


def test_the_svms_probabilities_come_from_folds_that_keep_patients_whole():
    patients, y = np.arange(150) // 3, np.repeat(np.arange(50) % 2, 3)
    fold = Svm({"C": 1, "gamma": 0.2}, Context("classification", 0)).fit(X, y, patients).model.cv.test_fold
    assert len(set(zip(patients, fold, strict=True))) == 50
    assert len(set(zip(y, fold, strict=True))) == 6


def test_cox_matches_scikit_survival_with_tied_times():
    expected = CoxPHSurvivalAnalysis(alpha=3.0).fit(X, TIMES).coef_
    assert fitted("survival", TIMES, 0.0, 3.0, np.argsort(TIMES["time"]))[0] == approx(expected, abs=1e-2)


@pytest.mark.parametrize(
    ("model", "law"),
    [
        (parametric.Weibull, stats.gumbel_l),
        (parametric.LogLogistic, stats.logistic),
        (parametric.LogNormal, stats.norm),
    ],
)
def test_parametric_models_maximise_their_likelihood(model, law):
    def z(theta, time):
        return np.exp(theta[0]) * np.log(time) + theta[1] + X @ theta[2:]

    def cost(theta):
        at = z(theta, TIMES["time"])
        return -np.where(TIMES["event"], law.logpdf(at) + theta[0], law.logsf(at)).sum()

    best = optimize.minimize(cost, np.zeros(7)).x
    curves = model({"df": 5}, Context("survival", 0)).fit(X, TIMES).predict_survival(X, np.array([1.0]))
    assert curves[:, 0] == approx(law.sf(z(best, 1.0)), abs=0.02)


def test_the_exponential_model_has_a_constant_hazard():
    curves = (
        parametric.Exponential({"df": 3}, Context("survival", 0))
        .fit(X, TIMES)
        .predict_survival(X, np.array([1.0, 2.0]))
    )
    assert curves[:, 1] == approx(curves[:, 0] ** 2)


def test_the_tree_finds_the_same_partition_as_scikit_learn():
    coarse = X.round(0)
    ours = trees.Tree({"depth": 1, "min_leaf": 5, "node_size": 2}, Context("regression", 0)).fit(coarse, NOISY)
    theirs = DecisionTreeRegressor(max_depth=1, min_samples_leaf=5).fit(coarse, NOISY)
    assert np.corrcoef(ours.predict(coarse), theirs.predict(coarse))[0, 1] == approx(1)


@pytest.mark.parametrize(
    ("model", "params", "values"),
    [
        (linear.Ridge, {}, [1, 2, 4]),
        (linear.Lasso, {}, [1, 2, 4]),
        (boosting.Boosting, {"depth": 2, "l2": 1, "cuts": "best", "feature_share": 0.5, "rate": 0.1}, [5, 10, 20]),
        (boosting.FineBoosting, {"depth": 2}, [10, 30, 60]),
        (pairwise.Pairwise, {"knots": 3, "bend": 0.4, "interaction": 0.25}, [1, 2, 4]),
    ],
)
def test_a_path_gives_what_separate_fits_give(model, params, values):
    context = Context("regression", 0)
    for value, on_path in zip(values, model(params, context).fit_path(X, NOISY, values), strict=True):
        assert on_path.predict(X) == approx(
            model(params | {model.path: value}, context).fit(X, NOISY).predict(X), abs=1e-3
        )


def test_the_lasso_keeps_to_its_count():
    fits = linear.Lasso({}, Context("regression", 0)).fit_path(X, NOISY, [1, 3, 5])
    assert [np.count_nonzero(fit.state["coef"]) for fit in fits] == [1, 3, 5]

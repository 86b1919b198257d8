"""The hand-written estimators against reference libraries, and the blend against a simulated truth."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.optimize import minimize
from sklearn import ensemble, linear_model, neighbors, neural_network
from sklearn.decomposition import PCA
from sklearn.gaussian_process.kernels import Matern
from sklearn.preprocessing import scale
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest

from advisor.plugin import Context
from advisor.verdict.selection import Contenders, Selector
from advisor_plugins.common.curves import outcome
from advisor_plugins.families import boosting, kernel, network, trees
from advisor_plugins.families.robust_transform import robust_transform
from advisor_plugins.signals.movement import Movement

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(2, 500, 4))


def truth(rows):
    return 1.5 * np.sin(1.5 * rows[:, 0]) + rows[:, 1] + 0.7 * rows[:, 1] * (rows[:, 2] > 0)


Y = {"regression": truth(X) + RANDOM.normal(0, 0.5, 500), "classification": (truth(X) > RANDOM.logistic(size=500)) * 1}
ENDED, LOST = RANDOM.exponential(np.exp(-0.7 * truth(X))), RANDOM.exponential(3, 500)
Y["survival"], TIMES = outcome(ENDED < LOST, np.minimum(ENDED, LOST)), np.array([0.3, 1.0])
TRUE = {
    "regression": truth(NEW),
    "classification": 1 / (1 + np.exp(-truth(NEW))),
    "survival": np.exp(-np.outer(np.exp(0.7 * truth(NEW)), TIMES)),
}
FOREST = {"node_size": 10, "depth": 24, "feature_share": 0.5, "periods": 1}
LIKE_FOREST = {"n_estimators": 100, "min_samples_split": 10, "max_features": 0.5, "random_state": 0}
BOOSTING = {"rounds": 150, "depth": 2, "l2": 0.01, "cuts": "best", "feature_share": 1, "rate": 0.05}
LIKE_BOOSTING = {"n_estimators": 150, "max_depth": 2, "learning_rate": 0.05, "subsample": 0.6, "random_state": 0}
NETWORK = {"steps": 600, "hidden": 32, "decay": 1.0}
LIKE_NETWORK = {"hidden_layer_sizes": [32], "solver": "lbfgs", "alpha": 2.0, "max_iter": 2000, "random_state": 0}
CASES = {
    "forest": ("regression", trees.Forest, FOREST, ensemble.RandomForestRegressor(**LIKE_FOREST)),
    "forest of classes": ("classification", trees.Forest, FOREST, ensemble.RandomForestClassifier(**LIKE_FOREST)),
    "extra trees": ("regression", trees.ExtraTrees, FOREST, ensemble.ExtraTreesRegressor(**LIKE_FOREST)),
    "survival forest": (
        "survival",
        trees.Forest,
        FOREST | {"node_size": 30, "min_leaf": 10, "periods": 3, "average": "curves"},
        RandomSurvivalForest(**LIKE_FOREST | {"min_samples_split": 30, "min_samples_leaf": 10}),
    ),
    "boosting": ("regression", boosting.Boosting, BOOSTING, ensemble.GradientBoostingRegressor(**LIKE_BOOSTING)),
    "boosted odds": (
        "classification",
        boosting.Boosting,
        BOOSTING,
        ensemble.GradientBoostingClassifier(**LIKE_BOOSTING),
    ),
    "boosted Cox": (
        "survival",
        boosting.Boosting,
        BOOSTING,
        GradientBoostingSurvivalAnalysis(**LIKE_BOOSTING | {"learning_rate": 0.1}),
    ),
    "network": ("regression", network.Network, NETWORK, neural_network.MLPRegressor(**LIKE_NETWORK)),
    "network of classes": (
        "classification",
        network.Network,
        NETWORK | {"decay": 6.0},
        neural_network.MLPClassifier(**LIKE_NETWORK | {"alpha": 4.0}),
    ),
}


def predicted(model, task):
    if task != "survival":
        return model.predict(NEW) if task == "regression" else model.predict_proba(NEW)[:, 1]
    if hasattr(model, "predict_survival"):
        return model.predict_survival(NEW, TIMES)
    return np.array([curve(TIMES) for curve in model.predict_survival_function(NEW)])


def distance(first, second):
    return np.sqrt(np.mean((first - second) ** 2))


@pytest.mark.parametrize("name", CASES)
def test_a_randomised_estimator_agrees_with_its_reference_and_with_the_truth(name):
    task, model, params, reference = CASES[name]
    ours = predicted(model(params, Context(task, 0, final=True)).fit(X, Y[task]), task)
    theirs = predicted(reference.fit(X, Y[task]), task)
    assert distance(ours, theirs) < 0.25 * TRUE[task].std()
    # One is measurably behind its reference on this strong signal; `docs/method.md` says how.
    allowance = 1.3 if name == "network of classes" else 1.15
    assert distance(ours, TRUE[task]) < allowance * distance(theirs, TRUE[task])


def test_a_survival_forest_does_not_overstate_the_risk():
    _, model, params, _ = CASES["survival forest"]
    ours = predicted(model(params, Context("survival", 0, final=True)).fit(X, Y["survival"]), "survival")
    assert ours.mean(axis=0) == approx(TRUE["survival"].mean(axis=0), abs=0.025)


def test_the_movement_classifier_is_ridge_on_each_telling_channels_components():
    random = np.random.default_rng(0)
    joints = random.normal(size=(150, 5, 6)) + random.normal(size=(150, 5, 1))
    y = 1 * (joints[:, [1, 3]].mean(axis=(1, 2)) + random.normal(0, 0.5, 150) > 0)
    ours = Movement({"freedoms": 2, "relations": 3, "penalty": 4.0}, Context("classification", 0)).fit(joints, y)
    components = np.hstack([PCA(3).fit_transform(scale(joints[:, channel])) for channel in (1, 3)])
    theirs = linear_model.LogisticRegression(C=1 / 4).fit(components, y)
    assert ours.predict_proba(joints) == approx(theirs.predict_proba(components), abs=0.003)


def test_neighbours_are_scikit_learns_shrunk_by_half_a_row():
    y = Y["regression"]
    ours = kernel.Neighbours({"k": 7}, Context("regression", 0)).fit(X, y)
    theirs = neighbors.KNeighborsRegressor(7).fit(robust_transform(X, ours.state), y)
    assert ours.predict(NEW) == approx((7 * theirs.predict(robust_transform(NEW, ours.state)) + y.mean() / 2) / 7.5)


def test_the_kernel_machine_is_matern_ridge_regression_with_the_degrees_of_freedom_asked_for():
    rows, y = X[:200], Y["regression"][:200]
    ours = kernel.Kernel({"df": 20, "width": 1.0, "focus": 0}, Context("regression", 0)).fit(rows, y)
    old, new = (robust_transform(each, ours.state) * ours.state["stretch"] for each in (rows, NEW))
    similarity, centre = Matern(np.sqrt(3), nu=1.5), np.eye(200) - 1 / 200
    spectrum, vectors = np.linalg.eigh(similarity(old))
    centred = np.linalg.eigvalsh(centre @ similarity(old) @ centre)
    penalties = np.geomspace(1e-3, 1e2, 20_000)
    penalty = penalties[np.abs((centred / (centred + penalties[:, None])).sum(axis=1) - 20).argmin()]
    features = vectors / np.sqrt(spectrum)
    theirs = linear_model.Ridge(penalty).fit(similarity(old) @ features, y)
    assert ours.predict(NEW) == approx(theirs.predict(similarity(new, old) @ features), abs=0.01)


def selector(residuals, ratios=None):
    each, rows = np.arange(len(residuals)), residuals.shape[1]
    ratios = each + 1.0 if ratios is None else np.array(ratios)
    contenders = Contenders(residuals[..., None], np.full((rows, 1), 10.0), each, each, np.ones(len(each)), ratios)
    return Selector(contenders, np.arange(rows) % 200, rows, 0)


def test_the_blend_is_the_least_squares_mixture():
    residuals = np.random.default_rng(1).normal(size=(4, 4000)) * [[1], [1.4], [2], [1]] + [[0], [0], [0], [3]]
    loss, equal = lambda weights: np.mean((weights @ residuals) ** 2), np.full(4, 0.25)
    best = minimize(loss, equal, bounds=[(0, 1)] * 4, constraints={"type": "eq", "fun": lambda w: w.sum() - 1}).x
    (weights,) = selector(residuals).blend(np.ones((1, 200)), 60)
    assert weights == approx(best, abs=0.06)
    assert loss(weights) < 1.05 * loss(best)  # the stack moves in tenths
    assert selector(residuals).best(np.ones((1, 200))).argmax() == 0


def test_the_simplest_is_the_smallest_that_a_paired_test_cannot_tell_from_the_blend():
    random = np.random.default_rng(2)
    shared, counts, blend = random.normal(size=2000), np.ones((1, 200)), np.array([[1.0, 0, 0]])
    residuals = shared + random.normal(size=(3, 2000)) * [[0.1], [0.1], [1]]
    assert [each.item() for each in selector(residuals, [3, 2, 1]).simplest(counts, blend)] == [1, True]
    residuals[1] += 0.5
    assert selector(residuals, [3, 2, 1]).simplest(counts, blend)[0].item() == 0

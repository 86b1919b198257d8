"""Choosing which measurements to pay for."""

import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from samples import TASKS, cohort, noise, quick
from scipy.stats import multivariate_normal

import advisor
from advisor.fitting.subsets import Evidence, evolved, forward_selection

COSTS = {"scan": 100, "blood": 2, "urine": 1, "junk": 50, "more_junk": 5}


def ward(rows=200, seed=0):
    """Synthetic: a cheap blood test says nearly all that the scan does."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 6)), columns=["age", *COSTS])
    table["blood"] = table.scan + 0.05 * table.blood
    return table.assign(y=0.4 * table.age + table.scan + 0.7 * table.urine + random.normal(0, 0.6, rows))


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("priced") / "run"
    advisor.run(quick("regression", costs={name.upper(): cost for name, cost in COSTS.items()}), ward(), out=folder)
    return advisor.load(folder)


def test_the_cheapest_within_noise_is_recommended(priced):
    front = priced.result["cost_front"]
    assert [each["cost"] for each in front] == sorted(
        sum(COSTS.get(name, 0) for name in each["features"]) for each in front
    )
    assert front[0]["features"] == ["age"]
    (chosen,) = [each for each in front if each["recommended"]]
    assert chosen["features"] == ["age", "blood", "urine"]
    assert chosen["estimate"] == priced.result["estimate"]
    assert chosen["estimate"]["low"] < priced.validate(ward(3000, 1))["estimate"]["value"] < chosen["estimate"]["high"]


def test_the_model_needs_nothing_that_was_not_chosen(priced):
    new = ward(20, 1)
    expected = priced.predict(new)
    assert priced.predict(new[["age", "blood", "urine"]]).equals(expected)
    assert priced.refit(ward()).predict(new)["prediction"].to_numpy() == approx(expected["prediction"].to_numpy())
    assert [each["feature"] for each in priced.result["linear"]["equation"]["scores"][0]["terms"]] == [
        "age",
        "blood",
        "urine",
    ]


@pytest.mark.parametrize("task", TASKS)
def test_max_features_limits_the_columns(task):
    data = cohort(task, 120)
    run = advisor.run(quick(task, max_features=2), data)
    (point,) = run.result["cost_front"]
    assert 1 <= len(point["features"]) <= 2
    assert len(run.predict(data[point["features"]])) == len(data)


def test_the_choice_is_made_inside_the_estimate():
    results = [advisor.run(quick(max_features=3), noise(60, 300, seed)).result for seed in range(5)]
    assert np.mean([each["estimate"]["value"] for each in results]) < 0.6
    assert results[0]["screen"]["minimum_sample"]["parameters"] == 300


def test_a_derived_feature_costs_its_sources():
    data = ward().assign(y=lambda own: own.blood * own.urine + 0.3 * own.junk.to_numpy()[::-1])
    rules = [{"name": "product", "then": "blood * urine"}]
    run = advisor.run(quick("regression", rules=rules, max_features=2, trusted=["product"]), data)
    assert run.result["cost_front"][0]["features"] == ["blood", "urine"]
    assert np.corrcoef(run.predict(data[["blood", "urine"]])["prediction"], data.y)[0, 1] > 0.9
    with pytest.raises(advisor.SpecError, match="give the cost of blood, urine"):
        advisor.check(quick("regression", rules=rules, costs={"product": 1}), data)


def test_each_outcome_chooses_its_own():
    data = ward().assign(z=lambda own: own.junk + own.y.to_numpy()[::-1] / 2)
    run = advisor.run(quick("regression", target=["y", "z"], max_features=1), data)
    first, second = (each["cost_front"][0]["features"] for each in run.result["outcomes"])
    assert second == ["junk"] != first
    assert run.refit(data).predict(data[first + second]).equals(run.predict(data))


def test_sensors_are_chosen_and_the_others_need_not_be_recorded(tmp_path):
    random, labels = np.random.default_rng(0), np.arange(60) % 2
    for number, label in enumerate(labels):
        recording = pd.DataFrame(random.normal(size=(120, 3)) * [1, 1 + label, 1], columns=["a", "b", "c"])
        recording.to_csv(tmp_path / f"{number}.csv", index=False)
        recording[["b"]].to_csv(tmp_path / f"{number}b.csv", index=False)
    for name in ("", "b"):
        manifest = pd.DataFrame({"path": [f"{number}{name}.csv" for number in range(60)], "y": labels})
        manifest.to_csv(tmp_path / f"manifest{name}.csv", index=False)
    spec = quick(inputs={"path": "signal"}, reducers=["time_domain"], costs=dict.fromkeys("ABC", 1))
    run = advisor.run(spec, tmp_path / "manifest.csv")
    assert [each["features"] for each in run.result["cost_front"] if each["recommended"]] == [["b"]]
    assert (run.predict(tmp_path / "manifestb.csv")["prediction"] == labels).mean() > 0.9
    with pytest.raises(advisor.SpecError, match="the sensors are a, b, c"):
        advisor.check(spec | {"costs": {"d": 1}}, tmp_path / "manifest.csv")


@pytest.mark.parametrize(("costs", "message"), [({"blod": 1}, "blood"), ({"blood": -1}, "greater than or equal to 0")])
def test_a_wrong_cost_is_refused(costs, message):
    with pytest.raises(advisor.SpecError, match=message):
        advisor.check(quick("regression", costs=costs), ward())


def test_the_evidence_is_a_gaussian_marginal_likelihood():
    random = np.random.default_rng(0)
    X, y = random.choice([-1.0, 1.0], (40, 4)), random.normal(size=(40, 1))
    evidence = Evidence(X, np.eye(4, dtype=bool), y + X[:, :1], 1.0)
    evidence.choose_among(np.arange(1, 4), np.arange(4) == 0)

    def reference(columns):
        own, target = (X - X.mean(axis=0))[:, columns], (y + X[:, :1]).ravel()
        covariance, target = np.eye(40) + own @ own.T / 16, target - target.mean()
        return multivariate_normal(cov=covariance * (target @ np.linalg.solve(covariance, target)) / 40).logpdf(target)

    gain = evidence(np.array([True, False, True])) - evidence(np.zeros(3, bool))
    assert gain == approx(reference([0, 1, 3]) - reference([0]), abs=1e-6)


def test_the_search_finds_the_whole_front_where_forward_selection_does_not():
    random = np.random.default_rng(3)
    X, costs = random.normal(size=(150, 10)) + random.normal(size=(150, 1)), random.integers(1, 20, 10) * 1.0
    evidence = Evidence(X, np.eye(10, dtype=bool), X @ random.normal(size=(10, 1)) + random.normal(size=(150, 1)), 1.0)
    evidence.choose_among(np.arange(10), np.zeros(10, bool))

    def area(subsets):
        scores = np.array(list(map(evidence, subsets)))
        return np.mean([scores[np.array(subsets) @ costs <= budget].max() for budget in range(int(costs.sum()))])

    best, forward = (
        area(np.array(list(itertools.product([False, True], repeat=10)))),
        area(forward_selection(evidence, costs, 10)),
    )
    assert best - area(evolved(evidence, costs, 10, 0)) < (best - forward) / 10

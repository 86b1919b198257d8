"""The forecast of ε and the shortfall, the requirements, and the adaptations."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from samples import TASKS, cohort, quick, spec_for

import advisor

SPECS = Path(__file__).parent.parent / "specs"
SIZES = {"classification": {"prevalence": 0.3}, "regression": {}, "survival": {"prevalence": 0.4}}


def plan(task="classification", rows=300, expected=(), **keys):
    sizes = {"features": 12, **SIZES[task], **({"rows": rows} if rows else {}), **dict(expected)}
    return advisor.screen({"task": task, "expected": sizes, **keys})


def forecast(*arguments, **keys):
    return plan(*arguments, **keys)["forecast"]


def studies(count, rows, **keys):
    """Synthetic regressions on samples of one population: each one's distance from their mean, and its result."""
    random, effects = np.random.default_rng(0), np.array([0.45, 0.35, 0.25, 0.2, 0.1, 0.1, 0, 0])
    unseen = pd.DataFrame(random.normal(size=(300, 8))).add_prefix("x")

    def sample():
        X = pd.DataFrame(random.normal(size=(rows, 8))).add_prefix("x")
        return X.assign(y=X @ effects + random.normal(0, np.sqrt(1 - effects @ effects), rows))

    runs = [advisor.run(quick("regression", models=None, **keys), sample()) for _ in range(count)]
    predictions = np.array([run.predict(unseen)["prediction"] for run in runs])
    apart = np.sqrt(np.square(predictions - predictions.mean(axis=0)).mean(axis=1) * count / (count - 1))
    return apart, [run.result for run in runs]


def test_the_forecast_and_the_observed_distance_match_repeated_studies():
    apart, results = studies(6, 150)
    told = results[0]["screen"]["forecast"]
    assert np.median(apart) == approx(told["typical"], rel=0.3)
    assert 1 / 1.5 < np.median([each["observed_distance"] for each in results]) / np.median(apart) < 1.5
    assert apart.max() < told["epsilon"]


def test_a_requirement_is_met_by_repeated_studies():
    limit = 0.7 * forecast("regression", 150, {"features": 8})["epsilon"]
    apart, results = studies(6, 150, epsilon=limit)
    assert np.sort(apart)[-2] < limit
    assert all(member["epsilon"] <= limit for each in results for member in each["recommended"]["members"])
    assert np.mean([each["estimate"]["value"] for each in results]) > 0.15


@pytest.mark.parametrize("task", TASKS)
def test_more_rows_fewer_features_and_less_confidence_each_lower_it(task):
    usual = forecast(task)
    assert usual["typical"] < usual["epsilon"]
    assert 0 < usual["shortfall"]["value"] < usual["shortfall"]["high"]
    for easier in (forecast(task, 900), forecast(task, expected={"features": 3}), forecast(task, delta=0.2)):
        assert easier["epsilon"] < usual["epsilon"]
        assert easier["shortfall"]["high"] < usual["shortfall"]["high"]
    assert usual["rows_needed"] is None
    assert all(each["forecast"]["epsilon"] > 0 for each in plan(task)["families"])


@pytest.mark.parametrize("task", TASKS)
def test_data_and_a_plan_of_their_sizes_agree(task):
    result = advisor.screen(spec_for(task), cohort(task, 200))
    sizes = {key: result["sample"][key] for key in ("rows", "prevalence", "events") if key in result["sample"]}
    expected = sizes | {"features": result["minimum_sample"]["parameters"]}
    planned = advisor.screen({"task": task, "expected": expected})["forecast"]
    assert result["forecast"]["epsilon"] == approx(planned["epsilon"], rel=0.1)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("key", ["epsilon", "shortfall"])
def test_a_plan_with_no_rows_finds_the_fewest_that_do(task, key):
    def limit(told):
        return told["epsilon"] if key == "epsilon" else told["shortfall"]["high"]

    wanted = limit(forecast(task, 700)) * 1.0001
    result = plan(task, None, **{key: wanted})
    assert result["forecast"]["rows_needed"] == result["sample"]["rows"] == 700
    assert result["forecast"]["requirements"]["met"]
    assert limit(result["forecast"]) <= wanted


def test_a_requirement_that_nothing_meets_is_refused_with_what_would():
    needed = advisor.screen(spec_for("classification") | {"epsilon": 0.03}, cohort("classification", 80))["forecast"]
    assert not needed["requirements"]["met"]
    with pytest.raises(advisor.SpecError, match=f"It would take {needed['rows_needed']:,} rows"):
        advisor.check(spec_for("classification") | {"epsilon": 0.03}, cohort("classification", 80))


def test_it_says_how_few_features_would_do():
    wanted = forecast(expected={"features": 4})["shortfall"]["high"] * 1.0001
    assert forecast(expected={"features": 60}, shortfall=wanted)["requirements"]["features"] == 4


def test_a_shortfall_keeps_only_the_families_that_meet_it():
    free = plan(effort="thorough")
    highs = {each["family"]: each["forecast"]["shortfall"]["high"] for each in free["families"]}
    limit = (min(highs.values()) + free["forecast"]["shortfall"]["high"]) / 2
    result = plan(shortfall=limit, effort="thorough")
    kept = {each["family"] for each in result["families"] if each["status"] == "kept"}
    assert kept == {name for name, high in highs.items() if high <= limit} != set()
    assert result["forecast"]["shortfall"]["high"] <= limit


def test_a_cox_snell_r2_and_its_auc_give_one_forecast():
    by_r2, by_auc = (forecast(expected={"prevalence": 0.174} | each) for each in ({"r2": 0.291}, {"auc": 0.89}))
    assert by_r2["attainable"]["score"] == approx(0.89, abs=0.001)
    assert by_r2["shortfall"]["value"] == approx(by_auc["shortfall"]["value"], rel=0.02)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"task": "regression", "expected": {"features": 4}}, "give `rows:`"),
        ({"task": "regression", "epsilon": 1e-6, "expected": {"features": 4}}, "ask for less"),
        ({"task": "survival", "epsilon": 0.1, "expected": {"features": 4, "events": 50}}, "share of patients"),
        ({"task": "classification", "epsilon": 0.1, "expected": {"features": 4, "events": 50}}, "give `prevalence`"),
        ({"task": "regression", "epsilon": 0.1, "expected": {"features": 4, "patients": 50}}, "give `rows` too"),
        ({"task": "regression", "expected": {"rows": 50, "features": 4, "slices": 3}}, "as `image`"),
    ],
)
def test_a_plan_that_lacks_something_says_what(spec, message):
    with pytest.raises(advisor.SpecError, match=message):
        advisor.screen(spec)


def test_the_screen_leads_with_sentences_and_draws_its_curves(cli, tmp_path):
    text = " ".join(cli("screen", SPECS / "planning.yaml", "--out", tmp_path / "plan.html").stdout.split())
    assert text.index("In 19 of 20 studies this size") < text.index("Riley") < text.index("V = ")
    page = (tmp_path / "plan.html").read_text()
    for title in ("ε against δ", "ε against sample size", "Shortfall against sample size", "trade-off rate"):
        assert title in page
    assert re.search(r"Riley&#39;s criteria: [\d,]+", page)


@pytest.mark.parametrize(
    ("name", "sentence", "adaptations"),
    [
        ("images", r"60 patients afford \d+ kernels in 2D or \d+ in 3D", {"shrink", "make"}),
        ("sensors", r"\d+ sensors suffice", {"handle"}),
    ],
)
def test_the_thesis_formulas_work_in_a_plan_without_torch(name, sentence, adaptations):
    spec = SPECS / f"planning-{name}.yaml"
    hidden = "import sys; sys.modules['torch'] = None; from advisor.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", hidden, "screen", spec], capture_output=True, text=True, check=True)
    assert re.search(sentence, " ".join(done.stdout.split()))
    steps = advisor.screen(spec)["forecast"]["steps"]
    assert {each["adaptation"].split()[0] for each in steps} == adaptations
    assert all(each["epsilon"] < each["before"] for each in steps if not each["adaptation"].startswith("make"))


def test_a_requirement_that_the_blend_meets_costs_nothing():
    free = plan()
    assert plan(epsilon=free["forecast"]["epsilon"])["candidates"] == free["candidates"]


def test_a_linear_model_needs_no_more_rows_than_least_squares_does():
    result = plan("regression", None, epsilon=0.1, models=["linear"])
    assert result["forecast"]["epsilon"] == approx(0.1, rel=0.01)
    assert result["forecast"]["typical"] <= np.sqrt(13 / result["sample"]["rows"])


def test_a_rare_outcome_is_never_planned_with_next_to_no_events():
    assert forecast(rows=None, expected={"prevalence": 0.005}, epsilon=0.05)["rows_needed"] == 2000

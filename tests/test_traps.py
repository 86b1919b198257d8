"""What would make a score a lie is handled under default settings, and the column is named."""

import numpy as np
import pandas as pd
import pytest
from samples import TASKS, cohort, noise, quick

import advisor

RANDOM = np.random.default_rng(0)


def roles(result):
    return {each["name"]: each["role"] for each in result["columns"]}


LEAKS = {
    "a copy": ("classification", lambda f: f["y"].map({"ill": "treated", "well": "discharged"})),
    "a copy with mistakes": ("classification", lambda f: (f["y"] == "ill") ^ (f.index % 60 == 0)),
    "a measurement": ("classification", lambda f: (f["y"] == "ill") + RANDOM.normal(0, 0.1, len(f))),
    "recorded only for cases": ("classification", lambda f: f["marker"].where(f["y"] == "ill")),
    "zero for the others": ("classification", lambda f: f["marker"] * (f["y"] == "ill")),
    "another unit": ("regression", lambda f: np.exp(f["y"] / 3).round(2)),
    "bands of the outcome": ("regression", lambda f: np.where(f["y"] > 1, "high", "normal")),
    "cause of death": (
        "survival",
        lambda f: pd.Series(RANDOM.choice(["heart", "cancer"], len(f))).where(f["event"] == 1),
    ),
    "follow-up in months": ("survival", lambda f: (f["time"] / 30.4).round(2)),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_column_that_gives_the_outcome_away_is_left_out(name):
    task, make = LEAKS[name]
    clean = cohort(task, 120).drop(columns="record")
    data = clean.assign(extra=make(clean))
    assert "'extra'" in advisor.check(quick(task), data)["warnings"][0]
    assert advisor.run(quick(task), data).estimate == advisor.run(quick(task), clean).estimate
    with pytest.raises(advisor.SpecError, match="'extra' gives the outcome away"):
        advisor.check(quick(task, features=["age", "extra"]), data)
    assert roles(advisor.check(quick(task, trusted="extra"), data))["extra"] == "feature"


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("rows", [25, 60, 400])
def test_an_honest_table_raises_no_alarm(task, rows):
    for seed in range(4):
        data = (
            cohort(task, rows, seed)
            .drop(columns="record")
            .join((noise(rows, 200, seed).drop(columns="y") * 2).round(seed))
        )
        assert advisor.check(quick(task), data)["warnings"] in (
            [],
            [w for w in advisor.check(quick(task), data)["warnings"] if "folds" in w],
        )


IDENTIFIERS = {
    "counting up": lambda rows: np.arange(rows) + 5000,
    "counting down with gaps": lambda rows: 90_000 - np.cumsum(RANDOM.integers(1, 9, rows)),
    "text": lambda rows: [f"H{row:04d}" for row in range(rows)],
}


@pytest.mark.parametrize("name", IDENTIFIERS)
@pytest.mark.parametrize("copies", [0, 6, 80])
def test_an_identifier_of_a_sorted_table_and_duplicate_rows_teach_nothing(name, copies):
    data = noise(80, 5, 1).sort_values("y").assign(chart=IDENTIFIERS[name](80))
    result = advisor.run(quick(models=["extra_trees"]), pd.concat([data, data[:copies]])).result
    assert roles(result)["chart"] != "feature"
    assert "'chart'" in " ".join(result["warnings"])
    assert result["screen"]["sample"]["patients"] == 80
    assert not result["better_than_chance"]


def test_a_scale_that_moves_with_the_other_columns_is_no_patient():
    random = np.random.default_rng(0)
    items = np.clip(5 + 2.5 * random.normal(size=(200, 1)) + random.normal(0, 0.4, (200, 8)), 0, 10).round()
    data = pd.DataFrame(items).add_prefix("item").assign(y=random.integers(2, size=200))
    assert "group" not in roles(advisor.check(quick(), data)).values()


def test_an_undeclared_identifier_is_carried_to_the_predictions_as_typed(tmp_path):
    data = noise(30, 2, 0).assign(chart=[f"{row:04d}" for row in range(30)])
    data[:2].to_csv(tmp_path / "new.csv", index=False)
    assert list(advisor.run(quick(), data).predict(tmp_path / "new.csv")["chart"]) == ["0000", "0001"]


def test_duplicates_are_counted():
    data = noise(40, 3, 0)
    assert advisor.check(quick(), pd.concat([data, data[:7]]))["warnings"][0].startswith("7 rows repeat another row")


@pytest.mark.parametrize(
    "codes", [lambda who: who + 1, lambda who: 400_000 + who * 7919 % 9973, lambda who: [f"K-{each}" for each in who]]
)
@pytest.mark.parametrize("shared_outcome", [True, False])
def test_repeated_patients_are_found_under_any_name(codes, shared_outcome):
    who = np.random.default_rng(0).permutation(np.arange(160) // 4)
    data = noise(40, 5, 0).iloc[who].reset_index(drop=True)
    data.iloc[:, :5] += RANDOM.normal(0, 0.15, (160, 5))
    data = data.assign(chart=codes(who), y=data["y"] ^ (0 if shared_outcome else RANDOM.random(160) < 0.15))
    checked = advisor.check(quick(), data)
    assert (roles(checked)["chart"], checked["sample"]["patients"]) == ("group", 40)
    assert "'chart'" in checked["warnings"][0]
    assert roles(advisor.check(quick(categorical="chart", trusted="chart"), data))["chart"] != "group"


@pytest.mark.parametrize("features", [["age"], ["age", "stage"], ["age", "marker", "albumin"]])
@pytest.mark.parametrize("copies", [1, 2])
def test_training_rows_with_no_key_are_not_taken_for_new_patients(features, copies):
    data = pd.concat([cohort("regression", 90).drop(columns="record")] * copies)
    run = advisor.run(quick("regression", features=features), data)
    with pytest.raises(advisor.DataError, match="were in the training data"):
        run.validate(data)
    assert run.validate(cohort("regression", 300, 1))["rows"] == 300


def test_strangers_in_a_coarse_table_are_not_taken_for_training_rows():
    run = advisor.run(quick("regression", features=["stage"]), cohort("regression", 90))
    assert run.validate(cohort("regression", 90, 1))["rows"] == 90

"""New rows are checked against what a run remembers: its inputs, and its patients (known faults 27 to 30, and 37)."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import cohort, noise, quick, ward

import advisor


@pytest.fixture(scope="module")
def run():
    return advisor.run(quick(id="id"), ward().assign(id=range(1, 201)))


def verdict(result):
    return next(line for line in result["advice"] if line.startswith("Calibration"))


def test_risks_that_are_too_high_throughout_are_miscalibrated(run):
    new = ward(800, 1, shift=-1.8)
    result = run.validate(new)
    ratio = result["calibration"]["observed_over_expected"]
    assert ratio["value"] == pytest.approx(new["y"].mean() / run.predict(new)["p_1"].mean())
    assert result["calibration"]["slope"]["low"] < 1 < result["calibration"]["slope"]["high"]
    assert ratio["high"] < 1
    assert "risks are too high" in verdict(result)


@pytest.mark.parametrize(
    ("task", "column", "change", "said"),
    [("regression", "y", lambda y: y + 1, "too low"), ("survival", "time", lambda t: 3 * t, "too high")],
)
def test_so_are_the_other_tasks_predictions(trained, task, column, change, said):
    new = cohort(task, 600, 1)
    assert said in verdict(trained(task).validate(new.assign(**{column: change(new[column])})))


@pytest.mark.parametrize(
    "ids", [lambda n: range(1001, 1001 + n), lambda n: np.random.default_rng(0).permutation(n) + 1]
)
@pytest.mark.parametrize("digits", [None, 2])
def test_renumbered_training_rows_are_refused(ids, digits):
    data = noise(150, 6, 0).assign(id=range(1, 151))
    forest = advisor.run(quick(id="id", models=["forest"]), data)
    again = data.assign(id=ids(150))
    with pytest.raises(advisor.DataError, match="were in the training data"):
        forest.validate(again.round(digits) if digits else again)


@pytest.mark.parametrize("rows", [60, 200, 400])
def test_another_hospital_may_number_its_patients_from_one_too(run, rows):
    result = run.validate(ward(rows, 1).assign(id=range(1, rows + 1)))
    assert result["rows"] == rows
    assert result["certificate"]


def test_a_training_patient_is_known_by_key_after_a_value_was_corrected(trained):
    old = cohort("classification", 120)
    mixed = pd.concat([old.assign(albumin=old["albumin"] + 0.01), cohort("classification", 80, 1)])
    assert trained("classification").validate(mixed)["rows"] == 80


def test_no_more_copies_of_a_coarse_row_go_than_training_had():
    def coarse(rows, seed):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame({"histol": random.integers(2, size=rows), "stage": random.integers(4, size=rows)})
        return frame.assign(
            age=random.integers(100, size=rows), y=(random.random(rows) < 0.1 + 0.3 * frame["histol"]) * 1
        )

    old, new = coarse(900, 0), coarse(1000, 1)
    run = advisor.run(quick(), old)
    alone, both = run.validate(new), run.validate(pd.concat([old, new]))
    assert (alone["rows"], both["rows"]) == (1000, 1000)
    assert both["estimate"]["value"] == pytest.approx(alone["estimate"]["value"])
    some = run.validate(pd.concat([old[:600], new]))
    assert some["certificate"] is None
    assert "too coarse" in some["no_certificate"]


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("creat", lambda x: x * 88.4),
        ("creat", lambda x: x / 11.3),
        ("age", lambda x: x * 12),
        ("age", lambda x: (x - 65) / 10),
    ],
)
def test_a_column_in_another_unit_is_refused_unless_allowed(run, column, change):
    new = ward(100, 1)
    new[column] = change(new[column])
    for action in (run.predict, run.validate):
        with pytest.raises(advisor.DataError, match=f"'{column}'.*--allow-shift"):
            action(new)
    assert run.predict(new, allow_shift=True)["warning"].str.contains(column).all()
    assert any(column in each for each in run.validate(new, allow_shift=True)["warnings"])


def test_a_row_far_outside_says_so_in_its_own_cell(run, cli, tmp_path):
    new = ward(50, 1)
    new.loc[7, "age"] = 500
    assert run.predict(new)["warning"].tolist() == [""] * 7 + ["'age' is far outside the training range"] + [""] * 42
    assert "'age'" in run.predict(new[7:8])["warning"].item()
    run.save(tmp_path / "run")
    new.assign(creat=88.4 * new["creat"]).to_csv(tmp_path / "new.csv", index=False)
    assert "'creat'" in cli("predict", "run", "new.csv", status=2).stderr
    assert cli("predict", "run", "new.csv", "--allow-shift", "--json").json["rows"] == 50


def test_heavy_tails_and_an_older_clinic_still_predict():
    def skewed(rows, seed):
        return ward(rows, seed).assign(crp=np.random.default_rng(seed).lognormal(1, 1.5, rows))

    run, new = advisor.run(quick(), skewed(80, 0)), skewed(3000, 1)
    assert (run.predict(new)["warning"] != "").mean() < 0.02
    assert len(run.predict(new[new["age"] > 78])) > 200


def test_a_run_of_format_1_gets_the_same_check():
    run, new = advisor.load(Path(__file__).parent / "stored/format-1-regression"), cohort("regression", 60, 1)
    assert "checksums" not in json.loads((Path(__file__).parent / "stored/format-1-regression/model.json").read_text())
    with pytest.raises(advisor.DataError, match="'age'"):
        run.predict(new.assign(age=12 * new["age"]))
    with pytest.raises(advisor.DataError, match="were in the training data"):
        run.validate(cohort("regression", 60).assign(record=range(60)))
    assert run.validate(new)["rows"] == 60

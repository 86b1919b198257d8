"""Tables that are not what they seem (known faults 34 to 46)."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from pytest import approx  # noqa: PT013
from samples import cohort, noise, quick, ward
from sklearn.datasets import load_iris

import advisor
from advisor.data.study import load_study
from advisor.registry import installed
from advisor.spec.loading import load_spec


def features(spec, data):
    return [each["name"] for each in advisor.check(spec, data)["columns"] if each["role"] == "feature"]


def matrix(spec, data=None):
    return load_study(load_spec(spec), installed(), data).blocks["table"]


@pytest.mark.parametrize("name", ["CNSR", "censored", "is_censored", "Alive", "os.cens", "eventFree"])
def test_a_name_that_says_the_opposite_of_an_event_needs_positive(name):
    data = cohort("survival", 150)
    flipped = data.drop(columns="event").assign(**{name: 1 - data["event"]})
    with pytest.raises(advisor.DataError, match=f"'{name}' may mark censoring.*`positive: 0`"):
        advisor.check(quick("survival", event=name), flipped)
    assert advisor.check(quick("survival", event=name, positive=0), flipped)["sample"]["events"] == data["event"].sum()


@pytest.mark.parametrize("blank", ["time", "event"])
def test_half_an_outcome_left_blank_for_the_living_is_refused(blank):
    data = cohort("survival", 200)
    with pytest.raises(advisor.DataError, match=r"would bias every risk.*missing_outcome: drop"):
        advisor.check(quick("survival"), data.assign(**{blank: data[blank].where(data["event"] == 1)}))
    assert (
        advisor.check(quick("survival"), data.assign(**{blank: data[blank].where(data.index % 9 > 0)}))["sample"][
            "rows"
        ]
        == 177
    )


def test_start_stop_rows_and_delayed_entry_are_refused():
    random = np.random.default_rng(0)
    stops = random.uniform(1, 30, (70, 3)).cumsum(axis=1).round(1)
    rows = noise(210, 2, 0).drop(columns="y").assign(id=np.arange(210) // 3, time=stops.ravel())
    rows = rows.assign(start=np.insert(stops[:, :2], 0, 0, axis=1).ravel(), event=(np.arange(210) % 6 == 2) * 1)
    with pytest.raises(advisor.DataError, match="'start' seems to be where each row's interval starts"):
        advisor.check(quick("survival"), rows)
    data, ages = cohort("survival", 200), random.uniform(700, 1100, 200).round()
    for name in ("entry", "months_old"):
        with pytest.raises(advisor.DataError, match=f"'{name}' never exceeds 'time'"):
            advisor.check(quick("survival"), data.assign(**{name: ages, "time": ages + data["time"]}))


@pytest.mark.parametrize(
    ("column", "code", "rows"), [("age", 300, 12), ("creat", 999, 1), ("creat", -99, 9), ("age", 999, 30)]
)
def test_a_spike_far_from_the_rest_is_named_and_is_no_measurement(column, code, rows):
    coded, blank = (
        ward().assign(**{column: ward()[column].mask(np.arange(200) < rows, value)}) for value in (code, np.nan)
    )
    assert f"'{column}' has {code}" in advisor.check(quick(), coded)["warnings"][0]
    run = advisor.run(quick(), coded)
    assert run.predict(coded)["p_1"].equals(advisor.run(quick(), blank).predict(blank)["p_1"])
    assert (matrix(quick(trusted=column), coded) == code).sum() == rows


def test_a_code_labelled_as_missing_and_a_coded_outcome(tmp_path):
    data = ward().assign(ldh=np.random.default_rng(0).uniform(200, 1200, 200).round())
    data.loc[:9, "ldh"] = 999
    pyreadstat.write_sav(data, tmp_path / "a.sav", variable_value_labels={"ldh": {999: "Missing data"}})
    assert np.isnan(matrix(quick(), tmp_path / "a.sav")[:10, 2]).all()
    data = cohort("regression", 100)
    data.loc[5, "y"] = 999
    with pytest.raises(advisor.DataError, match=r"'y', row 6: 999.*missing: \{y: \[999\]\}"):
        advisor.check(quick("regression"), data)
    assert advisor.check(quick("regression", missing={"y": [999]}), data)["sample"]["rows"] == 99


@pytest.mark.parametrize("columns", [3, 10, 60])
@pytest.mark.parametrize(("digits", "added"), [(2, 140), (12, 140), (12, 400)])
def test_rows_oversampled_by_smote_are_refused(columns, digits, added):
    data, random = noise(200, columns, 0, positives=30), np.random.default_rng(0)
    few = data[data["y"] == 1].to_numpy()
    nearest = np.linalg.norm(few[:, None] - few, axis=2).argsort(axis=1)[:, 1:6]
    own = random.integers(30, size=added)
    made = few[own] + random.random((added, 1)) * (few[nearest[own, random.integers(5, size=added)]] - few[own])
    with pytest.raises(advisor.DataError, match="SMOTE"):
        advisor.check(quick(), pd.concat([data, pd.DataFrame(made, columns=data.columns)]).round(digits))


def test_jittered_copies_stay_together_and_rounded_measurements_are_no_copies():
    data = noise(200, 8, 0, positives=30)
    copies = pd.concat([data[data["y"] == 1]] * 4)
    copies.iloc[:, :8] += np.random.default_rng(0).normal(0, 0.05, (120, 8))
    run = advisor.run(quick(models=["extra_trees"]), pd.concat([data, copies]))
    assert (run.result["screen"]["sample"]["patients"], run.result["better_than_chance"]) == (200, False)
    assert run.refit(pd.concat([data, copies])).predict(data).equals(run.predict(data))
    assert "near copies" not in str(advisor.check(quick(target="target"), load_iris(as_frame=True).frame)["warnings"])


def test_rounded_rows_among_some_finer_ones_are_no_oversampling():
    random = np.random.default_rng(0)
    ratios, is_fine = random.normal(0.3, 0.06, (600, 2)), random.random((600, 1)) < 0.25
    data = pd.DataFrame(np.where(is_fine, ratios.round(4), ratios.round(2))).add_prefix("ratio")
    found = advisor.check(quick(), data.assign(y=random.random(600) < 0.12, x=np.arange(600) % 25))
    assert "near copies" not in str(found["warnings"])


def test_a_fixed_tariff_in_the_majority_is_no_oversampling():
    random = np.random.default_rng(0)
    months, flat = random.uniform(1, 70, 300), np.arange(300) < 90
    fee = np.where(flat, 20, random.uniform(40, 110, 300)) + random.normal(0, 0.02, 300)
    y = ~flat & (random.random(300) < 0.35)
    assert (
        advisor.check(quick(), pd.DataFrame({"months": months, "fee": fee, "paid": months * fee, "y": y}))["sample"][
            "patients"
        ]
        == 300
    )


def test_an_exporters_bookkeeping_and_serial_dates_are_left_out_and_named():
    random = np.random.default_rng(0)
    added = {
        "diagnostics_Image-original_Mean": random.normal(size=200),
        "diagnostics_Mask-original_VoxelNum": random.integers(50, 90, 200),
        "scanned": random.integers(43_000, 45_000, 200),
    }
    assert features(quick(), ward().assign(**added)) == ["age", "creat"]
    assert all(name in advisor.check(quick(), ward().assign(**added))["warnings"][0] for name in added)


def test_sensitivity_is_for_the_disease_even_if_that_is_the_majority():
    data, keys = ward(300, shift=2), {"threshold": {"sensitivity": 0.9}}
    named = data.assign(y=data["y"].map({1: "Malignant", 0: "Benign"}))
    called = advisor.run(quick(**keys), named).predict(named)["prediction"]
    assert (called[data["y"] == 1] == "Malignant").mean() == approx(0.9, abs=0.04)
    with pytest.raises(advisor.SpecError, match="`positive: A` or `positive: B`"):
        advisor.check(quick(**keys), data.assign(y=data["y"].map({1: "A", 0: "B"})))


def test_the_order_of_rows_does_not_make_a_measurement_an_identifier():
    data = noise(80, 2, 0).assign(birth_weight=np.random.default_rng(0).normal(3200, 600, 80).round())
    for ordered in (data, data.sort_values("birth_weight"), data.sort_values("birth_weight")[::-1]):
        assert features(quick(), ordered) == ["x0", "x1", "birth_weight"]


def test_the_one_real_predictor_is_not_quietly_dropped_as_a_leak():
    data = noise(150, 4, 0)
    data["y"] = 3 * data["x0"] + np.random.default_rng(1).normal(0, 0.18, 150)
    with pytest.raises(advisor.DataError, match=r"`trusted: \[x0\]`.*`ignore: \[x0\]`"):
        advisor.run(quick("regression"), data)
    assert advisor.run(quick("regression", trusted="x0"), data).estimate["value"] > 0.99


def test_a_column_with_nothing_to_learn_from_is_left_out_and_named():
    data = ward(120).assign(lone=np.where(np.arange(120) == 50, 3.2, np.nan), late=np.arange(120.0).clip(max=10) * 1.5)
    data.loc[:9, "y"], data.loc[10:, "late"] = np.nan, np.nan
    result = advisor.run(quick(), data).result
    assert result["screen"]["sample"]["features"] == 2
    assert "'lone' (fewer than five patients have a value), 'late' (empty)" in " ".join(result["warnings"])


def test_a_header_of_thousands_of_gene_names_is_read(tmp_path):
    noise(30, 9000, 0).round(2).rename(columns=lambda name: name.replace("x", "ENSG0000000.")).to_csv(
        tmp_path / "a.csv", index=False
    )
    assert matrix(quick(), tmp_path / "a.csv").shape == (30, 9000)


def workbook(path, data, formats):
    book = openpyxl.Workbook()
    for row in [list(data), *data.to_numpy(object).tolist()]:
        book.active.append(row)
    for letter, number_format in formats.items():
        for cell in book.active[letter][1:]:
            cell.number_format = number_format
    book.save(path)
    return path


def test_a_percentage_means_the_same_in_a_workbook_and_in_its_export(tmp_path):
    data = ward().assign(age=lambda frame: frame["age"].round() / 100)
    data.assign(age=data["age"].map("{:.0%}".format)).to_csv(tmp_path / "a.csv", index=False)
    book = workbook(tmp_path / "a.xlsx", data, {"A": "0%"})
    assert np.array_equal(matrix(quick(), book), matrix(quick(), tmp_path / "a.csv"))
    for training in (book, data.assign(age=100 * data["age"])):
        run = advisor.run(quick(), training)
        assert run.predict(tmp_path / "a.csv")["p_1"].to_numpy() == approx(run.predict(training)["p_1"].to_numpy())


def test_single_precision_is_read_as_it_was_typed(tmp_path):
    data = ward().assign(age=lambda frame: frame["age"].mask(frame.index < 6, 99.9))
    data.astype("float32").to_stata(tmp_path / "a.dta", write_index=False)
    data.astype("float32").to_parquet(tmp_path / "a.parquet")
    for name in ("a.dta", "a.parquet"):
        assert np.array_equal(
            *(matrix(quick(missing=[99.9]), each) for each in (data, tmp_path / name)), equal_nan=True
        )


def test_a_duration_past_a_day_is_in_hours_in_every_format(tmp_path):
    hours = np.random.default_rng(0).integers(2, 200, 200) / 2
    pyreadstat.write_sav(ward().assign(stay=hours * 3600), tmp_path / "a.sav", variable_format={"stay": "TIME11"})
    spans = ward().assign(stay=pd.Series([datetime.timedelta(hours=each) for each in hours], dtype=object))
    for source in (tmp_path / "a.sav", workbook(tmp_path / "a.xlsx", spans, {"D": "[h]:mm:ss"}), spans.infer_objects()):
        assert matrix(quick(), source)[:, 2] == approx(hours)


def test_null_can_be_listed_as_a_code(tmp_path):
    ward().assign(pain=["None", "mild", "NULL", "severe"] * 50).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "a.yaml").write_text("task: classification\ndata: a.csv\ntarget: y\nmissing: [NULL]\n")
    assert np.isnan(matrix(tmp_path / "a.yaml")[:4, 2]).tolist() == [False, False, True, False]


@pytest.mark.parametrize(("cell", "message"), [("#REF!", "spreadsheet's error"), ("=A2*2", "formula with no value")])
def test_a_broken_cell_is_not_a_missing_value(tmp_path, cell, message):
    data = ward().astype({"creat": object})
    data.loc[4, "creat"] = cell
    with pytest.raises(advisor.DataError, match=f"'creat', row 5.*{message}"):
        advisor.check(quick(), workbook(tmp_path / "a.xlsx", data, {}))


def test_a_length_of_stay_is_left_out_and_a_dose_of_zero_is_kept():
    data, random = cohort("survival", 200), np.random.default_rng(1)
    data = data.assign(stay=np.minimum(data["time"], random.exponential(20, 200)), dose=random.normal(50, 2, 200))
    data.loc[:50, "dose"] = 0
    assert features(quick("survival"), data) == ["age", "marker", "albumin", "stage", "dose"]
    assert (matrix(quick("survival"), data)[:, -1] == 0).sum() == 51

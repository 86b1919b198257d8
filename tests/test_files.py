"""Tables as people save them, and columns that would make a score a lie."""

import numpy as np
import pandas as pd
import pytest
from samples import cohort, noise, quick

import advisor
from advisor.data.delimited import read_text
from advisor.data.study import load_study
from advisor.registry import installed
from advisor.spec.loading import load_spec

CLEAN = cohort("classification", 40).assign(site=["Köln", "Zürich"] * 20)
CLEAN.loc[3, "albumin"] = np.nan
TEXT = CLEAN.to_csv(index=False)


def read(tmp_path, content, **keys):
    (tmp_path / "data.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_study(load_spec(quick(data=tmp_path / "data.csv", **keys)), installed()).datasets[0]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.to_csv(index=False, sep=";", decimal=","),
        CLEAN.to_csv(index=False, decimal=","),
        CLEAN.to_csv(index=False, sep="\t", na_rep="NA"),
        CLEAN.to_csv(index=False, sep="|", na_rep="n/a", quoting=1),
        CLEAN.to_csv(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace(",", " , "),
        TEXT.replace("\n", ",,\n"),
        TEXT.replace("\n", "\n\n,,,,,,\n", 5),
        "Export of ward 3\n\n" + TEXT,
        "Cohort,2024,,,,,\n,,,,,,\n" + TEXT,
        TEXT.replace("ill", "ILL", 2).replace("III", "iii", 2),
    ],
    ids=range(16),
)
def test_a_file_as_saved_reads_like_the_clean_one(tmp_path, saved):
    assert read(tmp_path, saved).fingerprint == read(tmp_path, TEXT).fingerprint


@pytest.mark.parametrize(
    ("level", "encoding"),
    [("≥65", "utf-8"), ("≤5", "utf-8"), ("−", "utf-8"), ("Zürich", "cp1252"), ("тяжёлая", "cp1251")],
)
def test_signs_and_letters_arrive_as_they_were_typed(tmp_path, level, encoding):
    text = "id,group,y\n" + "".join(f"p{row},{level if row % 2 else 'other'},{row % 3}\n" for row in range(40))
    (tmp_path / "data.csv").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "data.csv", None, 100) == text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,y\n", "no rows"),
        (b"PK\x03\x04\x00\x00\x00\xff\xfe" * 9, "not a text table"),
        (TEXT.replace("albumin", "age"), "Two columns are called 'age'"),
        (TEXT + "R,1,2,3,I,ill,Bonn,surplus\n", "row 41 has more cells"),
        (TEXT + "R,1,<0.1,3,I,ill,Bonn\n", "Column 'marker', row 41: '<0.1' is not a number"),
        (TEXT + "R,inf,1,3,I,ill,Bonn\n", "Column 'age', row 41"),
        (TEXT + "Total,2400,40,160,,ill,\n", "row 41: 'Total' looks like a row of totals"),
        (CLEAN.assign(age=CLEAN["age"].astype(str) + " y").to_csv(), "Column 'age', row 1: .* no unit"),
        (TEXT.replace("well", "ill"), "one class only"),
        ("x;y\n" + "".join(f"{n % 7 + 1},250;{n % 2}\n" for n in range(20)), "set `decimal:`"),
    ],
    ids=range(11),
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(advisor.DataError, match=message):
        read(tmp_path, content)


def test_an_ambiguous_decimal_mark_can_be_stated(tmp_path):
    content = "x;y\n" + "".join(f"{n % 7 + 1},250;{n % 2}\n" for n in range(20))
    assert read(tmp_path, content, decimal=",").blocks["table"][0, 0] == 1.25


def test_codes_and_labels_survive(tmp_path):
    frame = noise(40, 1, 0).assign(
        code=["01", "1", "007", "2"] * 10, pain=["None", "NA"] * 20, gene=["AA", "Aa", "aa", "AA"] * 10
    )
    levels = {f.name: set(f.levels) for f in read(tmp_path, frame.to_csv(index=False), categorical=["gene"]).features}
    assert levels == {"x0": set(), "code": {"01", "1", "007", "2"}, "pain": {"None", "NA"}, "gene": {"AA", "Aa", "aa"}}


def test_identifiers_and_dates_are_not_features():
    dates = pd.date_range("2020-01-01", periods=60)
    frame = (
        noise(60, 2, 0)
        .sort_values("y")
        .assign(n=np.arange(60), name=[f"N{n}" for n in range(60)], seen=dates, ward=np.arange(60) * 7)
    )
    result = advisor.check(quick(), frame.assign(died=dates.strftime("%d.%m.%Y")))
    assert [column["name"] for column in result["columns"] if column["role"] == "feature"] == ["x0", "x1"]
    assert "'n' (an identifier)" in result["warnings"][0]


def test_repeated_patients_are_grouped_unasked():
    result = advisor.check(quick(), noise(60, 2, 0).assign(patient_id=np.arange(60) // 3))
    assert result["sample"]["patients"] == 20


def test_copied_rows_stay_together():
    folds = advisor.run(quick(), pd.concat([noise(40, 4, 0)] * 3)).out_of_fold["fold"].to_numpy().reshape(3, 40)
    assert (folds == folds[0]).all()


def test_a_table_of_a_few_coarse_patterns_still_works():
    frame = (noise(200, 2, 0) > 0).assign(y=lambda each: each["x0"] ^ (np.arange(200) % 10 == 0))
    assert advisor.run(quick(), frame).estimate["value"] > 0.8


@pytest.mark.parametrize(
    ("labels", "positive", "problem"),
    [(("no", "Yes"), None, None), ((1, 2), 2, None), ((1, 2), None, "Say which"), (("x", "y"), "z", "not 'z'")],
)
def test_an_event_code_is_never_guessed(labels, positive, problem):
    data = cohort("survival", 40)
    recoded = data.assign(event=np.array(labels)[data["event"]])
    if problem:
        with pytest.raises(advisor.InputError, match=problem):
            advisor.check(quick("survival", positive=positive), recoded)
    else:
        assert advisor.check(quick("survival", positive=positive), recoded)["sample"]["events"] == data["event"].sum()


def test_competing_events_are_refused():
    with pytest.raises(advisor.DataError, match="competing"):
        advisor.check(quick("survival", positive=1), cohort("survival", 39).assign(event=[0, 1, 2] * 13))


def test_predict_types_columns_as_in_training(tmp_path):
    data = cohort("regression", 60).assign(stage=["1", "2", "2b"] * 20)
    run = advisor.run(quick("regression"), data)
    numeric_looking = data[data["stage"] != "2b"]
    numeric_looking[["stage", "albumin", "marker", "age"]].to_csv(
        tmp_path / "new.csv", index=False, sep=";", decimal=","
    )
    assert (
        run.predict(tmp_path / "new.csv").to_numpy().tolist()
        == run.predict(numeric_looking.drop(columns="record")).to_numpy().tolist()
    )
    with pytest.raises(advisor.DataError, match=r"lack the column 'age'\. Did you mean 'agee'"):
        run.predict(data.rename(columns={"age": "agee"}))

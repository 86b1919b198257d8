"""One cohort in every format gives one result."""

import datetime
import io
import resource
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from samples import cohort, quick

import advisor
from advisor.data.study import load_study
from advisor.data.table import Reading, read_table
from advisor.registry import installed
from advisor.spec.loading import load_spec

DATA = cohort("classification", 40).assign(
    code=["007", "012", "None", "NA"] * 10, marker=lambda f: f["marker"].mask(f.index == 3)
)
SPEC = quick(id="record")


def digest(source, **keys):
    return load_study(load_spec(SPEC | keys), installed(), source).datasets[0].fingerprint


def coded():
    labels = {"stage": {1: "I", 2: "II", 3: "III"}, "y": {0: "well", 1: "ill"}}
    frame = DATA.assign(
        **{name: DATA[name].map({text: code for code, text in own.items()}) for name, own in labels.items()}
    )
    return frame.assign(marker=frame["marker"].fillna(999)), labels | {"marker": {999: "Missing"}}


def workbook(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if pd.isna(cell) else cell for cell in row])
    book.save(path)
    return path


ROWS = [list(DATA), *DATA.to_numpy().tolist()]
WRITERS = {
    "a.xlsx": lambda path: workbook(path, {"Export": [["Clinic export"], [], *ROWS[:9], [], *ROWS[9:]], "Sheet2": []}),
    "b.xlsx": lambda path: workbook(
        path, {"Text": [ROWS[0], *([row[0], str(row[1]).replace(".", ","), *row[2:]] for row in ROWS[1:])]}
    ),
    "a.parquet": lambda path: DATA.astype({"stage": "category", "age": "float32"}).set_index("record").to_parquet(path),
    "a.sav": lambda path: pyreadstat.write_sav(coded()[0], path, variable_value_labels=coded()[1]),
    "a.DTA": lambda path: coded()[0].to_stata(path, write_index=False, value_labels=coded()[1]),
    "a.xpt": lambda path: pyreadstat.write_xport(DATA, path),
    "a.tsv": lambda path: DATA.to_csv(path, sep="\t", decimal=",", index=False, encoding="utf-16"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_clean_result(tmp_path, name):
    WRITERS[name](tmp_path / name)
    found, clean = (load_study(load_spec(SPEC), installed(), source).datasets[0] for source in (tmp_path / name, DATA))
    assert (found.features, found.task.definition) == (clean.features, clean.task.definition)
    np.testing.assert_allclose(found.blocks["table"], clean.blocks["table"], rtol=1e-13)
    assert sorted(found.features[-1].levels) == ["007", "012", "NA", "None"]


def test_labels_apply_to_a_new_file_as_they_did_in_training(tmp_path):
    frame, labels = coded()
    frame, labels = frame.assign(pain=np.arange(40.0) % 11), labels | {"pain": {0: "None", 10: "Worst"}}
    for name, rows in (("all", frame), ("new", frame.iloc[[0, 10]].assign(stage=[frame["stage"][0], 7]))):
        pyreadstat.write_sav(rows, tmp_path / f"{name}.sav", variable_value_labels=labels)
    run = advisor.run(SPEC, tmp_path / "all.sav")
    with pytest.warns(UserWarning, match="'stage' has '7"):
        pd.testing.assert_frame_equal(
            run.predict(tmp_path / "new.sav")[:1], run.predict(tmp_path / "all.sav")[:1], rtol=1e-12
        )


def test_a_leading_zero_far_down_the_file_makes_a_code(tmp_path):
    (tmp_path / "a.csv").write_text("zip,y\n" + "10115,1\n" * 200 + "01067,0\n")
    assert read_table(tmp_path / "a.csv").columns["zip"].texts()[-1] == "01067"


def test_sas_labels_come_from_the_catalogue_beside_the_file(tmp_path, monkeypatch):
    pyreadstat.write_xport(coded()[0], tmp_path / "a.xpt", variable_format={"stage": "STAGE"})
    (tmp_path / "formats.sas7bcat").touch()
    catalogue = type("Catalogue", (), {"value_labels": {"STAGE": coded()[1]["stage"]}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda path: (None, catalogue))  # nothing but SAS writes one
    assert list(read_table(tmp_path / "a.xpt").columns["stage"].texts()) == list(DATA["stage"])


def test_of_several_sheets_one_must_be_named(tmp_path, cli):
    path = workbook(tmp_path / "a.xlsx", {"Notes": [["about"], ["this"]], "Patients": ROWS})
    with pytest.raises(advisor.DataError, match="sheets 'Notes', 'Patients'"):
        digest(path)
    with pytest.raises(advisor.DataError, match="Did you mean 'Patients'"):
        digest(path, sheet="Patient")
    assert digest(path, sheet="patients") == digest(DATA)
    cli("init", path, "--target", "y", "--sheet", "Patients")
    advisor.run(load_spec(tmp_path / "spec.yaml", effort="quick", models=["logistic"]), out=tmp_path / "run")
    assert cli("predict", "run", path, "--sheet", "Patients", "--json").json["rows"] == 40


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".parquet", ".sav", ".dta", ".sas7bdat", ".xpt"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    (tmp_path / f"a{suffix}").write_text("age,y\n1,2\n")
    with pytest.raises(advisor.DataError, match=f"as a {suffix} file"):
        read_table(tmp_path / f"a{suffix}")


def test_an_unusual_encoding_can_be_named(tmp_path):
    (tmp_path / "a.csv").write_bytes("性別,y\n男,1\n".encode("shift_jis"))
    assert list(read_table(tmp_path / "a.csv", reading=Reading(encoding="shift_jis")).columns) == ["性別", "y"]


def test_limits_and_codes_for_missing_are_read_as_the_spec_says_in_training_and_after():
    messy = DATA.astype({"albumin": object}).assign(age=DATA["age"].mask(DATA.index == 5, -99))
    messy.loc[:2, "albumin"] = ["<3.1", "not done", "≥ 5"]
    clean = DATA.assign(age=DATA["age"].mask(DATA.index == 5), albumin=[3.1, np.nan, 5, *DATA["albumin"][3:]])
    with pytest.raises(advisor.DataError, match=r"'albumin', row 1: '<3.1' is not a number.*detection_limits"):
        digest(messy)
    run = advisor.run(SPEC | {"detection_limits": True, "missing": [-99, "Not done"]}, messy)
    assert run.predict(messy[:1]).equals(advisor.run(SPEC, clean).predict(clean[:1]))


def test_a_few_numbers_with_a_stray_word_are_not_silently_a_category():
    data = DATA.assign(nodes=["0", "1", "2", "3"] * 9 + ["<1", "0", "1", "2"])
    assert any("'nodes' is mostly numbers" in each for each in advisor.check(SPEC, data)["warnings"])


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y", "xlsx"])
def test_follow_up_as_two_dates(tmp_path, spelling):
    data = cohort("survival", 60).assign(time=lambda frame: frame["time"].round())
    start = [datetime.date(2020, month % 12 + 1, 3) for month in range(60)]
    dated = data.drop(columns="time").assign(
        start=start, end=[a + datetime.timedelta(b) for a, b in zip(start, data["time"], strict=True)]
    )
    if spelling == "xlsx":
        dated = workbook(tmp_path / "a.xlsx", {"a": [list(dated), *dated.to_numpy().tolist()]})
    else:
        dated = dated.assign(**{name: [day.strftime(spelling) for day in dated[name]] for name in ("start", "end")})
    run = advisor.run(quick("survival", time=["start", "end"]), dated)
    assert run.estimate == advisor.run(quick("survival"), data).estimate
    assert run.score(dated) > 0.7
    with pytest.raises(advisor.DataError, match="is before 'end'"):
        advisor.check(quick("survival", time=["end", "start"]), dated)


def far_corner(path):
    content = io.BytesIO()
    workbook(content, {"a": [["y"], [1]]})
    with zipfile.ZipFile(content) as given, zipfile.ZipFile(path, "w") as made:
        corner = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
        for name in given.namelist():
            made.writestr(name, given.read(name).replace(b"</sheetData>", corner))


def huge_picture(path):
    from PIL import Image

    Image.new("1", (20_000, 20_000)).save(path.with_name("huge.png"))
    path.write_text("path,y\n" + "huge.png,1\nhuge.png,0\n" * 10)


LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{f'*a{n - 1}, ' * 30}]\n" for n in range(1, 7)
)
TOO_BIG = {
    "rows.csv": (lambda path: path.write_text("x,y\n" + "1,0\n" * 20_000_000), "", "200,000 rows"),
    "columns.csv": (lambda path: path.write_text("y" + ",x" * 3_000_000 + "\n1"), "", "50,000 columns"),
    "rows.parquet": (
        lambda path: pd.DataFrame({"y": np.zeros(5_000_000, np.int8)}).to_parquet(path),
        "",
        "200,000 rows",
    ),
    "corner.xlsx": (far_corner, "", "50,000,000 cells"),
    "picture.csv": (huge_picture, "inputs: {path: image}", "pixels"),
    "aliases.csv": (lambda path: None, LAUGHS, "200,000 values"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits")
@pytest.mark.parametrize("name", TOO_BIG)
def test_past_a_limit_it_refuses_under_a_cap_on_memory_and_processor_time(tmp_path, name):
    write, keys, message = TOO_BIG[name]
    write(tmp_path / name)
    (tmp_path / "spec.yaml").write_text(f"task: classification\ndata: {name}\ntarget: y\n{keys}")

    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (15, 15))

    done = subprocess.run(
        [sys.executable, "-m", "advisor", "check", tmp_path / "spec.yaml"],
        capture_output=True,
        text=True,
        preexec_fn=capped,
    )
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_a_few_rows_of_a_frame_are_read_as_they_are_among_many():
    frame = pd.DataFrame(
        {
            "whole": [1, 2],
            "long": [10**16 + 1, 10**16 + 2],
            "real": [0.1, np.nan],
            "single": np.float32([0.1, 2]),
            "nullable": pd.array([1, None], "Int64"),
            "text": ["a", " b"],
            "gapped": ["a", None],
            "level": pd.Categorical(["x", "y"]),
            "flag": [True, False],
            "day": pd.to_datetime(["2024-03-01", None]),
            "mixed": [1.5, "x"],
        }
    )
    few, many = read_table(frame), read_table(pd.concat([frame] * 40))
    for name, cells in few.columns.items():
        assert cells.values.dtype == many.columns[name].values.dtype
        assert cells.texts().tolist() == many.columns[name].texts()[:2].tolist()

"""Nothing that fewer than five patients share appears in what is handed on (known fault 23)."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml
from samples import TASKS, cohort, quick, spec_for

import advisor
from advisor.plugin import shared_values

SECRETS = ["Mrs Adeyemi", "555-0134", "Erdheim", "Fabry", "Zanzibar", "1931-02-17", "K7731", "Oddcase"]
NUMBERS = ["7731.2", "4419.8", "6183.5", "113.47", "61.7319", "987.65"]


def planted(task, rows=120, seed=0):
    data, random = cohort(task, rows, seed), np.random.default_rng(seed)
    data = data.assign(
        comment="",
        dx=random.choice(["asthma", "copd"], rows).astype(object),
        troponin=np.nan,
        town=[("Oslo", "Bergen", f"hamlet{row // 9}")[row % 3] for row in range(rows)],
        born=pd.date_range("1950-01-01", periods=rows, freq="37D").strftime("%Y-%m-%d"),
        dose=random.choice([0.0, 10.0], rows),
        grade=random.choice(["1", "2", "3"], rows).astype(object),
    )
    data.loc[[3, 50], "comment"] = ["Mrs Adeyemi rang", "call 555-0134"]
    data.loc[[7, 8, 9], "dx"] = ["Erdheim-Chester", "Fabry", "FABRY"]
    data.loc[[10, 11, 12], "troponin"] = [7731.2, 4419.8, 6183.5]
    data.loc[13, ["town", "born", "record", "grade"]] = ["Zanzibar", "1931-02-17", "K7731", "Oddcase"]
    data.loc[14, ["age", "dose"]] = [113.47, 61.7319]
    if task == "survival":
        data.loc[data["time"].idxmax(), "time"] = 987.65
    return data


def assert_nothing_planted(text):
    assert [each for each in SECRETS + NUMBERS if each.casefold() in text.casefold()] == []
    assert "hamlet" not in text


@pytest.mark.parametrize("task", TASKS)
def test_no_planted_value_is_in_any_page_or_document(task):
    data, spec = planted(task), spec_for(task, effort="quick", subgroups=["dx", "town", "age", "dose"], id="record")
    run = advisor.run(spec, data)
    new = planted(task, 150, 1).assign(record=lambda frame: "N" + frame["record"])
    pages = [advisor.screen(spec, data), run.validate(new)]
    for text in (
        run.report,
        json.dumps(run.result),
        repr(run),
        *map(json.dumps, pages),
        *(each._repr_html_() for each in pages),
    ):
        assert_nothing_planted(text)


def test_no_figure_in_a_result_is_one_patients_measurement():
    random = np.random.default_rng(0)
    data = cohort("survival", 101).assign(
        marker=random.uniform(1, 9, 101).round(5), age=random.normal(60, 9, 101).round(4)
    )
    data.loc[:20, "marker"] = np.nan
    figures = set()
    json.loads(
        json.dumps(advisor.run(quick("survival"), data).result), parse_float=lambda text: figures.add(float(text))
    )
    assert not figures & {*data["marker"], *data["age"], *data["time"][data["time"].round(2) != data["time"]]}


def test_many_rows_of_one_patient_are_still_one_patient():
    data = cohort("regression", 160).assign(patient=np.arange(160) // 8, dx=np.where(np.arange(160) % 16 < 8, "a", "b"))
    data.loc[:15, "dx"] = "Erdheim-Chester"
    run = advisor.run(quick("regression", group="patient", subgroups=["dx"]), data)
    assert_nothing_planted(run.report + json.dumps(run.result))


def test_a_rare_class_is_not_named():
    data = cohort("classification", 90)
    data.loc[:2, "y"] = "Erdheim-Chester"
    run = advisor.run(quick(), data)
    assert_nothing_planted(run.report + json.dumps(run.result))
    assert "p_Erdheim-Chester" in run.predict(data)


def test_a_nights_pages_quote_no_cell(tmp_path):
    data = planted("regression").astype({"marker": object})
    (tmp_path / "a.yaml").write_text(yaml.safe_dump(quick("regression", data="a.csv")))
    for cell in (1.0, "ask Mrs Adeyemi"):
        data.loc[20, "marker"] = cell
        data.to_csv(tmp_path / "a.csv", index=False)
        night = advisor.triage(tmp_path, tmp_path / "out")
        pages = [(tmp_path / "out" / name).read_text() for name in ("index.html", "digest.md")]
        assert_nothing_planted(" ".join([json.dumps(night), *pages]))
    assert "'marker', row 21" in night["specs"][0]["reason"]
    with pytest.raises(advisor.DataError, match="ask Mrs Adeyemi"):
        advisor.check(tmp_path / "a.yaml")


def test_a_published_figure_is_the_mean_of_the_five_nearest_patients():
    columns = np.column_stack([np.arange(9.0) ** 2, [7] * 5 + [1, 2, 30, 40], [1, 2, 3] + [np.nan] * 6])
    (figures,) = shared_values(np.array([[64.0, 7, 2]]), columns, np.arange(9))
    assert figures == pytest.approx([38, 7, np.nan], nan_ok=True)

"""What a run folder holds, and that it is safe to hand on and to open."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from samples import TASKS, cohort, quick

import advisor
from advisor.runs.writing import as_csv


def test_a_run_is_replaced_only_when_asked(trained, tmp_path):
    trained("regression").save(tmp_path / "run")
    with pytest.raises(advisor.InputError, match="already holds a run"):
        trained("survival").save(tmp_path / "run")
    trained("survival").save(tmp_path / "run", overwrite=True)
    assert advisor.load(tmp_path / "run").result == trained("survival").result
    with pytest.raises(advisor.InputError, match="not a run folder"):
        trained("survival").save(tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_failed_write_leaves_nothing(trained, tmp_path, monkeypatch):
    def full(path, content):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(OSError, match="No space"):
        trained("regression").save(tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_only_the_out_of_fold_file_names_patients(trained, tmp_path):
    trained("classification").save(tmp_path / "run")
    assert [path.name for path in (tmp_path / "run").iterdir() if b"r0-17" in path.read_bytes().lower()] == [
        "out_of_fold.csv"
    ]


def test_users_text_stays_text(tmp_path):
    data = cohort("classification", 40).rename(columns={"y": "<script>alert(1)</script>"})
    advisor.run(quick(target=data.columns[-1]), data, out=tmp_path / "run")
    assert "<script>" not in (tmp_path / "run/report.html").read_text()
    cells = ["=1+1", "@SUM(A1)", "-2+3", "-1", "+", "plain"]
    assert as_csv(pd.DataFrame({"=a": cells})).split() == ["'=a", "'=1+1", "'@SUM(A1)", "'-2+3", "-1", "+", "plain"]


def test_long_column_names_leave_the_charts_room():
    def long(name):
        return "How was it, " * 60 + name

    report = advisor.run(quick("regression", target=long("y")), cohort("regression", 60).rename(columns=long)).report
    assert re.search(r"<text[^>]*>How was it, How was…[^<]{13}marker</text>", report)


def test_a_model_whose_plugin_changed_says_so(trained, tmp_path):
    trained("regression").save(tmp_path / "run")
    model = tmp_path / "run/model.json"
    model.write_text(model.read_text().replace('"revision": "1"', '"revision": "0"'))
    run = advisor.load(tmp_path / "run")
    assert run.estimate == trained("regression").estimate
    with pytest.raises(advisor.InputError, match=r"revision 0.*revision 1.*run the spec again"):
        run.predict(cohort("regression", 3))


@pytest.mark.parametrize("task", [*TASKS, "competing", "images"])
def test_a_stored_run_of_format_1_predicts_as_it_did(task):
    folder = Path(__file__).parent / "stored" / f"format-1-{task}"
    run, expected = advisor.load(folder), pd.read_csv(folder.with_suffix(".csv"))
    assert run.result == json.loads((folder / "result.json").read_text())
    assert run.report == (folder / "report.html").read_text()
    predicted = run.predict(folder.with_suffix(".csv"))
    assert not predicted.pop("warning").any()
    pd.testing.assert_frame_equal(predicted, expected[list(predicted)], check_dtype=False, rtol=1e-5)
    assert run.explain(folder.with_suffix(".csv"), 1)["summary"]


@pytest.mark.parametrize(("name", "column"), [("heads", "p_0"), ("signals", "p_rest"), ("outlines", "volume_ml")])
def test_a_stored_run_of_files_describes_them_as_it_did(name, column):
    """Their features are computed anew for each prediction, in single precision."""
    folder = Path(__file__).parent / "stored" / f"format-1-{name}"
    table = folder.with_suffix(".csv")
    assert advisor.load(folder).predict(table)[column].tolist() == pytest.approx(pd.read_csv(table)[column], rel=0.01)


def test_a_stored_run_can_be_refitted():
    run = advisor.load(Path(__file__).parent / "stored/format-1-regression")
    new = cohort("regression", 5, 1)
    new.loc[0, "age"] = None
    pd.testing.assert_frame_equal(run.refit(cohort("regression", 60)).predict(new), run.predict(new), rtol=1e-3)


def test_after_an_upgrade_the_result_opens_and_one_command_refits_the_model(cli, tmp_path):
    """Known fault 20."""
    advisor.new_plugin("waves", tmp_path)
    cohort("classification", 60).to_csv(tmp_path / "data.csv", index=False)
    spec = quick(
        data=str(tmp_path / "data.csv"), models=["waves"], plugins=str(tmp_path / "waves/advisor_family_waves.py")
    )
    expected = advisor.run(spec, out=tmp_path / "run").predict(tmp_path / "data.csv")
    description = json.loads((model := tmp_path / "run/model.json").read_text())
    installed, description["versions"]["scikit-learn"] = description["versions"]["scikit-learn"], "0.1"
    model.write_text(json.dumps(description))
    before = {name: (tmp_path / "run" / name).read_bytes() for name in ("result.json", "report.html")}

    refusal = cli("predict", "run", "data.csv", status=2).stderr
    assert f"scikit-learn 0.1, and {installed} is installed. `advisor refit`" in refusal
    with pytest.raises(advisor.DataError, match="hash differs"):
        advisor.refit(tmp_path / "run", cohort("classification", 61))
    cli("refit", "run")
    pd.testing.assert_frame_equal(advisor.load(tmp_path / "run").predict(tmp_path / "data.csv"), expected)
    assert before == {name: (tmp_path / "run" / name).read_bytes() for name in before}


def test_a_failure_between_the_renames_brings_the_old_run_back(trained, tmp_path, monkeypatch):
    trained("regression").save(tmp_path / "run")

    def interrupted(*paths):
        raise KeyboardInterrupt

    monkeypatch.setattr("os.replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        trained("survival").save(tmp_path / "run", overwrite=True)
    assert advisor.load(tmp_path / "run").result["task"] == "regression"

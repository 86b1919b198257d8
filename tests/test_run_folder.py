"""What a run folder holds, and that it is safe to hand on and to open."""

import json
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


def test_a_model_whose_plugin_changed_says_so(trained, tmp_path):
    trained("regression").save(tmp_path / "run")
    model = tmp_path / "run/model.json"
    model.write_text(model.read_text().replace('"revision": "1"', '"revision": "0"'))
    run = advisor.load(tmp_path / "run")
    assert run.estimate == trained("regression").estimate
    with pytest.raises(advisor.InputError, match=r"revision 0.*revision 1.*run the spec again"):
        run.predict(cohort("regression", 3))


@pytest.mark.parametrize("task", TASKS)
def test_a_stored_run_of_format_1_predicts_as_it_did(task):
    folder = Path(__file__).parent / "stored" / f"format-1-{task}"
    run, expected = advisor.load(folder), pd.read_csv(folder.with_suffix(".csv"))
    assert run.result == json.loads((folder / "result.json").read_text())
    predicted = run.predict(expected)
    pd.testing.assert_frame_equal(predicted, expected[list(predicted)], check_dtype=False, rtol=1e-5)

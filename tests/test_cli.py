"""The commands as a user runs them."""

import json
import os
import pty
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from samples import cohort, quick

import advisor


def test_from_a_table_to_predictions(cli, tmp_path):
    (tmp_path / "study").mkdir()
    cohort("survival", 80).to_csv(tmp_path / "train.csv", index=False)
    cohort("survival", 50, seed=1).to_csv(tmp_path / "new.csv", index=False)
    cli("init", "train.csv", "--time", "time", "--event", "event", "--out", "study/spec.yaml")
    spec = tmp_path / "study/spec.yaml"
    spec.write_text(spec.read_text() + "effort: quick\nid: record\n")
    assert "stage    feature  categorical" in cli("check", spec).stdout
    assert "no guarantee" in " ".join(cli("screen", spec).stdout.split())

    result = cli("run", spec, "--out", "run", "--json").json
    assert result == json.loads((tmp_path / "run/result.json").read_text())
    assert advisor.check(tmp_path / "run/spec.yaml")["sample"]["rows"] == 80
    cli("predict", "run", "new.csv", "--out", "predictions.csv")
    assert pd.read_csv(tmp_path / "predictions.csv")["record"].tolist() == [f"R1-{row}" for row in range(50)]
    assert cli("validate", "run", "new.csv", "--json").json["estimate"]["value"] > 0.7
    assert "Certificate" in cli("validate", "run", "new.csv", "--model", "simplest").stdout

    assert "already holds a run" in cli("run", spec, "--out", "run", status=2).stderr
    assert "already exists" in cli("init", "train.csv", "--target", "age", "--out", spec, status=2).stderr
    assert "would replace" in cli("predict", "run", "new.csv", "--out", "new.csv", status=2).stderr
    assert result == json.loads((tmp_path / "run/result.json").read_text())


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_init_infers_the_task(task, tmp_path):
    cohort(task, 40).to_csv(tmp_path / "data.csv", index=False)
    assert yaml.safe_load(advisor.init(tmp_path / "data.csv", target="y"))["task"] == task


def test_bad_input_is_a_message_and_status_2(cli):
    assert "cannot read the spec" in cli("run", "absent.yaml", "--json", status=2).json["error"]
    assert "not a whole run folder" in cli("predict", "absent", "new.csv", status=2).stderr


def test_help_and_screen_load_no_estimator_library():
    def loaded(code):
        script = f"import sys; {code}; print(*sys.modules)"
        return set(
            subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
        )

    assert not {"numpy", "pandas", "pydantic"} & loaded("import advisor.cli")
    plan = "import advisor; advisor.screen({'task': 'regression', 'expected': {'rows': 90, 'features': 4}})"
    assert not {"sklearn", "sksurv", "numba", "torch"} & loaded(plan)


def test_a_terminal_gets_a_progress_bar(tmp_path):
    cohort("regression", 40).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "spec.yaml").write_text(json.dumps(quick("regression", data="data.csv")))
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "advisor", "run", "spec.yaml"]
    subprocess.run(command, cwd=tmp_path, stderr=terminal, env=os.environ | {"TERM": "xterm"}, check=True)
    assert b"Validating" in os.read(screen, 10000)


def test_no_cache_folder_and_a_narrow_code_page(cli, tmp_path):
    """Known fault 56."""
    (tmp_path / "file").touch()
    (tmp_path / "spec.yaml").write_text(
        "task: classification\ndata: example:liver_phantom\ninputs: {path: image}\ntarget: fatty\n"
    )
    nowhere = {"XDG_CACHE_HOME": str(tmp_path / "file/cache"), "PYTHONIOENCODING": "cp1252"}
    assert "ε" in cli("screen", "spec.yaml", env=nowhere).stdout


def test_compiled_code_runs_where_numba_has_no_place_for_a_cache():
    from advisor_plugins.common.compiling import compiled

    assert compiled()(eval("lambda x: x + 1"))(1) == 2  # a function with no file has no place either

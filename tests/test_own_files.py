"""Only a run's own files are deleted, and damage to them is found (known faults 24 to 26)."""

import json
import shutil

import numpy as np
import pytest
import yaml
from samples import cohort, quick

import advisor

DATA = cohort("regression", 40)


def test_another_tools_folder_is_refused_whole(tmp_path):
    (tmp_path / "raw").mkdir()
    files = {
        tmp_path / "result.json": '{"format": 1, "files": ["raw/only_copy.csv"]}',
        tmp_path / "raw/only_copy.csv": "a",
    }
    for path, text in files.items():
        path.write_text(text)
    with pytest.raises(advisor.InputError, match="not a run folder"):
        advisor.run(quick("regression"), DATA, out=tmp_path, overwrite=True)
    assert {path: path.read_text() for path in files} == files


def test_overwriting_a_run_keeps_what_the_user_put_in_it(tmp_path):
    advisor.run(quick("regression"), DATA, out=tmp_path / "run")
    (tmp_path / "run/notes").mkdir()
    (tmp_path / "run/notes/draft.txt").write_text("mine")
    cohort("regression", 50).to_csv(tmp_path / "run/cohort.csv", index=False)
    again = advisor.run(quick("regression"), tmp_path / "run/cohort.csv", out=tmp_path / "run", overwrite=True)
    assert (tmp_path / "run/notes/draft.txt").read_text() == "mine"
    assert (tmp_path / "run/cohort.csv").exists()
    assert advisor.load(tmp_path / "run").estimate == again.estimate


def test_pruning_keeps_what_the_user_put_in_a_run(tmp_path):
    (tmp_path / "a.yaml").write_text(yaml.safe_dump(quick("regression", data="a.csv")))
    for rows in (38, 39, 40):
        DATA[:rows].to_csv(tmp_path / "a.csv", index=False)
        advisor.triage(tmp_path, tmp_path / "out")
    (tmp_path / "out/runs/a/0002/review.txt").write_text("mine")
    assert advisor.triage(tmp_path, tmp_path / "out", keep=1)["pruned"] == 1
    assert [path.name for path in (tmp_path / "out/runs/a/0002").iterdir()] == ["review.txt"]


def test_damage_is_found_by_checksum(trained, tmp_path):
    trained("classification").save(tmp_path / "whole")

    def zeroed(content):
        start = 8 + int.from_bytes(content[:8], "little")
        return content[:start] + bytes(len(content) - start)

    def reweighted(content):
        model = json.loads(content)
        model["outcomes"][0]["choices"]["recommended"]["weights"][0] += 0.5
        return json.dumps(model).encode()

    for name, damage in {"model.safetensors": zeroed, "model.json": reweighted}.items():
        path = shutil.copytree(tmp_path / "whole", tmp_path / name) / name
        path.write_bytes(damage(path.read_bytes()))
        with pytest.raises(advisor.InputError, match=f"{name} does not match its checksum"):
            advisor.load(path.parent)


def test_a_damaged_cache_of_fits_is_discarded(tmp_path):
    (tmp_path / ".run.fits").write_bytes(np.random.default_rng(0).bytes(20_000))
    run = advisor.run(quick("regression"), DATA, out=tmp_path / "run")
    assert run.estimate == advisor.run(quick("regression"), DATA).estimate

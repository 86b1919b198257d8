"""Nights of triage."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from doubles import family
from PIL import Image
from samples import TASKS, cohort, noise, quick
from serving import Webhook

import advisor
from advisor.data.columns import Feature
from advisor.nightly.drift import drifted
from advisor.results.night import SpecVerdict

WEAK = {"settings": {"logistic": {"df": 0.5}}}


class Ward:
    def __init__(self, folder):
        self.specs, self.out = folder / "specs", folder / "out"
        self.specs.mkdir()

    def put(self, data, name="ward", task="classification", **keys):
        data.to_csv(self.specs / f"{name}.csv", index=False)
        (self.specs / f"{name}.yaml").write_text(
            yaml.safe_dump(quick(task, **{"data": f"{name}.csv", "id": "record", **keys}))
        )

    def night(self, data=None, **keys):
        if data is not None:
            self.put(data, **keys)
        return advisor.triage(self.specs, self.out, jobs=1)["specs"][0]

    @property
    def champion(self):
        return advisor.load(self.out / "champions/ward")


@pytest.fixture
def ward(tmp_path):
    return Ward(tmp_path)


@pytest.mark.parametrize("task", TASKS)
def test_new_then_unchanged_then_steady_whatever_the_row_order(ward, task):
    data = cohort(task, 260)
    first = ward.night(data[:200], task=task)
    assert (first["status"], first["promoted"], first["attention"]) == ("new", True, False)
    os.utime(ward.specs / "ward.csv")
    (ward.specs / "ward.yaml").write_text((ward.specs / "ward.yaml").read_text() + "# a comment\n")
    assert ward.night()["status"] == "unchanged"
    if task == "survival":
        data.loc[(data["event"] == 0) & (data.index < 200), "time"] += 5
    later = ward.night(data.sample(frac=1, random_state=0), task=task)
    assert (later["status"], later["new_patients"], later["promoted"]) == ("steady", 60, False)
    assert later["outcomes"][0]["champion_score"]["estimate"]["value"] == pytest.approx(ward.champion.score(data[200:]))
    assert ward.champion.estimate == first["estimate"]


def test_a_better_challenger_is_promoted_and_can_be_rolled_back(ward):
    data = cohort("classification", 300)
    ward.night(data[:150], **WEAK)
    better = ward.night(data)
    assert (better["status"], better["champion"]["number"], better["attention"]) == ("improved", 2, False)
    assert ward.champion.estimate == better["estimate"]
    assert advisor.rollback("ward", ward.out)["champion"]["number"] == 1
    assert ward.night()["champion"]["number"] == 1
    assert ward.champion.result["screen"]["sample"]["rows"] == 150
    with pytest.raises(advisor.InputError, match="no earlier champion"):
        advisor.rollback("ward", ward.out)


def test_a_challenger_gets_no_credit_for_remembering_the_new_patients(ward):
    data = noise(200, 4, 0).assign(record=range(200))
    keys = {"models": ["extra_trees"], "settings": {"extra_trees": {"node_size": 2}}}
    ward.night(data[:100], **keys)
    assert not ward.night(data, **keys)["promoted"]


def test_on_the_same_cohort_a_better_spec_wins_and_may_wait_for_a_person(ward, cli):
    data = cohort("classification", 150)
    ward.put(data, features=["albumin"], promotion="manual")
    cli("triage", "specs", "--out", "out")
    ward.put(data, promotion="manual")
    (waiting,) = cli("triage", "specs", "--out", "out", "--json", status=3).json["specs"]
    assert (waiting["status"], waiting["promoted"]) == ("improved", False)
    assert "advisor promote ward" in waiting["reason"]
    cli("promote", "ward", "--out", "out")
    assert cli("predict", "out/champions/ward", "specs/ward.csv", "--json").json["rows"] == 150
    assert ward.champion.estimate == waiting["estimate"]


def test_without_a_key_promotion_is_withheld_and_drift_is_still_seen(ward):
    data = cohort("classification", 360).drop(columns="record")
    ward.night(data[:150], id=None, features=["albumin"])
    withheld = ward.night(data[:300], id=None)
    assert (withheld["status"], withheld["promoted"]) == ("steady", False)
    assert "no `id:` or `group:`" in withheld["reason"]
    data.loc[300:, "age"] += 12
    assert list(ward.night(data, id=None)["drift"]) == ["age"]


def test_a_shift_is_named_when_fifty_rows_have_it_however_many_came_before(ward):
    data = cohort("classification", 500)
    data.loc[450:, "albumin"] += 0.4
    assert [ward.night(data[:rows])["status"] for rows in (150, 450)] == ["new", "steady"]
    ward.night(data[:470])
    shifted = ward.night(data)
    assert (shifted["status"], list(shifted["drift"]), shifted["attention"]) == ("drifted", ["albumin"], True)
    assert "albumin (mean" in shifted["reason"]


def test_renumbered_patients_are_not_new(ward):
    data = cohort("classification", 100)
    ward.night(data)
    assert ward.night(data.assign(record="X" + data["record"]))["new_patients"] == 0


def test_a_new_unit_for_every_patient_is_drift(ward):
    data = cohort("classification", 100)
    ward.night(data)
    assert list(ward.night(data.assign(albumin=10 * data["albumin"]))["drift"]) == ["albumin"]


def test_each_kind_of_drift():
    random, features = np.random.default_rng(0), [Feature("a", "numeric"), Feature("b", "categorical", ["x", "y"])]
    old, new = (np.column_stack([random.normal(size=rows), random.random(rows) < 0.2]) for rows in (300, 80))
    assert drifted(features, old, new, 0.002) == {}
    assert drifted(features, old, new * [4, 1], 0.002)["a"].startswith("SD")
    assert drifted(features, old, np.where(np.arange(80)[:, None] < 30, [np.nan, 1], new), 0.002).keys() == {"a", "b"}


def test_a_champion_that_stops_working_is_reported(ward):
    data = cohort("classification", 260)
    ward.night(data[:200])
    data.loc[200:, "y"] = data["y"][200:].map({"ill": "well", "well": "ill"})
    assert ward.night(data)["status"] == "regressed"
    assert "cannot be used" in ward.night(data.drop(columns="age"))["reason"]
    assert ward.night(data.rename(columns={"y": "z"}), target="z")["status"] == "new"


def test_after_a_new_plugin_only_its_fits_are_paid_for_unless_the_spec_is_pinned(ward, register):
    data = noise(60, 3, 0).assign(record=range(60))
    ward.put(data, "pinned", models=None, pin=["pac-advisor"])
    ward.put(data, "ward", models=None)
    first = advisor.triage(ward.specs, ward.out)["specs"][1]
    register(families=[family()])
    pinned, second = advisor.triage(ward.specs, ward.out)["specs"]
    assert pinned["status"] == "unchanged"
    assert second["fits_reused"] > 0.8 * first["fits"] > 3 * second["fits"] > 0


def test_a_changed_picture_or_plugin_file_or_library_is_a_change(ward, monkeypatch):
    random = np.random.default_rng(0)

    def draw(name):
        Image.fromarray(random.integers(0, 255, (8, 8), np.uint8)).save(ward.specs / name)
        return name

    data = pd.DataFrame({"record": range(20), "path": [draw(f"{row}.png") for row in range(20)], "y": [0, 1] * 10})
    source = Path(advisor.new_plugin("own", ward.specs)["folder"], "advisor_family_own.py")
    ward.night(data, inputs={"path": "image"}, reducers=["histogram"], plugins=str(source))
    assert ward.night()["status"] == "unchanged"
    draw("7.png")
    assert ward.night()["run"] == 2
    source.write_text(source.read_text() + "# edited\n")
    assert ward.night()["run"] == 3
    monkeypatch.setattr("advisor.provenance._requirements", lambda package: [("numpy", "99")])
    upgraded = ward.night()
    assert (upgraded["run"], upgraded["fits_reused"]) == (4, 0)


def test_growth_that_affords_a_family_is_told(ward, register):
    register(families=[family(formula="450")])
    data, keys = noise(400, 3, 0).assign(record=range(400)), {"models": ["logistic", "double"]}
    ward.night(data[:60], **keys)
    assert "grown enough to afford double" in ward.night(data, **keys)["reason"]


def test_a_broken_spec_stops_nothing_else_and_its_text_stays_text(ward, cli):
    ward.put(cohort("classification", 40))
    ward.put(cohort("classification", 40), "a", target="[x](y)|<b>")
    ward.put(cohort("classification", 40), "b", pin=["pac-advisor==0.0.1"])
    (ward.specs / "c.yml").write_text("task: [")
    result = cli("triage", "specs", "--out", "specs/out", "--json", status=3).json
    assert [(each["name"], each["status"]) for each in result["specs"]] == [
        ("a", "failed"),
        ("b", "failed"),
        ("c", "failed"),
        ("ward", "new"),
    ]
    assert "pinned to 0.0.1" in result["specs"][1]["reason"]
    assert r"\[x\](y)\|\<b\>" in (ward.specs / "out/digest.md").read_text()
    assert 'href="runs/ward/0001/report.html"' in (ward.specs / "out/index.html").read_text()
    assert len(advisor.triage(ward.specs, ward.specs / "out")["specs"]) == 4


def test_the_budget_is_shared_and_whoever_was_left_out_goes_first(ward, monkeypatch):
    from advisor.nightly.night import Night

    clock, shares = [0.0], {}

    def spend(self, name, spec, fingerprint, share):
        shares[name], clock[0] = share, clock[0] + (1 if name == "a" else share + 1)
        return SpecVerdict(name=name, status="new", reason="", attention=False)

    for name in "abcd":
        ward.put(cohort("classification", 40), name)
    with monkeypatch.context() as patch:
        patch.setattr(Night, "_run", spend)
        patch.setattr("time.monotonic", lambda: clock[0])
        advisor.triage(ward.specs, ward.out, budget="100s")
        assert shares == {"a": 24, "b": 32, "c": 32, "d": 32}
        assert "budget ended" in advisor.triage(ward.specs, ward.out, budget=5)["specs"][-1]["reason"]


def test_pruning_spares_champions_and_the_history(ward):
    data = cohort("classification", 100)
    for rows in (80, 81, 82, 83):
        ward.night(data[:rows])
    assert advisor.triage(ward.specs, ward.out, keep=1)["pruned"] == 2
    assert sorted(path.name for path in (ward.out / "runs/ward").iterdir()) == ["0001", "0004"]
    assert ward.night(data[:84])["run"] == 5
    with pytest.raises(advisor.InputError, match="no run 2 on disk"):
        advisor.promote("ward", ward.out, 2)


def test_a_folder_of_other_files_is_not_taken_over(ward):
    ward.put(cohort("classification", 40))
    (ward.out / "runs").mkdir(parents=True)
    with pytest.raises(advisor.InputError, match="Choose another place"):
        ward.night()


def test_a_stored_history_of_format_1_goes_on_and_a_later_format_is_refused(tmp_path):
    shutil.copytree(Path(__file__).parent / "stored/format-1-triage", tmp_path, dirs_exist_ok=True)
    cohort("regression", 120).to_csv(tmp_path / "specs/ward.csv", index=False)
    result = advisor.triage(tmp_path / "specs", tmp_path / "out")
    assert (result["night"], result["specs"][0]["run"], result["specs"][0]["new_patients"]) == (3, 3, 80)
    assert advisor.promote("ward", tmp_path / "out", 2, by="ana")["champion"]["number"] == 2
    log = [(each["by"], each["run"]) for each in advisor.log(tmp_path / "out")["actions"]]
    assert (log[0], log[-1]) == (("unknown", 1), ("ana", 2))
    with closing(sqlite3.connect(tmp_path / "out/history.sqlite")) as history:
        history.execute("PRAGMA user_version = 3")
    with pytest.raises(advisor.InputError, match="format 3"):
        advisor.triage(tmp_path / "specs", tmp_path / "out")


def test_an_operator_holds_promotions_hears_of_each_alert_once_and_reads_who_decided(ward, cli):
    data, name = cohort("classification", 300), "ward"
    ward.night(data[:150], **WEAK)
    ward.put(data)
    ward.put(data.assign(y=data["y"].mask(data.index == 3, "Jane Doe")), "<!here> typo", task="regression")
    with Webhook() as hook:

        def night(status):
            hook.status = status
            return advisor.triage(ward.specs, ward.out, jobs=1, manual_promotion=True, notify=hook.url)

        first = night(500)
        assert [(each["status"], each["promoted"]) for each in first["specs"]] == [
            ("failed", False),
            ("improved", False),
        ]
        assert "did not take" in first["warnings"][0]
        assert night(200)["warnings"] == night(200)["warnings"] == []
    assert [each["title"] for each in hook.taken] == [
        f"advisor: {each} needs attention" for each in ("__here_ typo", name)
    ]
    assert "Jane" not in str(hook.taken)
    advisor.acknowledge(name, ward.out, why="Seen.")
    cli("promote", name, "--out", ward.out, "--why", "Agreed at the meeting.", "--by", "ana")
    advisor.rollback(name, ward.out, by="ben")
    log = advisor.log(ward.out, name)["actions"]
    assert [(each["action"], each["run"]) for each in log] == [
        ("promote", 1),
        ("acknowledge", 1),
        ("promote", 2),
        ("rollback", 1),
    ]
    assert "ana promoted run 2. Agreed at the meeting." in (ward.out / "index.html").read_text()
    with pytest.raises(advisor.InputError, match="Address 1 for alerts"):
        advisor.triage(ward.specs, ward.out, notify="nowhere://secret")


def test_restricted_specs_run_no_code_and_read_only_their_own_folder(ward, tmp_path, monkeypatch):
    data = cohort("classification", 60)
    data.to_csv(outside := tmp_path / "outside.csv", index=False)
    (ward.specs / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    Image.new("L", (8, 8)).save(ward.specs / "own.png")
    (ward.specs / "linked.csv").symlink_to(outside)
    (ward.specs / "scan.hdr").touch()
    (ward.specs / "scan.img").symlink_to(outside)
    ward.put(data, "fine")
    ward.put(data, "plugin", plugins=["code.py"])
    ward.put(data.assign(file="../outside.csv"), "manifest", inputs={"file": "signal"})
    ward.put(data.assign(file="scan.hdr"), "pair", inputs={"file": "volume"})
    ward.put(data, "model", models="boosting", settings={"boosting": {"cuts": str(outside)}})
    for name, path in (("parent", "../outside.csv"), ("link", "linked.csv")):
        (ward.specs / f"{name}.yaml").write_text(yaml.safe_dump(quick(data=path)))
    found = advisor.triage(ward.specs, ward.out, jobs=1, restricted=True)["specs"]
    assert [each["name"] for each in found if each["status"] != "failed"] == ["fine"]
    for name in (each["name"] for each in found if each["status"] == "failed"):
        with pytest.raises(advisor.InputError, match="restricted spec"):
            advisor.check(ward.specs / f"{name}.yaml", restricted=True)
    assert not (tmp_path / "ran").exists()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    ward.put(data.assign(file="own.png"), "model", inputs={"file": "image"})
    assert "needs a download" in " ".join(advisor.check(ward.specs / "model.yaml", restricted=True)["warnings"])

"""Triage is safe with nobody watching (known faults 47 to 51)."""

import re

import numpy as np
import pandas as pd
import pytest
from samples import cohort
from test_triage import WEAK, Ward

import advisor

DATA = cohort("classification", 700)


@pytest.fixture
def ward(tmp_path):
    return Ward(tmp_path)


def in_months(rows, start=400, end=550):
    return DATA[:rows].assign(
        age=lambda frame: frame["age"].mask((frame.index >= start) & (frame.index < end), 12 * frame["age"])
    )


@pytest.mark.parametrize("well_labelled", [0, 0.25])
@pytest.mark.parametrize("unlabelled_rows", ["blank", "absent"])
def test_no_promotion_while_mostly_the_deaths_are_labelled(ward, well_labelled, unlabelled_rows):
    ward.night(DATA[:400], **WEAK)
    waiting = (DATA.index >= 400) & (DATA["y"] == "well") & (np.random.default_rng(0).random(700) >= well_labelled)
    night = ward.night(DATA[~waiting] if unlabelled_rows == "absent" else DATA.assign(y=DATA["y"].mask(waiting)))
    assert (night["status"], "y" in night["drift"], night["promoted"], night["attention"]) == (
        "drifted",
        True,
        False,
        True,
    )
    if unlabelled_rows == "blank":
        complete = ward.night(DATA)
        assert (complete["promoted"], complete["attention"]) == (True, False)


def test_no_promotion_on_flagged_data_until_they_are_mended(ward):
    ward.night(DATA[:400], **WEAK)
    flagged = ward.night(in_months(550))
    assert (flagged["status"], flagged["promoted"]) == ("drifted", False)
    mended = ward.night(DATA[:550])
    assert (mended["promoted"], mended["attention"]) == (True, False)


def test_flagged_patients_are_not_forgotten_when_sound_ones_follow(ward):
    ward.night(DATA[:400], **WEAK)
    for rows in (408, 500, 600):
        night = ward.night(in_months(rows, end=408))
        assert (list(night["drift"]), night["promoted"], night["alerts"][0]["since"]) == (["age"], False, 2)


def test_attention_lasts_until_it_is_acknowledged(ward, cli):
    ward.night(DATA[:400])
    ward.night(in_months(550))
    (again,) = cli("triage", "specs", "--out", "out", "--json", status=3).json["specs"]
    assert again["status"] == "unchanged"
    assert re.search("Open since night 2: .*Drift in age", (ward.out / "digest.md").read_text())
    assert "Drift in age" in cli("acknowledge", "ward", "--out", "out").stdout
    assert "**" not in (ward.out / "digest.md").read_text()
    cli("triage", "specs", "--out", "out")
    assert not any(
        each["kind"] == "drifted" and not each["acknowledged"] for each in ward.night(in_months(555))["alerts"]
    )
    assert "Did you mean 'ward'" in cli("acknowledge", "wart", "--out", "out", status=2).stderr


def test_a_waiting_challenger_outlasts_quiet_and_failed_nights(ward):
    ward.night(DATA[:150], **WEAK)
    assert ward.night(DATA[:400], promotion="manual")["attention"]
    assert ward.night()["attention"]
    failed = ward.night(DATA[:400], target="absent")
    assert (failed["status"], failed["promoted"]) == ("failed", False)
    assert [each["kind"] for each in ward.night(DATA[:400], promotion="manual")["alerts"]] == ["waiting"]
    advisor.promote("ward", ward.out)
    assert not ward.night()["attention"]


def test_a_removed_spec_needs_attention_until_acknowledged(ward):
    ward.night(DATA[:60])
    (ward.specs / "ward.yaml").unlink()
    assert [(night["status"], night["attention"]) for night in (ward.night(), ward.night())] == [("removed", True)] * 2
    advisor.acknowledge("ward", ward.out)
    assert advisor.triage(ward.specs, ward.out)["specs"] == []
    assert ward.night(DATA[:60])["status"] == "unchanged"


def test_a_change_of_inputs_waits_for_a_person(ward):
    yesterday = DATA.drop(columns="age")
    ward.night(yesterday[:200])
    night = ward.night(DATA[:400])
    assert (night["status"], night["promoted"], night["attention"]) == ("improved", False, True)
    assert "inputs differ from the champion's in age" in night["reason"]
    assert len(ward.champion.predict(yesterday)) == 700


def test_a_stray_class_does_not_replace_the_champion(ward):
    ward.night(DATA[:200])
    night = ward.night(pd.concat([DATA[:200], DATA[200:206].assign(y="pending")]))
    assert (night["promoted"], night["attention"]) == (False, True)


@pytest.mark.parametrize(
    ("code", "reason"), [("import time; time.sleep(600)", "took more than"), ("import os; os._exit(9)", "status 9")]
)
def test_a_plugin_that_hangs_or_dies_on_import_fails_its_own_spec_alone(ward, code, reason):
    (ward.specs / "bad.py").write_text(code)
    ward.put(DATA[:60], "a", plugins="bad.py")
    ward.put(DATA[:60])
    bad, good = advisor.triage(ward.specs, ward.out, budget="8s")["specs"]
    assert (bad["status"], good["status"]) == ("failed", "new")
    assert reason in bad["reason"]

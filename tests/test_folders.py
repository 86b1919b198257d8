"""From a folder of scans, as people keep them, to a manifest and a spec; and what a run notices about its files."""

import shutil

import nibabel
import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image
from scipy import ndimage
from test_readers import write_dicom

import advisor
from advisor.data.study import load_study
from advisor.registry import installed
from advisor.spec.loading import load_spec

SPEC = {"task": "classification", "inputs": {"path": "image"}, "target": "y", "effort": "quick"}
SPEC |= {"models": ["logistic"], "reducers": ["histogram"]}


def picture(path, seed, side=32, brighter=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    texture = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(side, side)), 0.8)
    Image.fromarray((110 + brighter + 90 * texture).clip(0, 255).astype(np.uint8)).save(path)
    return str(path)


def initialised(folder, **options):
    """The manifest, the spec's keys, and all that was said."""
    with pytest.warns(advisor.AdvisorWarning) as said:
        text = advisor.init(folder, out := folder.parent / "study", **options)
    (out / "spec.yaml").write_text(text)
    return (
        pd.read_csv(out / "manifest.csv", dtype=str),
        yaml.safe_load(text),
        " ".join(str(each.message) for each in said),
    )


def test_a_folder_a_class_with_what_a_computer_leaves_in_it(tmp_path, cli):
    for row in range(24):
        picture(
            tmp_path / "scans" / ("train", "test")[row % 4 > 2] / ("ill", "well")[row % 3 > 0] / f"img{row}.PNG", row
        )
    for name in (".DS_Store", "Thumbs.db", "._img0.PNG", "notes.docx", "broken.png"):
        (tmp_path / "scans/train/ill" / name).write_text("x")
    picture(tmp_path / "scans/stray.png", 99)
    said = cli("init", "scans").stderr
    assert pd.read_csv(tmp_path / "manifest.csv")["class"].value_counts().to_dict() == {"well": 16, "ill": 8}
    assert all(each in said for each in ("notes.docx", "broken.png", "stray.png", "Nothing tells who the patients are"))
    assert not any(each in said for each in ("DS_Store", "Thumbs", "._img"))
    assert advisor.check(tmp_path / "spec.yaml")["sample"]["rows"] == 24
    assert "manifest.csv already exists" in cli("init", "scans", "--out", "other.yaml", status=2).stderr


@pytest.mark.parametrize("name", ["{kind}/{patient:03}/{view}.png", "{kind}/P{patient:03}_{view}.png"])
def test_patients_within_classes(tmp_path, name):
    for row in range(32):
        picture(tmp_path / "scans" / name.format(kind=row // 2 % 2, patient=row // 2, view=row % 2), row)
    manifest, keys, _ = initialised(tmp_path / "scans")
    assert (keys["group"], manifest["patient"].nunique(), manifest["class"].nunique()) == ("patient", 16, 2)


def test_a_folder_a_patient_is_joined_to_its_labels_or_says_what_it_lacks(tmp_path):
    for row in range(42):
        picture(tmp_path / f"scans/{row // 2 + 1:03}/{row % 2}.png", row)
    labels = pd.DataFrame({"No": range(2, 25), "ward": [3, 4] * 11 + [5], "relapse": ["yes", "no"] * 11 + ["no"]})
    labels[::-1].to_csv(table := tmp_path / "labels.csv", sep=";", index=False)
    manifest, keys, said = initialised(tmp_path / "scans", labels=table, target="relapse")
    assert manifest["relapse"].tolist() == [("yes", "no")[int(path.split("/")[2]) % 2] for path in manifest["path"]]
    assert (keys["group"], len(manifest)) == ("patient", 40)
    assert "3 of their rows match no file" in said
    assert "no row in the labels (2)" in said
    shutil.rmtree(tmp_path / "study")
    for wrong, words in (
        (labels.assign(bed=labels["No"][::-1].to_numpy()), "--key"),
        (labels.assign(No=labels["No"].clip(3), ward=0), "different rows"),
    ):
        wrong.to_csv(table, index=False)
        with pytest.raises(advisor.DataError, match=words):
            advisor.init(tmp_path / "scans", tmp_path / "study", labels=table, target="relapse")
        assert not (tmp_path / "study/manifest.csv").exists()
    manifest, keys, said = initialised(tmp_path / "scans")
    assert (keys["group"], manifest["class"].count(), "give no outcome" in said) == ("patient", 0, True)


def test_a_bids_tree(tmp_path):
    random = np.random.default_rng(0)
    for row in range(20):
        for kind, folder in [("T1w", "anat"), ("T1w", "../../derivatives"), *[("FLAIR", "anat")] * (row % 2)]:
            (place := (tmp_path / f"bids/sub-{row:02}/ses-1" / folder).resolve()).mkdir(parents=True, exist_ok=True)
            nibabel.save(
                nibabel.Nifti1Image(random.random((8, 8, 4)), np.eye(4)), place / f"sub-{row:02}_ses-1_{kind}.nii.gz"
            )
            (place / f"sub-{row:02}_ses-1_{kind}.json").write_text("{}")
    people = pd.DataFrame({"participant_id": [f"sub-{row:02}" for row in range(20)], "age": random.normal(60, 9, 20)})
    people.to_csv(tmp_path / "bids/participants.tsv", sep="\t", index=False)
    manifest, keys, said = initialised(tmp_path / "bids", target="age")
    assert (keys["task"], keys["inputs"], manifest["patient"].tolist()) == (
        "regression",
        {"path": "volume"},
        list(people.iloc[:, 0]),
    )
    assert "other scans than T1w (10)" in said


def test_a_loose_dicom_export_is_grouped_by_its_headers(tmp_path):
    (export := tmp_path / "export").mkdir()
    random = np.random.default_rng(0)
    for name, row in enumerate(random.permutation(60)):
        patient, depth = divmod(int(row), 3)
        place = {
            "ImagePositionPatient": [0, 0, 5 * depth],
            "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
            "PixelSpacing": [1, 1],
        }
        write_dicom(
            export / f"IM{name}",
            random.integers(400, 600, (8, 8)),
            PatientID=f"H{patient}",
            SeriesInstanceUID=f"1.2.{patient}",
            **place,
        )
    write_dicom(export / "scout", np.ones((8, 8)), PatientID="H0", SeriesInstanceUID="1.3")
    pd.DataFrame({"mrn": [f"h{row}" for row in range(20)], "y": [0, 1] * 10}).to_csv(
        export / "outcomes.csv", index=False
    )
    manifest, _, said = initialised(export, labels=export / "outcomes.csv", target="y")
    assert manifest["y"].tolist() == [str(int(each[1:]) % 2) for each in manifest["patient"]]
    assert load_study(load_spec(tmp_path / "study/spec.yaml"), installed()).blocks["volume"].shape == (20, 1, 3, 8, 8)
    assert "scout" in said


def test_copies_under_other_names_stay_on_one_side(tmp_path):
    paths = [picture(tmp_path / f"{row}.png", row, 64) for row in range(30)]
    shutil.copy(paths[0], tmp_path / "copy.png")
    Image.open(paths[1]).save(tmp_path / "saved.jpg", quality=85)
    Image.open(paths[2]).resize((96, 96), Image.LANCZOS).point(lambda value: 0.9 * value).save(tmp_path / "larger.png")
    paths += [str(tmp_path / name) for name in ("copy.png", "saved.jpg", "larger.png")]
    study = load_study(load_spec(SPEC), installed(), pd.DataFrame({"path": paths, "y": np.arange(33) % 2}))
    assert study.datasets[0].y.patient.tolist() == [*range(30), 0, 1, 2]


@pytest.mark.parametrize("trait", [None, "size", "brightness", "scanner"])
def test_a_shortcut_to_the_outcome_is_named(tmp_path, trait):
    y, paths = np.arange(60) % 2, []
    for row, ill in enumerate(y * (np.arange(60) > 3)):
        paths.append(
            picture(tmp_path / f"{row}.png", row, 32 + 8 * ill * (trait == "size"), 20 * ill * (trait == "brightness"))
        )
        if trait == "scanner":
            write_dicom(
                path := tmp_path / f"{row}.dcm",
                np.array(Image.open(paths[-1])) + np.uint16(400),
                Manufacturer="AB"[ill],
            )
            paths[-1] = str(path)
    said = [
        each for each in advisor.check(SPEC, pd.DataFrame({"path": paths, "y": y}))["warnings"] if "By itself" in each
    ]
    assert [each.split()[3] for each in said] == [trait] * bool(trait)


def test_triage_notices_files_that_have_changed(tmp_path):
    (tmp_path / "s.yaml").write_text(yaml.safe_dump(SPEC | {"data": "m.csv", "id": "key"}))
    drift = []
    for rows in (50, 100, 150):
        paths = [picture(tmp_path / f"{row}.png", row, 32 + 8 * (row >= 100), 15 * (row >= 100)) for row in range(rows)]
        pd.DataFrame({"path": paths, "key": range(rows), "y": np.arange(rows) % 2}).to_csv(
            tmp_path / "m.csv", index=False
        )
        drift.append(set(advisor.triage(tmp_path, tmp_path / "out", jobs=1)["specs"][0].get("drift", ())))
    assert drift[:2] == [set(), set()]
    assert {"the brightness of path", "the size of path"} <= drift[2]

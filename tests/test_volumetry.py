"""Volumes from rough outlines."""

import nibabel
import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy import ndimage

import advisor
from advisor.plugin import Item
from advisor.registry import installed
from advisor_plugins.volumetry import chan_vese, geometry, paths, voxels

SPEC = {"task": "volumetry"}


@pytest.fixture
def manifest():
    path = installed().find("example", "mri_phantom").component.load()
    frame = pd.read_csv(path)
    return frame.assign(**{name: f"{path.parent}/" + frame[name] for name in ("path", "outline", "mask")})


def test_volume_and_change():
    mask = np.zeros((3, 3, 3), bool)
    mask[..., 1] = mask[:2, :2] = True
    assert geometry.volume_ml(mask, Item(mask, affine=np.diag([0.5, 0.5, 5 + 1, 1]))) * 1000 == approx(25.5)
    assert geometry.relative_change(56070, 68501) == approx(0.2217, abs=5e-5)
    assert np.isnan(geometry.relative_change(0, 5))


def test_the_diameter_estimate_of_an_ellipsoid():
    mask = np.linalg.norm((np.mgrid[:60, :60, :20].T - [30, 30, 10]) / [25, 15, 7.5], axis=-1).T < 1
    scan = Item(mask, affine=np.diag([1, 1, 3, 1]))
    assert geometry.diameter_volume_ml(mask, scan) == approx(geometry.volume_ml(mask, scan), rel=0.06)


@pytest.mark.parametrize("settings", [(0.15, 1.7, 0, False), (0.5, 1.7, 1.2, True)])
@pytest.mark.parametrize("contrast", [1, -1])
def test_a_noisy_disc(settings, contrast):
    radius = np.hypot(*(np.mgrid[:64, :64] - 32))[None]
    image = contrast * (radius <= 12) + np.random.default_rng(0).normal(0, 0.1, radius.shape)
    assert (radius <= 12).sum() == 441
    assert (
        geometry.dice(chan_vese.segment(image, radius <= 16, np.ones(3), chan_vese.Settings(*settings)), radius <= 12)
        > 0.99
    )


def test_without_masks_it_measures_and_claims_nothing(manifest, tmp_path):
    two = manifest[:2][::-1].assign(date=["15.03.2024", "15.03.2023"])
    advisor.run(SPEC, two.drop(columns="mask"), out=tmp_path / "run")
    run, volumes = advisor.load(tmp_path / "run"), pd.read_csv(tmp_path / "run/volumes.csv")
    true_ml = np.array([nibabel.load(path).get_fdata().sum() * 3 / 1000 for path in two["mask"]])
    assert run.estimate["value"] is None
    assert "not validated" in repr(run)
    assert volumes["volume_ml"].to_numpy() == approx(true_ml, rel=0.1)
    assert volumes["relative_change"][0] == approx(true_ml[0] / true_ml[1] - 1, abs=0.08)
    assert np.isnan(volumes["relative_change"][1])
    written = nibabel.load(tmp_path / "run" / volumes["segmentation"][0])
    assert written.get_fdata().sum() * 3 / 1000 == approx(volumes["volume_ml"][0])
    assert np.array_equal(written.affine, np.diag([1, 1, 3, 1]))

    predicted = run.predict(two[["path", "outline"]], files=tmp_path / "more")
    assert predicted["volume_ml"].to_numpy() == approx(volumes["volume_ml"].to_numpy())
    assert all((tmp_path / path).exists() for path in predicted["segmentation"])
    assert run.validate(manifest)["estimate"]["low"] > 0.9


def test_with_masks_settings_are_validated_by_patient(manifest):
    run = advisor.run(SPEC, manifest.assign(mask=manifest["mask"].mask(manifest.index == 3)))
    assert run.estimate["low"] > 0.9
    assert len(run.result["recommended"]["members"]) == 1
    validated = [each for each in run.result["candidates"] if each["status"] == "validated"]
    assert {"mu": 0.15, "lambda1": 1.7, "trust": 0, "in_3d": False} in [each["params"] for each in validated]
    assert max(each["score"] for each in validated if each["family"] == "learned_contour") > 0.9
    assert "The outline shrinks the region from 50,176 voxels" in repr(run)
    assert (
        run.out_of_fold.groupby(manifest["patient"][run.out_of_fold["row"] - 1].to_numpy())["fold"].nunique() == 1
    ).all()
    assert run.files["volumes.csv"].count(b"\n") == 13


def test_units_and_orientation_come_from_the_headers(manifest, tmp_path):
    row = manifest[:1].drop(columns="mask")
    run = advisor.run(SPEC, row)
    for name, turn in (("path", [[2, 1], [0, -1], [1, 1]]), ("outline", [[1, -1], [0, 1], [2, -1]])):
        turned = nibabel.load(row[name][0]).as_reoriented(turn)
        in_metres = nibabel.Nifti1Image(np.asarray(turned.dataobj), np.diag([1e-3] * 3 + [1]) @ turned.affine)
        in_metres.header.set_xyzt_units("meter")
        nibabel.save(in_metres, tmp_path / f"{name}.nii")
    other = row.assign(path=tmp_path / "path.nii", outline=tmp_path / "outline.nii")
    assert run.predict(other)["volume_ml"][0] == approx(run.predict(row)["volume_ml"][0], rel=0.02)


def test_what_does_not_go_together_is_refused(manifest, tmp_path):
    nibabel.save(nibabel.Nifti1Image(np.ones((4, 4, 4), np.uint8), np.eye(4)), tmp_path / "small.nii")
    for data, message in (
        (manifest.drop(columns="outline"), "lack the column 'outline'"),
        (manifest[:2].assign(outline=tmp_path / "small.nii"), "'outline', row 1: the file has the shape"),
        (manifest[:2].assign(date=["01/02/2024", "03/04/2024"]), "day/month or month/day"),
    ):
        with pytest.raises(advisor.DataError, match=message):
            advisor.check(SPEC, data)


def test_a_learned_contour_follows_the_masks_own_habit_and_predicts_without_them(manifest, tmp_path):
    for row, path in enumerate(manifest["mask"]):
        image = nibabel.load(path)
        wider = ndimage.maximum_filter(image.get_fdata(), (5, 5, 1)).astype(np.uint8)
        nibabel.save(nibabel.Nifti1Image(wider, image.affine), tmp_path / f"{row}.nii")
    generous = manifest.assign(mask=[str(tmp_path / f"{row}.nii") for row in range(12)])
    advisor.run(SPEC | {"effort": "quick", "folds": 2}, generous[:10], out=tmp_path / "run", jobs=1)
    run, new = advisor.load(tmp_path / "run"), generous[10:]
    assert run.result["recommended"]["members"][0]["family"] == "learned_contour"
    assert run.predict(new)["volume_error"].max() < 0.1
    assert run.predict(new.drop(columns="mask"))["volume_ml"].tolist() == run.predict(new)["volume_ml"].tolist()


def test_the_random_walker_gives_what_simulated_walks_do():
    random, image, region = np.random.default_rng(0), np.zeros((9, 9)), np.pad(np.ones((7, 7), bool), 1)
    image[2:6, 2:7] = 1
    prior = (np.arange(9) < 4) & region
    steps = np.array([[0, 1], [0, -1], [1, 0], [-1, 0]])
    across_an_edge = np.exp(-paths.EDGE_SHARPNESS * 112 / 18) + paths.LEAK  # 18 of the region's 112 edges differ
    at, ends = np.tile([3, 3], (4000, 1)), []
    while len(at):
        is_alike = image[*at.T][:, None] == image[*(at[:, None] + steps).T].T
        rates = np.column_stack([np.where(is_alike, 1 + paths.LEAK, across_an_edge), np.full(len(at), paths.STOPPING)])
        move = (rates.cumsum(axis=1) < (random.random(len(at)) * rates.sum(axis=1))[:, None]).sum(axis=1)
        ends += prior[*at[move == 4].T].tolist()
        at = at[move < 4] + steps[move[move < 4]]
        at = at[region[*at.T]]
    assert paths.walked(image, region, prior)[3, 3] == approx(sum(ends) / 4000, abs=0.02)
    assert not paths.walked(image, region & False, prior).any()


def test_the_barrier_is_the_least_range_on_a_way_out():
    image, region = np.zeros((9, 9), np.float32), np.pad(np.ones((7, 7), bool), 1)
    image[2:7, 2:7], image[3:6, 3:6] = 5, -1
    assert paths.barrier(image, region)[4, :5].tolist() == [0, 0, 5, 6, 6]
    image[2, 3] = 2
    assert paths.barrier(image, region)[4, :5].tolist() == [0, 0, 5, 3, 3]
    assert not paths.barrier(image, region | True).any()


def test_a_learned_contour_copes_with_a_blank_scan_an_outline_of_everything_and_one_of_a_pixel():
    scan, dot = np.random.default_rng(0).random((2, 12, 12)), np.zeros((2, 12, 12), bool)
    dot[1, 0, 0] = True
    for values, outline in ((0 * scan, ~dot), (scan, dot | True), (scan, dot)):
        features = voxels.voxel_features(values, outline, np.ones(3), 2)
        assert len(features) == outline.sum()
        assert np.isfinite(features).all()

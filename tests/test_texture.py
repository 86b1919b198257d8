"""The texture reducer, against the test values, scikit-image and runs counted one by one."""

from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats
from skimage.feature import graycomatrix, graycoprops

import advisor
from advisor.plugin import Item
from advisor_plugins.imaging.sizes import TEXTURE_ANGLES, TEXTURE_DISTANCES
from advisor_plugins.imaging.texture import Texture, co_occurrence

GREY = np.random.default_rng(0).integers(60, 130, (23, 31))


def features(grey, mask=None, levels=32):
    reducer = Texture({"levels": levels}, None)
    masks = None if mask is None else [Item(mask)]
    return dict(
        zip(
            reducer.get_feature_names_out(),
            reducer.transform((grey / 255).astype(np.float16)[None, None], masks)[0],
            strict=True,
        )
    )


def test_co_occurrence_test_values():
    out = np.empty(5)
    co_occurrence(np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]], np.int32), 4, 0, 1, out)
    assert out[:4] == pytest.approx([0.58333, 0.80833, 0.14583, 0.71953], abs=5e-6)


@pytest.mark.parametrize("angle", TEXTURE_ANGLES)
def test_co_occurrence_agrees_with_scikit_image(angle):
    own = features(GREY)
    for distance in TEXTURE_DISTANCES:
        # scikit-image measures a diagonal's length, and this reducer its steps.
        length = distance * np.hypot(*TEXTURE_ANGLES[angle])
        matrix = graycomatrix(GREY // 8, [length], [np.radians(angle)], 32, symmetric=True, normed=True)
        for name in ("contrast", "homogeneity", "ASM", "correlation", "entropy"):
            assert own[f"co-occurrence {name}, {distance} px at {angle}°"] == pytest.approx(
                graycoprops(matrix, name)[0, 0]
            )


@pytest.mark.parametrize(
    ("name", "values"),
    [("grey", GREY), ("horizontal difference", np.diff(GREY)), ("vertical difference", np.diff(GREY.T))],
)
def test_histograms_agree_with_scipy(name, values):
    own, flat = features(GREY), values.ravel()
    expected = [
        flat.mean(),
        flat.std(),
        stats.skew(flat),
        stats.kurtosis(flat, fisher=False),
        stats.entropy(np.unique_counts(flat).counts),
    ]
    expected += list(np.quantile(flat, [0.1, 0.5, 0.9], method="inverted_cdf"))
    assert [value for key, value in own.items() if key.startswith(name)] == pytest.approx(expected)


@pytest.mark.parametrize("angle", TEXTURE_ANGLES)
def test_runs_agree_with_counting(angle):
    levels = GREY // 32
    diagonals = [(levels if angle == 45 else levels[:, ::-1]).diagonal(offset) for offset in range(-22, 31)]
    runs = [
        (level, len(list(run)))
        for line in {0: levels, 90: levels.T}.get(angle, diagonals)
        for level, run in groupby(line)
    ]
    values, lengths = np.array(runs).T
    uniformities = [np.square(np.bincount(each) / len(runs)).sum() for each in (values, lengths)]
    own = [value for key, value in features(GREY, levels=8).items() if "run" in key and key.endswith(f" {angle}°")]
    assert own == pytest.approx([np.mean(1 / lengths**2), np.mean(lengths**2), *uniformities, len(runs) / levels.size])


def test_a_mask_is_the_same_as_cropping():
    mask = np.zeros(GREY.shape, bool)
    mask[3:15, 5:22] = True
    assert features(GREY, mask) == pytest.approx(features(GREY[3:15, 5:22]))


def test_masks_reach_the_reducer_and_only_their_region_counts(tmp_path):
    random, rows = np.random.default_rng(0), []
    Image.fromarray(np.pad(np.ones((10, 10), np.uint8), 5)).save(tmp_path / "roi.png")
    for row in range(40):
        pixels = random.integers(0, 255, (20, 20))
        pixels[5:15, 5:15] = random.normal(100, 8 + 6 * (row % 2), (10, 10))
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"{row}.png")
        rows.append({"roi": str(tmp_path / "roi.png"), "path": str(tmp_path / f"{row}.png"), "y": row % 2})
    keys = {
        "inputs": {"roi": "mask", "path": "image"},
        "models": ["logistic"],
        "reducers": ["texture"],
        "effort": "quick",
    }
    run = advisor.run({"task": "classification", "target": "y", **keys}, pd.DataFrame(rows))
    assert run.estimate["value"] > 0.95
    assert run.result["screen"]["sample"]["patients"] == 40
    with pytest.raises(advisor.DataError, match="were in the training data"):
        run.validate(pd.DataFrame(rows))
    assert list(run.predict(pd.DataFrame(rows[:4]))["prediction"]) == [0, 1, 0, 1]

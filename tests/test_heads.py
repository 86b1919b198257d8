"""Head scans: morphology against scipy's, the spots that are found, and what is learned from them."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import ndimage, special
from sklearn.linear_model import LogisticRegression

from advisor.plugin import Context
from advisor_plugins.common import morphology
from advisor_plugins.common.resizing import resized
from advisor_plugins.imaging import midline, sizes
from advisor_plugins.imaging.extractors import Spots
from advisor_plugins.imaging.multiple_instance import MultipleInstance

_ROW = 27
"""Where a spot's features give its row."""


@pytest.mark.parametrize("size", [2, 3, 5, 7])
def test_morphology_is_scipys(size):
    values, square = np.random.default_rng(size).random((2, 11, 14)), (1, size, size)
    assert (morphology.lowest(values, size) == ndimage.minimum_filter(values, square)).all()
    assert (morphology.highest(values, size) == ndimage.maximum_filter(values, square)).all()
    assert (morphology.opened(values, size) == ndimage.grey_opening(values, square)).all()
    seeds, within = values[0] > 0.95, values[0] > 0.35
    assert (morphology.grown(seeds, size, within) == ndimage.binary_dilation(seeds, None, size, within)).all()
    assert (morphology.filled(within) == ndimage.binary_fill_holes(within)).all()


def test_halving_and_turning_are_scipys():
    picture = np.random.default_rng(0).random((128, 128), np.float32)
    halved = ndimage.zoom(ndimage.gaussian_filter(picture, 0.5), 0.5, order=1, mode="nearest", grid_mode=True)
    assert resized(picture, (64, 64)) == approx(halved, abs=1e-6)
    turned = midline._turned(picture, np.full(2, 63.5), np.radians([20]), 128, False)[0]
    assert turned == approx(ndimage.rotate(picture, -20, reshape=False, order=1), abs=1e-5)


def test_the_lesions_are_spots_and_an_empty_slice_has_numbers_too():
    down, across = np.mgrid[:128, :128] - 63.5
    radius = np.hypot(down / 52, across / 42)
    head = np.select([radius < 0.9, radius < 1], [0.4, 1.0])
    lesions = 0.3 * (np.hypot(down + 20, across - 15) < 4) - 0.2 * (np.hypot(down - 22, across + 14) < 5)
    scan = np.array([head, head + lesions, head, 0 * head])[:, None]
    spots = Spots({}, None).transform(scan, np.zeros(4))
    assert spots.shape == (4, 7, 1, sizes.BRIGHT_SPOTS + sizes.DARK_SPOTS, sizes.SPOT_FEATURES)
    assert np.isfinite(spots).all()
    bright, dark = spots[1, 3, 0, [0, sizes.BRIGHT_SPOTS]]
    assert (bright[0], dark[0]) == approx((0.3, 0.2), abs=0.02)
    assert (bright[_ROW], dark[_ROW]) == approx((43.5, 85.5), abs=5)
    assert (spots[0, 4] == spots[1, 3]).all()
    assert (Spots({}, None).transform(scan.swapaxes(0, 1)[None], np.zeros(1))[0, 0] == spots[:, 3, 0]).all()


def test_one_telling_spot_anywhere_decides_the_class_and_neighbours_have_a_smaller_say():
    random, y = np.random.default_rng(0), np.arange(900) % 3
    X = random.normal(size=(900, 1, 1, 8, 5))
    X[y == 1, 0, 0, random.integers(6, size=300), 0] += 6
    X[y == 2, 0, 0, random.integers(6, 8, size=300), 1] += 6
    params, context = {"width": 4, "steps": 120}, Context("classification", 0, outputs=3)
    fitted = MultipleInstance(params, context).fit(X[300:], y[300:], np.arange(600))
    assert (fitted.predict_proba(X[:300]).argmax(axis=1) == y[:300]).mean() > 0.9
    loaded = MultipleInstance(params, context)
    loaded.set_state(fitted.get_state())
    assert loaded.predict_proba(X[5:9]) == approx(fitted.predict_proba(X[:300])[5:9], abs=1e-5)
    none, beside, own = loaded.predict_proba(X[[[0, 0, 0], [1, 0, 0], [0, 1, 0]], 0])[:, 1]
    assert none < beside < own


def test_risks_are_not_too_bold_when_a_network_could_learn_who_is_who():
    """Each patient has a look and a risk of their own. Only the first feature carries over to others."""

    def cohort(patients, seed):
        random, patient = np.random.default_rng(seed), np.repeat(np.arange(patients), 20)
        X = random.normal(size=(patients, 1, 1, 8, 12))[patient] + 0.3 * random.normal(size=(len(patient), 1, 1, 8, 12))
        y = (1.5 * random.normal(size=patients)[patient] + random.logistic(size=len(patient)) > 2).astype(int)
        X[y == 1, 0, 0, 0, 0] += 2
        return X, y, patient

    seen, (X, y, _) = cohort(40, 0), cohort(600, 1)
    fitted = MultipleInstance({"width": 16, "steps": 200}, Context("classification", 0, outputs=2)).fit(*seen)
    risks = fitted.predict_proba(X)[:, 1]
    assert LogisticRegression(C=1e6).fit(special.logit(risks)[:, None], y).coef_[0, 0] > 0.8  # 0.6 if uncalibrated
    assert risks.mean() == approx(seen[1].mean(), rel=0.2)

"""Synthetic pictures and volumes. Each function writes files into a folder and returns the manifest's rows."""

from collections.abc import Iterator
from itertools import groupby, product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from advisor.plugin import Array

Rows = list[dict[str, Any]]
_LESIONS = ((0, 1), (1, 1), (-0.5, 1.5))


def _save(pixels: Array, path: Path) -> str:
    Image.fromarray((255 * pixels.clip(0, 1)).astype(np.uint8)).save(path)
    return path.name


def _heads(seed: int, patients: int, kinds: int = 2) -> Iterator[tuple[int, int, Array, Array]]:
    """Each patient's six slices in turn: the patient, the slice's number, its pixels, and its lesion.

    Patients take the `kinds` in turn: healthy, with a small bright bleed, and with a wider, darker infarct.
    """
    random = np.random.default_rng(seed)
    for patient in range(patients):
        tilt, centre = random.normal(0, 0.15), random.normal(31.5, 1.5, 2)
        down, across = np.mgrid[:64, :64] - centre[:, None, None]
        down, across = down * np.cos(tilt) + across * np.sin(tilt), across * np.cos(tilt) - down * np.sin(tilt)
        spot, first = (random.uniform(-10, 10), random.choice([-1, 1]) * random.uniform(7, 11)), random.integers(1, 4)
        for number in range(1, 7):
            radius = np.hypot(down / 27, across / 21) / (1 - 0.02 * abs(number - 3))
            head = np.where(radius < 0.88, 0.4 + random.normal(0, 0.03, (64, 64)), radius < 1)
            head -= 0.2 * (np.hypot(down / 7, (np.abs(across) - 3) / 2) < 1)
            is_ill, (contrast, width) = patient % kinds > 0 and first <= number < first + 3, _LESIONS[patient % kinds]
            brightness = contrast * random.uniform(0.08, 0.3)
            inside = np.hypot(down - spot[0], across - spot[1]) < width * random.uniform(2, 4)
            yield patient, number, head + is_ill * brightness * inside, is_ill * inside


def stroke(folder: Path, seed: int = 0) -> Rows:
    """`lesion` names the true mask, for judging explanations."""
    return [
        {
            "path": _save(head, folder / f"p{patient}_{number}.png"),
            "patient": f"p{patient}",
            "slice": number,
            "hemorrhage": int(lesion.any()),
            "lesion": _save(lesion, folder / f"p{patient}_{number}_lesion.png"),
        }
        for patient, number, head, lesion in _heads(seed, 40)
    ]


def stroke_types(folder: Path) -> Rows:
    return [
        {
            "path": _save(head, folder / f"p{patient}_{number}.png"),
            "patient": f"p{patient}",
            "slice": number,
            "stroke": ("none", "haemorrhagic", "ischaemic")[patient % 3 * lesion.any()],
        }
        for patient, number, head, lesion in _heads(2, 60, kinds=3)
    ]


def heads(folder: Path) -> Rows:
    import nibabel

    rows = []
    for patient, slices in groupby(_heads(1, 80), lambda each: each[0]):
        volume = np.array([head for *_, head, _ in slices], np.float32).T
        nibabel.save(nibabel.Nifti1Image(volume, np.diag([-3.0, -3, 8, 1])), folder / f"p{patient}.nii")
        rows.append({"path": f"p{patient}.nii", "patient": f"p{patient}", "hemorrhage": patient % 2})
    return rows


def liver(folder: Path) -> Rows:
    random, rows = np.random.default_rng(0), []
    for patient in range(60):
        fatty = patient % 2
        gain, grain = random.normal(0.3 + 0.06 * fatty, 0.05), random.normal(1.2 - 0.25 * fatty, 0.12)
        for frame in range(4):
            echoes = np.hypot(*ndimage.gaussian_filter(random.normal(size=(2, 32, 32)), (0, grain, 1.5 * grain)))
            path = _save(gain * np.sqrt(echoes / echoes.mean()), folder / f"p{patient}_{frame}.png")
            rows.append({"path": path, "patient": f"p{patient}", "fatty": fatty})
    return rows


def sputum(folder: Path, seed: int = 0) -> Rows:
    random, rows = np.random.default_rng(seed), []
    for field in range(60):
        stain = random.normal([0.75, 0.6, 0.55], 0.05)
        for number in range(4):
            patch = stain + ndimage.gaussian_filter(random.normal(0, 0.25, (32, 32, 3)), (3, 3, 0.7))
            (down, across), angle = np.mgrid[:32, :32] - random.normal(15.5, 2, (2, 1, 1)), random.uniform(0, np.pi)
            along, aside = down * np.cos(angle) + across * np.sin(angle), across * np.cos(angle) - down * np.sin(angle)
            rod = np.exp(-((along / 6) ** 4) - (aside / 1.2) ** 2) * random.uniform(0.05, 0.25) * (number % 2)
            patch += rod[..., None] * [0.2, -1, -0.5] + random.normal(0, 0.01, patch.shape)
            rows.append(
                {
                    "path": _save(patch, folder / f"f{field}_{number}.png"),
                    "field": f"f{field}",
                    "bacillus": number % 2,
                    "lesion": _save(1.0 * (rod > rod.max() / 10), folder / f"f{field}_{number}_lesion.png"),
                }
            )
    return rows


def mri(folder: Path) -> Rows:
    import nibabel

    random, rows, spacing = np.random.default_rng(0), [], np.array([1.0, 1.0, 3.0])
    for patient, visit in product(range(6), range(2)):
        offsets = np.moveaxis(np.mgrid[:56, :56, :16], 0, -1) * spacing - [28, 28, 24]
        size = (8 + patient) * np.array([1.2, 1.0, 0.9]) * (1 + 0.1 * visit)
        lumps = ndimage.gaussian_filter(random.normal(0, 2, offsets.shape[:3]), (4, 4, 1))
        mask = np.linalg.norm(offsets / size, axis=-1) + lumps < 1
        volumes = {
            "path": (
                100 + 50 * ndimage.gaussian_filter(mask * 1.0, (0.7, 0.7, 0)) + random.normal(0, 12, mask.shape)
            ).astype(np.int16),
            "outline": ndimage.maximum_filter(mask, (9, 9, 1)).astype(np.uint8),
            "mask": mask.astype(np.uint8),
        }
        row = {name: f"p{patient}_{visit}_{name}.nii.gz" for name in volumes}
        for name, values in volumes.items():
            nibabel.save(nibabel.Nifti1Image(values, np.diag([*spacing, 1])), folder / row[name])
        rows.append(row | {"patient": f"p{patient}", "date": f"202{3 + visit}-03-15"})
    return rows

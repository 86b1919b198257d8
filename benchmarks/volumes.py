"""Volumetry on the real MRI set, beside scikit-image.

The set has no outlines, so boxes are drawn from its masks here. Only the run that learns is given the masks,
and its figures are those of held-out patients.
"""

import json
import time
from functools import partial
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
from scipy import ndimage

from benchmarks.harness import ROOT, advisor_on, measure_all
from benchmarks.summaries import markdown

WIDENING = 4
PAPER = {"mu": 0.15, "lambda1": 1.7, "trust": 0, "in_3d": False}


def _boxes(mask: np.ndarray, widening=lambda: WIDENING):
    """Each slice's number, and its bounding box with each side moved out."""
    for number in np.flatnonzero(mask.any(axis=(0, 1))):
        (box,) = ndimage.find_objects(mask[..., number].astype(np.uint8))
        yield number, tuple(slice(max(0, axis.start - widening()), axis.stop + widening()) for axis in box)


def _scikit_image(scan: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The paper's parameters, started from the ellipse inscribed in the unwidened box."""
    from skimage.segmentation import chan_vese

    found = np.zeros_like(mask)
    for number, box in _boxes(mask):
        image = scan[(*box, number)]
        half = np.array(image.shape)[:, None, None] / 2
        start = np.where(
            np.square((np.indices(image.shape) + 0.5 - half) / (half - WIDENING + 1e-9)).sum(axis=0) < 1, 1.0, -1.0
        )
        inside = chan_vese(image, mu=0.15, lambda1=1.7, tol=1e-5, max_num_iter=3000, dt=0.01, init_level_set=start)
        found[(*box, number)] = ndimage.binary_fill_holes(inside)
    return found


def _scores(found: list[np.ndarray], masks: list[np.ndarray]) -> dict:
    dice = [2 * (each & mask).sum() / (each.sum() + mask.sum()) for each, mask in zip(found, masks, strict=True)]
    errors = [abs(each.sum() / mask.sum() - 1) for each, mask in zip(found, masks, strict=True)]
    return {"Dice": np.mean(dice), "Dice, every second volume": np.mean(dice[1::2]), "volume error": np.mean(errors)}


def against_scikit_image(work: Path, data: Path) -> str:
    import advisor

    source, folder = data.resolve() / "brain_mri_lgg", work / "volumetry"
    manifest = pd.read_csv(source / "manifest.csv")
    scans = [nibabel.load(source / path) for path in manifest["path"]]
    masks = [nibabel.load(source / path).get_fdata() > 0 for path in manifest["mask"]]
    folder.mkdir(parents=True, exist_ok=True)
    widenings = {"even": lambda: WIDENING, "uneven": partial(np.random.default_rng(0).integers, 1, 2 * WIDENING + 1)}
    files = manifest[["patient"]].join(f"{source}/" + manifest[["path", "mask"]])
    for kind, widening in widenings.items():
        files["outline"] = manifest["patient"] + f"-{kind}.nii.gz"
        for name, scan, mask in zip(files["outline"], scans, masks, strict=True):
            outline = np.zeros(mask.shape, np.uint8)
            for number, box in _boxes(mask, widening):
                outline[(*box, number)] = 1
            nibabel.save(nibabel.Nifti1Image(outline, scan.affine), folder / name)
        files.to_csv(folder / f"{kind}.csv", index=False)
    pd.read_csv(folder / "even.csv").drop(columns="mask").to_csv(folder / "manifest.csv", index=False)
    (folder / "paper.yaml").write_text(json.dumps({"task": "volumetry", "settings": {"chan_vese": PAPER}}))

    def ours(spec: Path, core: int) -> dict:
        done = advisor_on(
            [core], "run", spec, "--data", folder / "manifest.csv", "--out", folder / spec.stem, "--overwrite"
        )
        written = pd.read_csv(folder / spec.stem / "volumes.csv")["segmentation"]
        found = [nibabel.load(folder / spec.stem / path).get_fdata() > 0 for path in written]
        model = advisor.load(folder / spec.stem).model
        blocks, _ = model.blocks(advisor.data.table.read_table(folder / "manifest.csv"))
        pipeline, task = model.outcomes[0].members("recommended")[0][0], model.outcomes[0].task
        pipeline.output(task, blocks)
        started = time.perf_counter()
        pipeline.output(task, blocks)
        seconds = {
            "seconds a volume": (time.perf_counter() - started) / len(masks),
            "whole command": done.seconds / len(masks),
        }
        return _scores(found, masks) | seconds

    def learning(kind: str, seed: int, core: int) -> dict:
        spec = {"task": "volumetry", "data": folder / f"{kind}.csv", "seed": seed}
        held_out = advisor.run(spec).out_of_fold
        return {"Dice": held_out["dice"].mean(), "volume error": held_out["volume_error"].mean()}

    def theirs(core: int) -> dict:
        volumes, started = [scan.get_fdata() for scan in scans], time.perf_counter()
        found = [_scikit_image(*pair) for pair in zip(volumes, masks, strict=True)]
        return _scores(found, masks) | {"seconds a volume": (time.perf_counter() - started) / len(masks)}

    cases = {
        "advisor": lambda core: ours(ROOT / "specs/mri.yaml", core),
        "advisor, the paper's setting": lambda core: ours(folder / "paper.yaml", core),
        **{
            f"advisor with masks, {kind} boxes, seed {seed}": partial(learning, kind, seed)
            for kind in widenings
            for seed in range(3)
        },
        "scikit-image": theirs,
    }
    return markdown(
        pd.DataFrame([measure_all(folder / "scores", {name: case})[0] for name, case in cases.items()], list(cases))
    )

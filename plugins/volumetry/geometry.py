"""Volumes, diameters and change, from masks and their headers."""

import gzip
import math

import numpy as np

from advisor.plugin import Array, Item


def voxel_axes(scan: Item) -> Array:
    """The step of each index as a column, in millimetres."""
    assert scan.affine is not None
    return scan.affine[:3, :3] * scan.millimetres


def spacing(scan: Item) -> Array:
    return np.linalg.norm(voxel_axes(scan), axis=0)


def slice_axis(scan: Item) -> int:
    """The axis of thick slices or, if voxels are cubes, the one nearest to head-to-foot."""
    steps = spacing(scan)
    return int(steps.argmax() if steps.max() > 1.2 * np.median(steps) else np.abs(voxel_axes(scan)[2]).argmax())


def volume_ml(mask: Array, scan: Item) -> float:
    return float(np.count_nonzero(mask) * abs(np.linalg.det(voxel_axes(scan))) / 1000)


def diameter_volume_ml(mask: Array, scan: Item) -> float:
    """The bedside estimate π/6 d1 d2 d3: two perpendicular diameters of the largest slice, and the slices' span."""
    axis, steps = slice_axis(scan), spacing(scan)
    slices, in_plane = np.moveaxis(mask, axis, 0), np.delete(steps, axis)
    areas = slices.sum(axis=(1, 2))
    if not areas.any():
        return 0.0
    points = np.argwhere(slices[areas.argmax()]) * in_plane
    angles = np.radians(np.arange(0, 180, 5))
    widths = np.ptp(points @ np.array([np.cos(angles), np.sin(angles)]), axis=0) + in_plane.mean()
    across = widths[(widths.argmax() + len(angles) // 2) % len(angles)]
    return float(math.pi / 6 * widths.max() * across * (np.ptp(np.flatnonzero(areas)) + 1) * steps[axis] / 1000)


def relative_change(initial: float, final: float) -> float:
    return (final - initial) / initial if initial > 0 else math.nan


def dice(found: Array, truth: Array) -> float:
    total = np.count_nonzero(found) + np.count_nonzero(truth)
    return 2 * np.count_nonzero(found & truth) / total if total else 1.0


def on_grid(mask: Item, scan: Item) -> Array:
    """A mask on the scan's own voxels, whichever way its file orders the axes."""
    from ..readers.volumes import turned_like

    assert mask.affine is not None
    assert scan.affine is not None
    turned, unplaced = turned_like(mask, scan.affine), np.array_equal(mask.affine, np.eye(4))
    assert turned.affine is not None
    close = np.allclose(
        turned.affine * turned.millimetres, scan.affine * scan.millimetres, atol=0.05 * spacing(scan).min()
    )
    values = turned.values if close else mask.values
    if values.shape != scan.values.shape:
        raise ValueError(f"has the shape {mask.values.shape}, and its scan {scan.values.shape}")
    if not (close or unplaced or np.allclose(mask.affine, scan.affine)):
        raise ValueError("lies on another grid than its scan, by their headers")
    return values > 0


def as_nifti(mask: Array, scan: Item) -> bytes:
    import nibabel

    image = nibabel.Nifti1Image(mask.astype(np.uint8), scan.affine)
    image.header.set_xyzt_units({1000.0: "meter", 0.001: "micron"}.get(scan.millimetres, "mm"))
    return gzip.compress(image.to_bytes(), compresslevel=1, mtime=0)

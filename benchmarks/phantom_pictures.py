"""Draws the README's picture of each phantom: `python -m benchmarks.phantom_pictures`."""

import nibabel
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from advisor.registry import installed
from benchmarks.harness import ROOT

_ROWS = {"stroke": 8, "sputum": 3, "liver": 4, "mri": 10, "emg": 1, "rehab": 0}


def main() -> None:
    (folder := ROOT / "docs/phantoms").mkdir(exist_ok=True)
    for name, row in _ROWS.items():
        manifest = installed().find("example", f"{name}_phantom").component.load()
        path, figure = manifest.parent / pd.read_csv(manifest)["path"][row], Figure(figsize=(1, 1))
        axes = figure.add_axes((0, 0, 1, 1))
        axes.axis("off")
        if path.suffix == ".csv":
            channels = pd.read_csv(path).filter(regex="emg|_[xy]$")
            values = channels[channels.std().nlargest(4).index].to_numpy()
            axes.plot((values - values.mean(axis=0)) / np.ptp(values, axis=0).max() + 0.7 * np.arange(4), linewidth=0.5)
        else:
            is_picture = path.suffix == ".png"
            axes.imshow(Image.open(path) if is_picture else nibabel.load(path).get_fdata()[..., 8], cmap="gray")
        figure.savefig(folder / f"{name}.png", dpi=96)


if __name__ == "__main__":
    main()

"""What the screen saves on real images and signals: a shipped spec, against the same spec at every size."""

import json
from pathlib import Path

import pandas as pd
import yaml

from benchmarks.files import SETS, measured
from benchmarks.harness import ROOT
from benchmarks.summaries import markdown

_BAYESIAN = {"turns": True, "prior": "normal"}
# Variants that are no size stay as the screen starts them, and 3D is left out. Both favour the other side's time.
_HELD = {
    "stroke": {"siamese": {"sparse": False, "mode": ["2d", "pseudo3d"]}},
    "sputum": {"cnn": {"turns": True}, "bayesian_cnn": _BAYESIAN, "hybrid_cnn": _BAYESIAN},
    "emg": {},
}


def _at_every_size(name: str, work: Path) -> Path:
    spec = yaml.safe_load((ROOT / "specs" / f"{name}.yaml").read_text())
    for family, held in _HELD[name].items():
        spec["settings"][family] = spec["settings"].get(family, {}) | held
    work.mkdir(parents=True, exist_ok=True)
    (path := work / f"{name}-every-size.yaml").write_text(json.dumps(spec | {"screen": False, "trials": 1000}))
    return path


def against_every_size(work: Path, data: Path) -> str:
    rows = {}
    for name in _HELD:
        specs = {name: ROOT / "specs" / f"{name}.yaml", f"{name}-every-size": _at_every_size(name, work)}
        for label, spec in specs.items():
            run = measured(label, spec, data / SETS[name] / "manifest.csv", work)
            fates = [each["status"] for each in run["result"]["candidates"]]
            figures = {"estimate": run["result"]["estimate"]["value"], "seconds": run["seconds"]}
            rows[label] = figures | {"validated": fates.count("validated"), "settings": len(fates)}
    return markdown(pd.DataFrame(rows).T)

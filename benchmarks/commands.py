"""Every command and its Python entry point, for each task and kind of input, at two sizes."""

import json
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks import synthetic
from benchmarks.harness import CORES, ROOT, advisor_on, measure_all, run_on
from benchmarks.summaries import markdown

FILES = {"image": "liver", "volume": "head", "signal": "rehab", "volumetry": "mri"}


def _table(task: str, times: int, folder: Path) -> dict:
    for name, seed in (("train", 0), ("new", 1)):
        synthetic.signal(task, 300 * times, 20, seed).to_csv(folder / f"{name}.csv", index=False)
    return synthetic.spec_for(task)


def _files(kind: str, times: int, folder: Path) -> dict:
    """The phantom's files again and again, each copy with noise of its own so that it is no duplicate."""
    import nibabel
    from PIL import Image

    from advisor.registry import installed

    example, random = installed().find("example", f"{FILES[kind]}_phantom").component, np.random.default_rng(0)
    manifest = example.load()
    source, copies = pd.read_csv(manifest), []
    for copy in range(times + 1):
        for name in source["path"]:
            old, new = manifest.parent / name, folder / f"{copy}-{name}"
            if kind == "image":
                pixels = np.array(Image.open(old))
                Image.fromarray(pixels ^ random.integers(0, 4, pixels.shape, np.uint8)).save(new)
            elif kind == "signal":
                samples = pd.read_csv(old)
                (samples * random.normal(1, 0.01, samples.shape)).round(4).to_csv(new, index=False)
            else:
                scan = nibabel.load(old)
                nibabel.save(
                    nibabel.Nifti1Image(
                        (scan.get_fdata() * random.normal(1, 0.01, scan.shape)).astype(np.float32), scan.affine
                    ),
                    new,
                )
        group = example.study.get("group", "patient")
        masks = {name: f"{manifest.parent}/" + source[name] for name in ("outline", "mask") if name in source}
        copies.append(
            source.assign(path=f"{copy}-" + source["path"], **masks, **{group: f"{copy}-" + source[group].astype(str)})
        )
    pd.concat(copies[1:]).to_csv(folder / "train.csv", index=False)
    pd.concat([copies[0]] * times).to_csv(folder / "new.csv", index=False)
    shipped = ROOT / f"specs/{FILES[kind]}.yaml"
    return yaml.safe_load(shipped.read_text()) if shipped.exists() else example.study | {"reducers": ["asymmetry_3d"]}


def _entry_points(folder: Path, spec: dict) -> dict:
    """Each as arguments of the command line, and as a call."""
    import advisor

    path, run, new = folder / "specs/spec.yaml", folder / "run", folder / "new.csv"
    outcome = {key: spec[key] for key in ("target", "time", "event") if key in spec}

    def explain(*flags, **options) -> tuple:
        return ["explain", run, new, "--row", 2, *flags], lambda: advisor.load(run).explain(new, 2, **options)

    found = {
        "init": (
            [
                "init",
                folder / "train.csv",
                "--out",
                folder / "init.yaml",
                *(f"--{key}={name}" for key, name in outcome.items()),
            ],
            lambda: advisor.init(folder / "train.csv", **outcome),
        ),
        "check": (["check", path], lambda: advisor.check(path)),
        "screen": (["screen", path], lambda: advisor.screen(path)),
        "run": (["run", path, "--out", run], lambda: advisor.run(path)),
        "predict": (["predict", run, new, "--out", folder / "p.csv"], lambda: advisor.load(run).predict(new)),
        "validate": (["validate", run, new], lambda: advisor.load(run).validate(new)),
        "explain": explain(),
        "counterfactual": explain("--counterfactual", counterfactual=True),
        "importance": explain("--method", "importance", method="importance"),
        "survlime": explain("--method", "survlime", method="survlime"),
        "refit": (["refit", run], lambda: advisor.refit(run)),
    }
    absent = {"survlime"} if spec["task"] != "survival" else set()
    absent |= {"init", "counterfactual", "importance"} if "inputs" in spec or not outcome else set()
    return {
        name: own for name, own in found.items() if name not in absent | (set() if outcome else {"explain", "refit"})
    }


def _calls(folder: Path) -> None:
    """In one process, whose imports are not counted."""
    import advisor.api  # noqa: F401

    warnings.simplefilter("ignore")
    seconds = {}
    for name, (_, call) in _entry_points(folder, json.loads((folder / "specs/spec.yaml").read_text())).items():
        started = time.perf_counter()
        call()
        seconds[name] = time.perf_counter() - started
    print(json.dumps(seconds))


def _case(kind: str, times: int, _core: int) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch)).joinpath("specs").mkdir()
        spec = (_files if kind in FILES else _table)(kind, times, folder) | {"data": "../train.csv"}
        (folder / "specs/spec.yaml").write_text(json.dumps(spec))
        commands = {
            name: advisor_on(CORES[:2], *arguments).seconds
            for name, (arguments, _) in _entry_points(folder, spec).items()
        }
        calls = json.loads(run_on(CORES[:2], sys.executable, "-m", __name__, folder).output)
        return {"rows": len(pd.read_csv(folder / "train.csv")), "command": commands, "call": calls}


def measure(work: Path) -> str:
    rows = {}
    for kind in (*synthetic.TASKS, *FILES):
        for times in (1, 10):
            (own,) = measure_all(work / "commands", {f"{kind}-{times}": partial(_case, kind, times)})
            rows[f"{kind}, {own['rows']:,}"] = {
                name: f"{value:.1f} / {own['call'][name]:.2f}" for name, value in own["command"].items()
            }
    return markdown(pd.DataFrame(rows).T)


if __name__ == "__main__":
    _calls(Path(sys.argv[1]))

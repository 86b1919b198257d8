"""The image and signal specs on their real sets, through `--data` alone, on two cores."""

import json
import math
from functools import partial
from pathlib import Path

import pandas as pd
import yaml

from benchmarks.harness import CORES, ROOT, advisor_on, measure_all
from benchmarks.summaries import markdown

SETS = {"rehab": "rehab_uiprmd", "emg": "emg_myo", "stroke": "head_ct_ich", "sputum": "tb_sputum_zn"}
NETWORKS = ("multiple_instance", "siamese", "cnn", "bayesian_cnn", "hybrid_cnn", "prototypical")


def _run(spec: Path, manifest: Path, folder: Path, _core: int) -> dict:
    done = advisor_on(CORES[:2], "run", spec, "--data", manifest, "--out", folder, "--overwrite", "--jobs", 2, "--json")
    return {"seconds": done.seconds, "megabytes": done.megabytes, "result": json.loads(done.output)}


def measured(name: str, spec: Path, manifest: Path, work: Path) -> dict:
    return measure_all(work / "files", {name: partial(_run, spec, manifest.resolve(), work / "files" / name)})[0]


def _networks(result: dict) -> pd.DataFrame:
    """The best point on each network's path."""
    rows = [
        {
            "network": " ".join(
                [each["family"], *(f"{k}={v}" for k, v in settings.items() if k not in ("steps", "episodes", "side"))]
            ),
            "V": round(each["capacity"]),
            "predicted gap": each["predicted_gap"],
            "observed gap": each["gap"],
            "C implied": (each["capacity"] + math.log(20)) / (result["screen"]["sample"]["m"] * each["gap"]),
            "validated score": each["score"],
        }
        for each in result["candidates"]
        if each["family"] in NETWORKS and each["status"] == "validated"
        for settings in [each["reducers"][0]["params"] | each["params"]]
    ]
    return (
        pd.DataFrame(rows).sort_values("validated score").groupby("network").last().sort_values("V")
        if rows
        else pd.DataFrame()
    )


def classification(work: Path, data: Path) -> str:
    from sklearn.metrics import roc_auc_score

    rows, networks = {}, []
    for name, folder in SETS.items():
        spec, manifest = ROOT / "specs" / f"{name}.yaml", data / folder / "manifest.csv"
        run = measured(name, spec, manifest, work)
        result, truth = run["result"], pd.read_csv(manifest)[yaml.safe_load(spec.read_text())["target"]]
        held_out = pd.read_csv(work / "files" / name / "out_of_fold.csv")
        wrong, probabilities = held_out["prediction"] != truth, held_out.filter(regex="^p_")
        confident = probabilities.max(axis=1).rank(pct=True) > 0.2
        rows[name] = {
            "estimate": "{value:.3f} ({low:.3f} to {high:.3f})".format(**result["estimate"]),
            "out-of-fold AUC": roc_auc_score(truth, held_out["p_1"]) if "p_1" in held_out else None,
            "accuracy": 1 - wrong.mean(),
            "error without the most uncertain fifth": wrong[confident].mean(),
            "adapted": result.get("adapted", {}).get("estimate", {}).get("value"),
            "per patient": result.get("per_patient", {}).get("estimate", {}).get("value"),
            "seconds": round(run["seconds"]),
            "expected, one core": round(result["screen"]["expected_seconds"]),
            "MB": round(run["megabytes"]),
        }
        networks.append(_networks(result))
    return f"{markdown(pd.DataFrame(rows, dtype=object).T)}\n\n{markdown(pd.concat(networks))}"

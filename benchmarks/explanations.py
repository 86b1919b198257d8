"""SurvLIME, counterfactuals, Score-CAM and the report, all on synthetic data."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import synthetic
from benchmarks.harness import CORES, ROOT, compute_all, measure_all, run_on
from benchmarks.summaries import markdown

FORMS = ("survlime", "survlime-inf", "survlime-ks")
TRUTHS = {
    "3 features": [0.6, -0.4, 0],
    "6 features": [0.5, -0.5, 0.3, -0.2, 0, 0],
    "12 features": [0.6, -0.5, 0.4, -0.3, 0.2, *[0] * 7],
}


def _fitted(truth: list, rows: int, seed: int, forest: bool) -> tuple:
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    from advisor_plugins.common.curves import outcome
    from advisor_plugins.phantoms import cohorts

    data = cohorts.survival(rows, truth, seed=seed)
    X, y = data.iloc[:, :-2], outcome(data["event"], data["time"])
    return (RandomSurvivalForest(random_state=seed) if forest else CoxPHSurvivalAnalysis()).fit(X, y), X, y


def _coefficients(study: tuple, row, method: str) -> np.ndarray:
    import advisor

    return np.array(list(advisor.explain(*study, row, method)["coefficients"].values()))


def _cosine(a, b) -> float:
    return float(np.dot(a, b) / max(np.linalg.norm(a) * np.linalg.norm(b), 1e-300))


def _recovery(truth: list, method: str) -> dict:
    cox, forest = (_fitted(truth, 500, 11, each) for each in (False, True))
    small = np.array(
        [_coefficients(_fitted(truth, 40, seed, True), [0] * len(truth), method) for seed in range(100, 130)]
    )
    error = max(np.abs(_coefficients(cox, row, method) - cox[0].coef_).max() for row in range(1, 11))
    return {
        "Cox: largest error": f"{error:.0e}",
        "forest: mean cosine": np.mean([_cosine(_coefficients(forest, row, method), truth) for row in range(1, 16)]),
        "40 rows: mean cosine": np.mean([_cosine(each, truth) for each in small]),
        "40 rows: SD over samples, relative": float(
            np.linalg.norm(small.std(axis=0)) / np.linalg.norm(small.mean(axis=0))
        ),
    }


def survlime(work: Path) -> str:
    cases = {
        f"{name}, {method}": partial(_recovery, truth, method) for name, truth in TRUTHS.items() for method in FORMS
    }
    return markdown(pd.DataFrame(compute_all(work / "survlime", cases), index=list(cases)))


_PEER = """
import sys, time, numpy as np, pandas as pd
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv
from survlimepy import SurvLimeExplainer
data = pd.read_csv(sys.argv[1])
X, y = data.iloc[:, :-2].to_numpy(), Surv.from_dataframe("event", "time", data)
model = (RandomSurvivalForest(random_state=11) if sys.argv[2] == "True" else CoxPHSurvivalAnalysis()).fit(X, y)
explainer = SurvLimeExplainer(X, y["event"].tolist(), y["time"].tolist(), model.unique_times_, random_state=0)
seconds = []
for row in range(3):
    started = time.perf_counter()
    explainer.explain_instance(X[row], model.predict_cumulative_hazard_function, num_samples=1000)
    seconds.append(time.perf_counter() - started)
print(np.median(seconds))
"""


def _seconds(call, arguments) -> float:
    times = []
    for each in arguments:
        started = time.perf_counter()
        call(each)
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def against_survlimepy(work: Path) -> str:
    """Its pins do not build on this Python, so its environment has the current scikit-survival and cvxpy.

    The sample is small because survlimepy's memory grows with the event times: 500 rows take it more than 23 GB.
    """
    python = Path(os.environ.get("SURVLIMEPY_PYTHON", work / "survlimepy/bin/python"))
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parent.parent], check=True)
        for packages in (["--no-deps", "survlimepy"], ["numpy<2.3", "scikit-survival", "cvxpy", "tqdm", "seaborn"]):
            subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    rows = {}
    for forest in (False, True):
        model, X, y = study = _fitted(TRUTHS["6 features"], 60, 11, forest)
        X.assign(time=y["time"], event=y["event"]).to_csv(work / "survlime.csv", index=False)
        theirs = float(run_on(CORES[:1], python, "-c", _PEER, work / "survlime.csv", forest).output.split()[-1])
        ours = {form: _seconds(partial(_coefficients, study, method=form), range(1, 6)) for form in FORMS}
        rows[type(model).__name__] = {**ours, "survlimepy": theirs, "ratio": theirs / ours["survlime"]}
    return markdown(pd.DataFrame(rows).T)


def counterfactuals() -> str:
    import advisor

    rows = {}
    for name, truth in TRUTHS.items():
        cox, forest = (_fitted(truth, 500, 12, each) for each in (False, True))
        exact, swarm = (
            partial(advisor.explain, *cox, counterfactual=True, margin=2, swarm=own) for own in (False, True)
        )
        pairs = [(exact(row), swarm(row)) for row in range(1, 21)]
        ratios = [b["distance"] / a["distance"] if b["found"] else np.inf for a, b in pairs if a["found"]]
        on_forest = partial(advisor.explain, *forest, counterfactual=True, margin=2)
        rows[name] = {
            "Cox, ms": 1000 * _seconds(exact, range(1, 21)),
            "swarm over exact distance: median": np.median(ratios),
            "worst": max(ratios),
            "swarm on a forest, longest of five, s": max(_seconds(on_forest, [row]) for row in range(1, 6)),
        }
    return markdown(pd.DataFrame(rows).T, 4)


def _peaks(name: str, family: str) -> dict:
    from PIL import Image

    import advisor
    from advisor.spec.loading import load_spec
    from advisor_plugins.imaging.midline import align, unaligned
    from advisor_plugins.phantoms import pictures

    spec = load_spec(ROOT / f"specs/{name}.yaml", models=[family], reducers=[])
    run, hits = advisor.run(spec, jobs=1), []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table = pd.DataFrame(getattr(pictures, name)(folder, seed=7))
        table.to_csv(folder / "manifest.csv", index=False)
        for at in np.flatnonzero(table[spec.target])[:60]:
            lesion = np.array(Image.open(folder / table["lesion"][at])) > 0
            if family == "siamese":
                own = table[table["patient"] == table["patient"][at]]
                scan, position = np.array([Image.open(folder / path) for path in own["path"]]) / 255, at - own.index[0]
                # Where each pixel lies in the aligned head, to find the pixels across the midline from the lesion.
                down, across = (unaligned(each * 1.0, scan, position) for each in np.indices(align(scan).shape[1:]))
                apart = np.hypot(down[..., None] - down[lesion], 127 - across[..., None] - across[lesion])
                lesion = lesion | (apart.min(axis=-1) <= 1.42)
            hits.append(lesion[tuple(run.explain(folder / "manifest.csv", at + 1, "score-cam")["peak"])])
    return {"pictures": len(hits), "peak inside": float(np.mean(hits)), "AUC": run.estimate["value"]}


def score_cam(work: Path) -> str:
    pairs = [("stroke", "siamese"), *(("sputum", family) for family in ("cnn", "bayesian_cnn", "hybrid_cnn"))]
    cases = {family: partial(_peaks, name, family) for name, family in pairs}
    return markdown(pd.DataFrame(compute_all(work / "score-cam", cases), index=list(cases)))


_RENDER = """
import json, sys, time, advisor.api
from advisor.display.pages import page
from advisor.results.run import RunResult
result, started = RunResult(**json.load(open(sys.argv[1]))), time.perf_counter()
print(len(page("report", result=result).encode()), time.perf_counter() - started)
"""


def _report(spec, frame, core: int) -> dict:
    import advisor

    with tempfile.TemporaryDirectory() as scratch:
        advisor.run(spec, frame, out=f"{scratch}/run")
        size, seconds = run_on([core], sys.executable, "-c", _RENDER, f"{scratch}/run/result.json").output.split()
    return {"seconds, imports included": float(seconds), "kB": int(size) // 1000}


def reports(work: Path) -> str:
    cases = {
        f"{task}, 300 × 20": (synthetic.spec_for(task), synthetic.signal(task, 300, 20, 0)) for task in synthetic.TASKS
    }
    cases["classification, 100 × 3,000"] = (
        synthetic.spec_for("classification"),
        synthetic.signal("classification", 100, 3000, 0),
    )
    cases["four outcomes"] = ROOT / "specs/prostate.yaml", None
    measured = [measure_all(work / "reports", {name: partial(_report, *own)})[0] for name, own in cases.items()]
    return markdown(pd.DataFrame(measured, index=list(cases)), 2)

"""Texture, the selection criteria, the arctan network and the Bayesian ranking."""

import json
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks.harness import CORES, ROOT, advisor_on, compute_all, measure_all
from benchmarks.summaries import markdown

SIX = ["within_variance", "between_variance", "variance_ratio", "sequential", "rfecv", "qcfe"]
TABLES = ["liver_ultrasound", "radiomics_liver_mri", "radiomics_crlm_ct", "radiomics_prostate_mri"]
SEEDS, SPLITS, SIMULATIONS, RESAMPLES, TRUE = 5, 40, 40, 6, 4


def _with_scikit_image(grey: np.ndarray) -> list:
    """All but the run lengths, which it lacks."""
    from skimage.feature import graycomatrix, graycoprops

    found = []
    for values in (grey.ravel(), np.diff(grey).ravel(), np.diff(grey.T).ravel()):
        centred, shares = values - values.mean(), np.bincount(values - values.min()) / len(values)
        squares, shares = centred * centred, shares[shares > 0]
        found += [squares.mean(), centred @ squares, squares @ squares, shares @ np.log(shares)]
        found += list(np.quantile(values, [0.1, 0.5, 0.9]))
    matrix = graycomatrix(grey // 8, [1, 2, 4], np.radians([0, 45, 90, 135]), 32, symmetric=True, normed=True)
    return found + [graycoprops(matrix, name) for name in ("contrast", "homogeneity", "ASM", "correlation", "entropy")]


def texture() -> str:
    from scipy.ndimage import gaussian_filter

    from advisor_plugins.imaging.texture import Texture

    rows = {}
    for side in (27, 64, 128, 256):
        grey = (
            (128 + 150 * gaussian_filter(np.random.default_rng(0).normal(size=(40, side, side)), (0, 1, 1)))
            .clip(0, 255)
            .astype(int)
        )
        ours = partial(Texture({"levels": 32}, None).transform, (grey / 255).astype(np.float16)[:, None])
        times = [
            min(timeit.repeat(each, number=1, repeat=5)) * 25
            for each in (ours, lambda grey=grey: list(map(_with_scikit_image, grey)))
        ]
        rows[f"{side} × {side}"] = {"advisor, ms": times[0], "scikit-image, ms": times[1], "ratio": times[1] / times[0]}
    return markdown(pd.DataFrame(rows).T, 2)


def _liver(work: Path, data: Path, seed: int, _core: int) -> dict:
    (spec := work / "liver.yaml").write_text(
        json.dumps(yaml.safe_load((ROOT / "specs/liver.yaml").read_text()) | {"seed": seed})
    )
    arguments = (
        "run",
        spec,
        "--data",
        data.resolve() / "liver_us/manifest.csv",
        "--out",
        work / "liver-run",
        "--overwrite",
        "--json",
    )
    done = advisor_on(CORES[:2], *arguments)
    result = json.loads(done.output)
    forests = {each["reducer"]: each["estimate"]["value"] for each in result["selection"] if each["family"] == "forest"}
    return {
        "region": result["estimate"]["value"],
        "patient": result["per_patient"]["estimate"]["value"],
        "seconds": done.seconds,
        **forests,
    }


def liver(work: Path, data: Path) -> str:
    measured = [measure_all(work / "liver", {str(seed): partial(_liver, work, data, seed)})[0] for seed in range(SEEDS)]
    return markdown(pd.DataFrame(measured).agg(["mean", "min", "max"]).T)


def _criteria(path: Path, seed: int, shuffled: bool) -> dict:
    import advisor

    frame = pd.read_csv(path)
    if shuffled:
        frame[frame.columns[-1]] = np.random.default_rng(seed).permutation(frame.iloc[:, -1])
    spec = {"task": "classification", "target": frame.columns[-1], "models": ["forest"], "reducers": SIX, "seed": seed}
    result = advisor.run(spec, frame, jobs=1).result
    found = {
        each["reducer"]: [each["estimate"]["value"], each["stability"], each["estimate"]["low"] > 0.5]
        for each in result["selection"]
    }
    return {"table": path.stem, "shuffled": shuffled, "criteria": found}


def criteria(work: Path, data: Path) -> str:
    from advisor.plugin import Context
    from advisor_plugins.reducers.selectors import Qcfe

    cases = [(table, seed, shuffled) for table in TABLES for seed in range(SEEDS) for shuffled in (False, True)]
    measured = compute_all(
        work / "criteria",
        {"-".join(map(str, c)): partial(_criteria, data / f"tables/{c[0]}.csv", *c[1:]) for c in cases},
    )
    rows = [
        (each["table"], each["shuffled"], name, *own) for each in measured for name, own in each["criteria"].items()
    ]
    frame = pd.DataFrame(rows, columns=["table", "shuffled", "criterion", "auc", "overlap", "claimed"])
    real = frame[~frame.shuffled].groupby(["criterion", "table"]).mean()
    table = real.apply(lambda row: f"{row.auc:.3f} ({row.overlap:.2f})", axis=1).unstack()[TABLES]
    noise = frame[frame.shuffled].groupby("criterion")
    table["shuffled labels"] = noise.apply(
        lambda own: f"{own.auc.mean():.3f} (SE {own.auc.sem():.3f}); {own.claimed.sum()} of {len(own)} above chance"
    )
    wide = pd.read_csv(data / "tables/radiomics_liver_mri.csv").to_numpy()
    fits = {
        size: min(
            timeit.repeat(
                partial(
                    Qcfe({"features": size, "alpha": 0.5}, Context("classification", 0)).fit, wide[:, :-1], wide[:, -1]
                ),
                number=1,
                repeat=3,
            )
        )
        for size in (4, 16, 32)
    }
    return f"{markdown(table.loc[SIX])}\n\nQCFE on 186 × 1,015, seconds by size: " + ", ".join(
        f"{k}: {v:.2f}" for k, v in fits.items()
    )


def _restarts(path: Path, seed: int) -> dict:
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import train_test_split

    from advisor.plugin import Context
    from advisor_plugins.families.arctan import ArctanNetwork

    frame = pd.get_dummies(pd.read_csv(path), columns=["dpros"], dtype=float)
    train, test, y, truth = train_test_split(
        frame.drop(columns="capsule"),
        frame["capsule"].to_numpy(),
        test_size=0.3,
        stratify=frame["capsule"],
        random_state=seed,
    )
    train, test = (((each.fillna(train.median()) - train.mean()) / train.std()).to_numpy() for each in (train, test))
    models = {"logistic regression": LogisticRegression()}
    for penalty in (5.0, 0.6):
        for activation, restart in (("arctan", "ga"), ("arctan", "random"), ("tanh", "ga"), ("logistic", "ga")):
            params = {
                "penalty": penalty,
                "hidden": 4,
                "activation": activation,
                "restart": restart,
                "evaluations": 3000,
            }
            models[f"{activation}, {restart} restarts, penalty {penalty:g}"] = ArctanNetwork(
                params, Context("classification", seed)
            )
    found = {}
    for name, model in models.items():
        started = time.perf_counter()
        seconds = model.fit(train, y) and time.perf_counter() - started
        own = model.predict_proba(train)[np.arange(len(y)), y]
        found[name] = {
            "AUC": roc_auc_score(truth, model.predict_proba(test)[:, 1]),
            "training loss": -np.log(own).mean(),
            "seconds": seconds,
        }
    return found


def restarts(work: Path, data: Path) -> str:
    measured = compute_all(
        work / "restarts",
        {str(seed): partial(_restarts, data / "tables/prostate_capsule.csv", seed) for seed in range(SPLITS)},
    )
    every = pd.concat(dict(enumerate(pd.DataFrame(each).T for each in measured)))
    lead = every["AUC"].unstack().sub(every["AUC"].unstack()["logistic regression"], axis=0)
    return markdown(
        every.groupby(level=1, sort=False)
        .median()
        .assign(**{"AUC": every["AUC"].unstack().mean(), "minus logistic": lead.mean(), "its SE": lead.sem()}),
        4,
    )


def _rankings(seed: int) -> dict:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.inspection import permutation_importance
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold

    from advisor.plugin import Context
    from advisor_plugins.families.ranking import mean_kendall_tau, posterior

    random = np.random.default_rng(seed)
    X = random.multivariate_normal(np.zeros(20), 0.6 ** np.abs(np.subtract.outer(*[np.arange(20)] * 2)), 50)
    true = random.choice(20, TRUE, replace=False)
    y = (X[:, true] @ (random.choice([-1, 1], TRUE) * np.linspace(1, 2, TRUE)) + random.logistic(size=50) > 0).astype(
        int
    )

    def strengths(rows: np.ndarray) -> dict:
        own, labels = (X[rows] - X[rows].mean(0)) / X[rows].std(0), y[rows]
        folds = list(StratifiedGroupKFold(3).split(own, labels, rows))
        mean, sd, _ = posterior(own, labels, Context("classification", 0))
        lasso = GridSearchCV(
            LogisticRegression(l1_ratio=1, solver="liblinear"),
            {"C": np.geomspace(0.1, 10, 7)},
            scoring="neg_brier_score",
            cv=folds,
        )
        forests = [(RandomForestClassifier(40, random_state=0).fit(own[a], labels[a]), b) for a, b in folds]
        lost = [
            permutation_importance(
                each, own[b], labels[b], scoring="neg_brier_score", n_repeats=2, random_state=0
            ).importances_mean
            for each, b in forests
        ]
        return {
            "Bayesian": np.abs(mean / sd)[0],
            "lasso": np.abs(lasso.fit(own, labels).best_estimator_.coef_[0]),
            "permutation importance": np.mean(lost, axis=0),
        }

    draws = [
        np.concatenate([random.choice(np.flatnonzero(y == k), (y == k).sum()) for k in (0, 1)])
        for _ in range(RESAMPLES)
    ]
    whole, *resampled = map(strengths, [np.arange(50), *draws])

    def top(values: np.ndarray) -> set:
        return set(np.lexsort((random.random(20), -values))[:TRUE])

    return {
        name: {
            "true features in the top four": len(top(own) & set(true)) / TRUE,
            "Kendall τ between resamples": mean_kendall_tau(np.array([each[name] for each in resampled])),
            "top four kept in a resample": np.mean([len(top(own) & top(each[name])) / TRUE for each in resampled]),
        }
        for name, own in whole.items()
    }


def rankings(work: Path) -> str:
    measured = compute_all(work / "rankings", {str(seed): partial(_rankings, seed) for seed in range(SIMULATIONS)})
    every = pd.concat(pd.DataFrame(each).T for each in measured).groupby(level=0)
    return markdown(every.agg(lambda own: f"{own.mean():.2f} (SE {own.sem():.2f})"))

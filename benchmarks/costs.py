"""The front of score against cost: pymoo against random search and forward selection, on unseen rows.

All three search the same criterion. Each subset is then refitted and scored by scikit-learn or scikit-survival.
"""

import warnings
import zlib
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import cohorts
from benchmarks.cohorts import Cohort
from benchmarks.harness import compute_all
from benchmarks.summaries import paired
from benchmarks.tables import C, R, Source

_ROWS, _SAMPLES = 300, 4
_WIDE = (
    *(each for each in cohorts.REPORT if each.name in ("attrition", "cell_segmentation", "delivery_time", "support")),
    Source("ridership", "modeldata/Chicago", R, 0, "ridership", "date"),
    Source("class_size", "AER/STAR", R, 0, "math3"),
    *(
        each
        for each in cohorts.CALIBRATION
        if each.name in ("heart_catheter", "caravan", "ames", "loan_rate", "leaf_edge")
    ),
)


def _score(cohort: Cohort, dataset, unseen_raw: np.ndarray, subset) -> float:
    from sklearn.linear_model import LogisticRegression, Ridge
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    encoder, y = dataset.within(subset).encoder, dataset.y.values
    X, unseen = encoder.transform(dataset.blocks["table"]), encoder.transform(unseen_raw)
    if cohort.source.task == C:
        risks = LogisticRegression(C=0.2).fit(X, y).predict_proba(unseen)
        return cohort.score(pd.DataFrame(risks, columns=[f"p_{label}" for label in dataset.task.labels]))
    model = Ridge(10) if cohort.source.task == R else CoxPHSurvivalAnalysis(10)
    predicted = model.fit(X, y if cohort.source.task == R else y[["event", "time"]]).predict(unseen)
    return cohort.score(pd.DataFrame({"prediction": predicted, "risk": predicted}))


def _areas(cohort: Cohort, number: int) -> dict:
    """The mean unseen score over the run's own budgets, which rise in equal ratios."""
    from advisor.data.columns import encode_features
    from advisor.data.prices import prices_of
    from advisor.data.study import load_study
    from advisor.data.table import read_table
    from advisor.fitting.subsets import best_subsets, evidence_of, forward_selection
    from advisor.registry import installed
    from advisor.spec.loading import load_spec

    warnings.simplefilter("ignore")
    sample, random = cohort.samples()[number], np.random.default_rng([zlib.crc32(cohort.name.encode()), number])
    given = {name: round(float(random.lognormal(1, 1)), 2) + 0.5 for name in sample.columns}
    study = load_study(load_spec(cohort.spec | {"costs": given}), installed(), sample)
    dataset, prices = study.datasets[0], prices_of(study, study.datasets[0])
    budgets, costs, count = prices.budgets()[1:-1], prices.costs, len(prices.costs)
    evidence, usable = evidence_of(dataset, np.arange(len(dataset.y)), dataset.y, prices, [], 1.0)
    found = {"pymoo": best_subsets(evidence, prices, budgets, usable, 0)["chosen"]}
    fits = evidence.fits

    def front(met: np.ndarray) -> list[np.ndarray]:
        met = met[met.any(axis=1)]
        scores, spent = np.array(list(map(evidence, met))), met @ costs
        # With nothing in its budget, a search is given the cheapest column.
        cheapest = np.arange(count) == costs.argmin()
        return [met[np.where(spent <= b, scores, -np.inf).argmax()] if spent.min() <= b else cheapest for b in budgets]

    # Random subsets get every size on a log scale, or nearly all would cost too much.
    sizes = np.exp(random.uniform(0, np.log(count), (fits, 1)))
    found["random search"] = front(random.random((fits, count)).argsort(axis=1) < sizes.round())
    for name, weights in (("forward selection", np.ones(count)), ("forward selection by gain per cost", costs)):
        found[name] = front(np.array(forward_selection(evidence, weights, count)))
    categorical = [each.name for each in dataset.features if each.type == "categorical"]
    unseen, scores = encode_features(dataset.features, read_table(cohort.unseen, categorical)), {}
    for chosen in (each for own in found.values() for each in own):
        if chosen.tobytes() not in scores:
            scores[chosen.tobytes()] = _score(cohort, dataset, unseen, prices.subset(chosen))
    areas = {name: np.mean([scores[each.tobytes()] for each in own]) for name, own in found.items()}
    return areas | {"table": cohort.source.name, "columns": count, "fits": fits}


def cost_fronts(setting) -> str:
    """Each column gets a random cost."""
    sampled = [Cohort(source, _ROWS) for source in _WIDE]
    jobs = {f"{c.name}-{at}": partial(_areas, c, at) for c in sampled for at in range(len(c.samples(_SAMPLES)))}
    found = pd.DataFrame(compute_all(setting.work / "cost_fronts", jobs)).set_index("table")
    others = found.columns.drop(["pymoo", "columns", "fits"])
    lines = [f"pymoo minus {name}: {paired(found.pymoo - found[name])}." for name in others]
    sizes = f"{found['columns'].min()} to {found['columns'].max()} columns, a median of {found.fits.median():.0f} fits"
    return "\n".join([f"{len(found)} samples of {found.index.nunique()} tables, {sizes}.", *lines])

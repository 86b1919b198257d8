"""FasterRisk's integer scores, run by its own Python: `python -m benchmarks.faster_risk FOLDER TARGET ITEMS`."""

import json
import sys
import time

import numpy as np
import pandas as pd
from fasterrisk.fasterrisk import RiskScoreOptimizer
from sklearn.metrics import roc_auc_score

_MOST_COLUMNS = 200


def _indicators(train: pd.DataFrame, test: pd.DataFrame, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each number at its quintiles, each level, and each gap; with the column that each comes from."""
    both, found = pd.concat([train, test]), []
    if train.shape[1] > _MOST_COLUMNS:
        both = both[train.corrwith(pd.Series(y), numeric_only=True).abs().nlargest(_MOST_COLUMNS).index]
    for group, (name, column) in enumerate(both.items()):
        if column.dtype.kind in "if":
            tests = [column <= cut for cut in train[name].quantile([0.2, 0.4, 0.6, 0.8]).unique()]
        else:
            tests = [column == level for level in train[name].dropna().unique()]
        found += [(group, each.to_numpy(float)) for each in (*tests, column.isna()) if each[: len(train)].nunique() > 1]
    X = np.column_stack([each for _, each in found])
    return X[: len(train)], X[len(train) :], np.array([group for group, _ in found])


def main(folder: str, target: str, items: str) -> None:
    train, test = (pd.read_csv(f"{folder}/{part}.csv") for part in ("train", "test"))
    positive = train[target].iloc[0]
    y, truth = (np.where(each.pop(target) == positive, 1.0, -1.0) for each in (train, test))
    X, unseen, groups = _indicators(train, test, y)
    size, figures = min(int(items), len(set(groups))), {}
    sizes = {
        "indicators": {"k": size},
        "columns": {"k": min(2 * size, X.shape[1]), "group_sparsity": size, "featureIndex_to_groupIndex": groups},
    }
    for name, settings in sizes.items():
        started = time.process_time()
        optimiser = RiskScoreOptimizer(X, y, **settings)
        optimiser.optimize()
        figures[f"FasterRisk, {items} {name}"] = roc_auc_score(truth, unseen @ optimiser.get_models(0)[2])
        figures[f"seconds for {name}"] = time.process_time() - started
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])

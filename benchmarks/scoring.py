"""Scores on unseen rows from scikit-learn and scikit-survival, so that no tool marks its own work."""

import numpy as np
import pandas as pd


def unseen_score(task: str, outcome: dict[str, str], test: pd.DataFrame, predicted: pd.DataFrame) -> float:
    """ROC AUC, R² or Harrell's C of predictions laid out as `advisor predict` writes them."""
    from sklearn.metrics import r2_score, roc_auc_score

    if task == "survival":
        from sksurv.metrics import concordance_index_censored

        event, time = test[outcome["event"]].astype(bool), test[outcome["time"]]
        return float(concordance_index_censored(event, time, predicted["risk"])[0])
    truth = test[outcome["target"]]
    if task == "regression":
        return float(r2_score(truth, predicted["prediction"]))
    labels = truth.astype(str)
    known = [label for label in labels.unique() if f"p_{label}" in predicted]
    return float(np.mean([roc_auc_score(labels == label, predicted[f"p_{label}"]) for label in known]))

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


def loss_times(outcome: dict[str, str], train: pd.DataFrame) -> list[float]:
    """Where survival curves are judged: five quantiles of the training sample's event times."""
    times = train[outcome["time"]][train[outcome["event"]] > 0]
    return sorted({float(f"{time:.6g}") for time in times.quantile([0.1, 0.3, 0.5, 0.7, 0.85])})


def unseen_loss(task: str, outcome: dict[str, str], test: pd.DataFrame, predicted: pd.DataFrame) -> float | None:
    """Log loss with no probability below 1e-4, or the Brier score integrated over the predicted times."""
    if task == "regression":
        return None
    if task == "survival":
        from sksurv.metrics import integrated_brier_score
        from sksurv.util import Surv

        y, curves = (
            Surv.from_arrays(test[outcome["event"]] > 0, test[outcome["time"]]),
            predicted.filter(like="survival_"),
        )
        times = np.array([float(name.removeprefix("survival_")) for name in curves])
        followed = (y["time"].min() <= times) & (times < y["time"].max())
        # Its censoring weights need someone who is followed beyond every event.
        y["event"] &= y["time"] < y["time"].max()
        return float(integrated_brier_score(y, y, curves.to_numpy()[:, followed], times[followed]))
    labels = "p_" + test[outcome["target"]].astype(str)
    given = predicted.reindex(columns=labels.unique(), fill_value=0.0)
    return float(-np.log(given.to_numpy()[np.arange(len(test)), given.columns.get_indexer(labels)].clip(1e-4)).mean())

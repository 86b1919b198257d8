"""scikit-learn's and scikit-survival's support vector machines, scaled so that a setting suits any table."""

from typing import Self

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import PredefinedSplit
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from advisor.plugin import Array, Arrays, Context, Params

from .sizes import MOST_SUPPORT_ROWS

_CALIBRATION_FOLDS = 3


class Svm:
    """`gamma` is over the columns' total variance. Probabilities are Platt's, from folds that keep patients whole."""

    def __init__(self, params: Params, context: Context) -> None:
        self.params, self.task, self.seed = dict(params), context.task, context.seed

    def fit(self, X: Array, y: Array, groups: Array, sample_weight: Array | None = None) -> Self:
        settings = {"C": self.params["C"], "gamma": self.params["gamma"] / (X.var(axis=0).sum() or 1.0)}
        _, first, patient = np.unique(groups, return_index=True, return_inverse=True)
        # Dealt in order of outcome, so that every fold and every thinning holds each class that it can.
        turn = np.lexsort((np.random.default_rng(self.seed).random(len(first)), y[first])).argsort()[patient]
        step = 1 + len(X) // (MOST_SUPPORT_ROWS + 1)
        kept = turn % step == 0
        if self.task == "regression":
            self.model = TransformedTargetRegressor(SVR(epsilon=0.2, **settings), transformer=StandardScaler())
        else:
            kept |= np.bincount(y)[y] < step * _CALIBRATION_FOLDS**2
            folds = PredefinedSplit(np.unique(turn[kept], return_inverse=True)[1] % _CALIBRATION_FOLDS)
            self.model = CalibratedClassifierCV(SVC(class_weight="balanced", **settings), cv=folds, ensemble=False)
        self.model.fit(X[kept], y[kept], **({} if sample_weight is None else {"sample_weight": sample_weight[kept]}))
        return self

    def predict(self, X: Array) -> Array:
        return self.model.predict(X)

    def predict_proba(self, X: Array) -> Array:
        return self.model.predict_proba(X)


class SurvivalSvm:
    """Its loss is a sum over pairs of patients, so `alpha` is divided by the rows times the events."""

    def __init__(self, params: Params, context: Context) -> None:
        self.alpha, self.seed = params["alpha"], context.seed

    def fit(self, X: Array, y: Array) -> Self:
        from sksurv.svm import FastSurvivalSVM

        ranked = y.copy()  # it refuses a time of 0, and only their order counts
        ranked["time"] = 1 + np.unique(y["time"], return_inverse=True)[1]
        alpha = self.alpha / (len(X) * y["event"].sum())
        # Its coefficients point towards longer survival.
        self.coef = -FastSurvivalSVM(alpha, max_iter=40, tol=1e-5, random_state=self.seed).fit(X, ranked).coef_
        return self

    def predict(self, X: Array) -> Array:
        return X @ self.coef

    def get_state(self) -> Arrays:
        return {"coef": self.coef}

    def set_state(self, state: Arrays) -> None:
        self.coef = state["coef"]

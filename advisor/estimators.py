"""The advisor as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from advisor import api
from advisor.data.limits import FEWEST_ROWS
from advisor.plugin import Array, Cells, Json, label_key

_TARGET, _TIME, _EVENT = "(target)", "(time)", "(event)"


class _Advisor(BaseEstimator):  # type: ignore[misc]
    """After `fit`, `run_` is the whole run and `estimate_` its corrected score.

    `models`, `metric`, `effort` and `budget` are the spec's keys, and `spec` takes any others. `n_jobs` is the number
    of workers, and `random_state` the seed. `allow_shift` is as for `Run.predict`.
    """

    _task: str

    def __init__(
        self,
        models: list[str] | None = None,
        metric: str | None = None,
        effort: str = "normal",
        budget: str | float | None = None,
        spec: Json | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        allow_shift: bool = False,
    ) -> None:
        self.models, self.metric, self.effort, self.budget, self.spec = models, metric, effort, budget, spec
        self.n_jobs, self.random_state, self.allow_shift = n_jobs, random_state, allow_shift

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

    def _frame(self, X: Any, fitting: bool) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=fitting, skip_check_array=True)
        else:
            fewest = FEWEST_ROWS if fitting else 1
            X = validate_data(self, X, reset=fitting, ensure_all_finite="allow-nan", ensure_min_samples=fewest)
        names = getattr(self, "feature_names_in_", [f"x{position}" for position in range(self.n_features_in_)])
        return pd.DataFrame(X).set_axis(list(names), axis=1).reset_index(drop=True)

    def _require(self, y: Any) -> Any:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        return y

    def _fit(self, frame: pd.DataFrame, outcome: dict[str, Array], further: Json, overrides: Json, **keys: Any) -> Self:
        """`further` holds the arrays that spec keys such as `group` name, or None."""
        check_consistent_length(frame, *further.values(), *outcome.values())
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        keys |= {
            "task": self._task,
            "models": self.models,
            "metric": self.metric,
            "effort": self.effort,
            "seed": int(seed),
        }
        if not hasattr(self, "feature_names_in_"):
            keys["features"] = keys["trusted"] = list(frame)  # an array has no names for a user to check
        for key, values in further.items():
            if values is not None:
                outcome, keys[key] = outcome | {f"({key})": column_or_1d(values)}, f"({key})"
        keys = keys | (self.spec or {}) | overrides
        jobs = None if self.n_jobs is not None and self.n_jobs < 0 else self.n_jobs or 1
        self.run_ = api.run(keys, frame.assign(**outcome), jobs=jobs, budget=self.budget)
        self.estimate_ = self.run_.estimate
        return self

    def _predictions(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self, "run_")
        return self.run_.predict(self._frame(X, fitting=False), allow_shift=self.allow_shift)


class AdvisorClassifier(ClassifierMixin, _Advisor):  # type: ignore[misc]
    """The advisor for classes. `predict` gives the most probable one, unless `spec` sets a `threshold`.

    >>> advisor.AdvisorClassifier(["logistic"]).fit(new[["bmi"]], new["progression"] > 140).classes_.tolist()
    [False, True]
    """

    _task = "classification"

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        frame = self._frame(X, fitting=True)
        y = column_or_1d(check_array(self._require(y), ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if sample_weight is not None:
            check_consistent_length(y, sample_weight)
            if len(np.unique(y[column_or_1d(sample_weight) != 0])) < len(self.classes_):
                raise ValueError("Every class needs rows whose weight is not zero.")
        names, given, overrides = np.array([str(each).strip() for each in self.classes_], object), self.spec or {}, {}
        keys = Cells(_TARGET, names, np.arange(len(names))).keys()
        if len(set(keys) - {"", "na"}) < len(keys):  # a table would merge these labels, or take one for a gap
            names = np.array([f"class {number}" for number in range(len(names))], object)
            named = [str(each) == str(given.get("positive")) for each in self.classes_]
            overrides = {"positive": names[named][0]} if any(named) else {}
        self._names = names.tolist()
        likeliest = {"positive": names[1], "threshold": 0.5} if len(names) == 2 and "threshold" not in given else {}
        return self._fit(
            frame,
            {_TARGET: names[codes]},
            {"group": groups, "weight": sample_weight},
            overrides,
            target=_TARGET,
            **likeliest,
        )

    def predict(self, X: Any) -> Array:
        called = self._predictions(X)["prediction"].astype(str).map(label_key)
        return self.classes_[pd.Index(map(label_key, self._names)).get_indexer(called)]

    def predict_proba(self, X: Any) -> Array:
        return self._predictions(X)[[f"p_{name}" for name in self._names]].to_numpy(copy=True)


class AdvisorRegressor(RegressorMixin, _Advisor):  # type: ignore[misc]
    """The advisor for a continuous outcome.

    >>> advisor.AdvisorRegressor(["linear"]).fit(new[["bmi"]], new["progression"]).estimate_["low"] > 0
    True
    """

    _task = "regression"

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        frame = self._frame(X, fitting=True)
        y = column_or_1d(check_array(self._require(y), ensure_2d=False, input_name="y"), warn=True)
        return self._fit(frame, {_TARGET: y}, {"group": groups, "weight": sample_weight}, {}, target=_TARGET)

    def predict(self, X: Any) -> Array:
        return self._predictions(X)["prediction"].to_numpy(copy=True)


class AdvisorSurvival(_Advisor):
    """The advisor for time to an event. `y` is scikit-survival's (event, time), or plain times with no censoring.

    >>> advisor.AdvisorSurvival(["cox"]).fit(new[["bmi"]], new["progression"]).predict_survival(new[["bmi"]]).shape
    (142, 3)
    """

    _task = "survival"

    def _outcome(self, y: Any) -> dict[str, Array]:
        y = np.asarray(self._require(y))
        if y.dtype.names:
            event, time = sorted(y.dtype.names, key=lambda name: y.dtype[name].kind != "b")
            return {_EVENT: y[event], _TIME: y[time]}
        times = column_or_1d(check_array(y, ensure_2d=False, input_name="y"), warn=True)
        return {_EVENT: np.ones(len(times), bool), _TIME: times}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, entry: Any = None) -> Self:
        frame, outcome = self._frame(X, fitting=True), self._outcome(y)
        plain = outcome[_EVENT].dtype == bool and outcome[_EVENT].any() and "events" not in (self.spec or {})
        self._fit(
            frame,
            outcome,
            {"group": groups, "weight": sample_weight, "entry": entry},
            {},
            time=_TIME,
            event=_EVENT,
            positive=True if plain else None,
        )
        self.horizons_ = np.array([float(horizon) for horizon in self.run_.result["horizons"]])
        return self

    def predict(self, X: Any) -> Array:
        """Risk: higher is worse."""
        return self._predictions(X)["risk"].to_numpy(copy=True)

    def predict_survival(self, X: Any) -> Array:
        """The chance of not having had the event by each of `horizons_`; a competing event may have come instead."""
        predicted, names = self._predictions(X), self.run_.result["horizons"]
        return np.column_stack(
            [
                predicted[f"survival_{at}"] if f"survival_{at}" in predicted else 1 - predicted[f"risk_{at}"]
                for at in names
            ]
        )

    def score(self, X: Any, y: Any) -> float:
        """The run's metric, by default Harrell's C; negated if lower is better."""
        check_is_fitted(self, "run_")
        return self.run_.score(self._frame(X, fitting=False).assign(**self._outcome(y)))

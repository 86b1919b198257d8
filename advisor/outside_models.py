"""The explainers, for a model that was fitted elsewhere, such as any of scikit-survival's."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from advisor.data.columns import Feature
from advisor.data.summaries import summarise
from advisor.display.pages import Result
from advisor.errors import InputError
from advisor.plugin import Array, Case, Cells, Family, Formula, Linear, StudyFacts, Task
from advisor.registry import installed
from advisor.results.new_data import Explanation
from advisor.runs.explaining import COUNTERFACTUAL, explain_case


@dataclass(frozen=True)
class _Columns:
    """Converts between the table that the model takes and rows of numbers."""

    like: pd.DataFrame
    named: bool
    levels: dict[int, pd.Index]

    def numbers(self, frame: pd.DataFrame) -> Array:
        columns = [frame.iloc[:, at] for at in range(frame.shape[1])]
        for at, levels in self.levels.items():
            columns[at] = pd.Series(levels.get_indexer(columns[at])).replace(-1, np.nan)
        return np.column_stack([each.to_numpy(float, na_value=np.nan) for each in columns])

    def table(self, rows: Array) -> Any:
        if not self.named:
            return rows
        frame = pd.DataFrame(rows, columns=self.like.columns)
        for at, levels in self.levels.items():
            values = pd.Categorical.from_codes(np.nan_to_num(rows[:, at], nan=-1).astype(int), levels)
            frame.isetitem(at, values.astype(self.like.dtypes.iloc[at]))
        return frame


def explain(
    model: Any,
    X: Any,
    y: Any,
    row: Any,
    method: str | None = None,
    *,
    counterfactual: bool = False,
    seed: int = 0,
    **options: Any,
) -> Result:
    """Explain a fitted survival model's prediction. `X` and `y` are what it was fitted on, as scikit-survival has them.

    `row` is a row of `X`, counted from 1, or a new patient's values. `method`, by default SurvLIME, gets `seed` and
    `options`. Returns the explanation.

    >>> from sksurv import datasets, linear_model
    >>> X, y = datasets.load_whas500()
    >>> advisor.explain(linear_model.CoxPHSurvivalAnalysis().fit(X[["age"]], y), X[["age"]], y, 1)["method"]
    'survlime'
    """
    frame, y = pd.DataFrame(X), np.asarray(y)
    if len(y.dtype.names or ()) != 2 or len(y) != len(frame):
        raise InputError("`y` must be a structured array of (event, time), with a record for each row of `X`.")
    if isinstance(row, int | np.integer):
        if not 1 <= row <= len(frame):
            raise InputError(f"There is no row {row}; rows count from 1 to {len(frame):,}.")
        row = frame.iloc[[row - 1]]
    elif isinstance(row, dict | pd.Series) and isinstance(X, pd.DataFrame):
        row = pd.DataFrame([row])
    elif not isinstance(row, pd.DataFrame):
        row = pd.DataFrame(np.reshape(row, (1, -1)))
        row.columns = frame.columns if row.shape[1] == frame.shape[1] else row.columns
    if len(row) != 1 or not set(frame.columns) <= set(row.columns):
        raise InputError("`row` must be one patient, with every column of `X`.")

    coded = [at for at, kind in enumerate(frame.dtypes) if kind.kind not in "iufb"]
    columns = _Columns(
        frame, isinstance(X, pd.DataFrame), {at: pd.Categorical(frame.iloc[:, at]).categories for at in coded}
    )
    names = [str(name) if columns.named else f"x{name}" for name in frame.columns]
    features = [
        Feature(name, "categorical", list(map(str, columns.levels[at]))) if at in coded else Feature(name, "numeric")
        for at, name in enumerate(names)
    ]
    event, time = sorted(y.dtype.names, key=lambda name: y.dtype[name].kind != "b")
    cells = {
        role: Cells(name, y[name].astype(float), np.arange(1, len(y) + 1))
        for role, name in (("event", event), ("time", time))
    }
    registry = installed().for_task("survival")
    kind = registry.find("task", "survival").component
    task = kind.define(cells, kind.Keys(), StudyFacts(np.arange(len(y))))
    output: Any = "risk" if getattr(model, "_predict_risk_score", True) else "time"
    family = Family(name="", tasks=[task.name], build=lambda *_: model, capacity=Formula("1"), output=output)
    curves = model
    try:
        if hasattr(model, "predict_survival_function"):
            model.predict_survival_function(X[:1])
    except ValueError:  # it was fitted without a baseline, so its risks must do
        curves = SimpleNamespace(predict=model.predict)
    link, own = task.predictor.link(family, curves, X, task.encode(cells)), columns.numbers(row[frame.columns])[0]

    def predict(rows: Array, asked: Task) -> Array:
        return asked.predictor.predict(curves, link, columns.table(rows))

    linear = None
    if not coded and len(slopes := np.asarray(getattr(model, "coef_", ()))) == len(names):
        slopes = slopes.reshape(len(names), -1)[:, -1]  # of a path, the end that it predicts with
        step = slopes / max(slopes @ slopes, 1e-300)
        linear = Linear(slopes.tolist(), lambda amounts, asked: predict(own + np.outer(amounts, step), asked))
    case = Case(
        task, summarise(features, columns.numbers(frame)), own, predict, options=options, seed=seed, linear=linear
    )
    explained = explain_case(case, registry, COUNTERFACTUAL if counterfactual else method or "survlime")[1]
    return Result(Explanation(task=task.name, outcome=f"{time}/{event}", warnings=[], **explained), "explanation")

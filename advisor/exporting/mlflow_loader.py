"""Loads an exported model for MLflow. It is copied into the model's folder, and needs nothing of the advisor."""

import os
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd


def _text(cell: Any) -> str:
    return "" if pd.isna(cell) else f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip()


class Model:
    def __init__(self, path: str) -> None:
        self.session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])

    def predict(self, table: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        feed = {}
        for each in self.session.get_inputs():
            cells = table[each.name]
            if each.type == "tensor(string)":
                feed[each.name] = np.array([[_text(cell)] for cell in cells], dtype=object)
            else:
                feed[each.name] = pd.to_numeric(cells).to_numpy(float, na_value=np.nan)[:, None]
        found = zip(self.session.get_outputs(), self.session.run(None, feed), strict=True)
        return pd.DataFrame({each.name: values[:, 0] for each, values in found}, index=table.index)


def _load_pyfunc(path: str) -> Model:
    return Model(os.fspath(path))

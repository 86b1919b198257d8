"""What `advisor.run` and `advisor.load` return."""

import io
import json
import os
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
import yaml
from safetensors import SafetensorError

from advisor.data.table import Table, TableSource, read_table
from advisor.display.advice import outcomes_of, run_advice
from advisor.display.report import report_html
from advisor.errors import InputError
from advisor.fitting.saving import from_bytes, to_bytes
from advisor.plugin import Arrays, Json
from advisor.runs.external import validate_model
from advisor.runs.model import Model
from advisor.runs.predicting import prediction_columns
from advisor.runs.writing import RESULT, as_csv, new_folder, write_files

FORMAT = 1


def combined(records: list[Json], **shared: object) -> Json:
    """The first outcome's record at the top level and, if there are several, all of them under `outcomes`."""
    notes = {"warnings": list(dict.fromkeys(note for record in records for note in record["warnings"]))}
    return {"format": FORMAT, **shared, **records[0], **notes, **({"outcomes": records} if len(records) > 1 else {})}


@dataclass(frozen=True, repr=False)
class Run:
    result: Json
    """What `result.json` holds."""
    spec: Json
    out_of_fold: pd.DataFrame
    files: dict[str, bytes]
    """The run folder's further files, such as `per_patient.csv`."""
    _description: Json
    _arrays: Arrays
    _patients: Json

    @property
    def estimate(self) -> Json:
        return self.result["estimate"]

    @cached_property
    def model(self) -> Model:
        return Model(self._description, self._arrays)

    def __repr__(self) -> str:
        return run_advice(self.result)

    def _read(self, data: TableSource, decimal: str | None) -> Table:
        return read_table(data, self.model.text_columns, decimal)

    def predict(
        self,
        data: TableSource,
        model: str = "recommended",
        decimal: str | None = None,
        support: TableSource = None,
        files: str | os.PathLike[str] | None = None,
    ) -> pd.DataFrame:
        """One row for each row of `data`, in order. `model` is "recommended" or "simplest".

        `support` holds labelled rows, matched by group, to adapt to. A measurement writes its masks into `files`.
        """
        table = self._read(data, decimal)
        own_rows = None if support is None else self._read(support, decimal)
        columns, notes = prediction_columns(self.model, table, model, own_rows, None if files is None else Path(files))
        for note in notes:
            warnings.warn(note, stacklevel=2)
        if not isinstance(data, pd.DataFrame):
            return pd.DataFrame(columns)
        keys = {name: data[name].to_numpy() for name in self.model.key_columns if name in data}
        return pd.DataFrame(columns | keys, index=data.index)

    def validate(self, data: TableSource, model: str = "recommended", decimal: str | None = None) -> Json:
        """Scores with intervals, and a certificate, on patients that the model has not seen."""
        trained = outcomes_of(self.result)
        records = validate_model(self.model, self._patients, self._read(data, decimal), model, trained)
        return combined(records, task=self.result["task"])

    def score(self, data: TableSource) -> float:
        """The run's metric on these rows, whoever they are; negated if lower is better, as scikit-learn expects."""
        table, outcome = self._read(data, None), self.model.outcomes[0]
        y, known = outcome.read_outcome(table)
        predictions = outcome.predict(self.model.blocks(table.take(known))[0], "recommended")[0]
        metric = outcome.task.metrics[self.result["metric"]]
        score = metric.score(outcome.task, y, predictions, outcome.choice("recommended")["decision"])
        return score if metric.higher_is_better else -score

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        with new_folder(Path(folder), overwrite) as draft:
            texts = {
                RESULT: json.dumps(self.result, allow_nan=False),
                "model.json": json.dumps(self._description, indent=1),
                "patients.json": json.dumps(self._patients),
                "spec.yaml": yaml.safe_dump(self.spec, sort_keys=False, allow_unicode=True),
                "out_of_fold.csv": as_csv(self.out_of_fold),
                "report.html": report_html(self.result),
            }
            files = {name: text.encode() for name, text in texts.items()} | self.files
            write_files(draft, files | {"model.safetensors": to_bytes(self._arrays)})

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> "Run":
        def text(name: str) -> str:
            return (Path(folder) / name).read_text(encoding="utf-8")

        try:
            result = json.loads(text(RESULT))
            if result["format"] > FORMAT:
                raise InputError(
                    f"{folder} has format {result['format']}; this advisor reads up to {FORMAT}. Upgrade it."
                )
            return cls(
                result,
                yaml.safe_load(text("spec.yaml")),
                pd.read_csv(io.StringIO(text("out_of_fold.csv")), keep_default_na=False, na_values=[""]),
                {name: _inside(Path(folder), name).read_bytes() for name in result["files"]},
                json.loads(text("model.json")),
                from_bytes((Path(folder) / "model.safetensors").read_bytes()),
                json.loads(text("patients.json")),
            )
        except OSError as error:
            raise InputError(f"{folder} is not a whole run folder: {error.filename}: {error.strerror}.") from None
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, yaml.YAMLError, SafetensorError) as error:
            raise InputError(f"The run folder {folder} is damaged: {error}.") from None


def _inside(folder: Path, name: str) -> Path:
    if not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"it names the file {name}, which is outside it")
    return folder / name

"""What `advisor.run` and `advisor.load` return."""

import io
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from safetensors import SafetensorError
from threadpoolctl import threadpool_limits

from advisor.data.rules import fired_columns
from advisor.data.table import FILE_OPTIONS, TableSource
from advisor.display.advice import outcomes_of, paragraphs, run_advice
from advisor.display.pages import Result, framed, page
from advisor.errors import InputError, suggestion, warn
from advisor.fitting.saving import from_bytes, to_bytes
from advisor.plugin import Array, Arrays, Json
from advisor.plugin_choice import LocalPlugin, PluginChoice
from advisor.registry import using
from advisor.runs.explaining import COUNTERFACTUAL, Subject, explain_case
from advisor.runs.external import validate_model
from advisor.runs.folder import ARRAYS, MODEL, OUT_OF_FOLD, PATIENTS, REPORT, RESULT, SPEC, checksums, inside, write_run
from advisor.runs.model import Model
from advisor.runs.predicting import prediction_columns
from advisor.runs.refit import refit_model
from advisor.runs.writing import as_csv

FORMAT = 1


def combined(records: list[Json], **shared: object) -> Json:
    """The first outcome's record at the top level and, if there are several, all of them under `outcomes`."""
    notes = {"warnings": list(dict.fromkeys(note for record in records for note in record["warnings"]))}
    return {"format": FORMAT, **shared, **records[0], **notes, **({"outcomes": records} if len(records) > 1 else {})}


@dataclass(frozen=True)
class HeldOut:
    """Predictions by fits and blend weights that never saw the patient."""

    rows: Array
    """Positions in the outcome's data set."""
    predictions: Array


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
    patients: Json
    """Hashed keys of those it was trained on."""
    held_out: Sequence[HeldOut | None] = ()
    """For each outcome; not kept in the folder."""
    _report: str | None = None

    @property
    def estimate(self) -> Json:
        return self.result["estimate"]

    @cached_property
    def report(self) -> str:
        """The text of `report.html`."""
        return self._report or page("report", result=self.result)

    def __repr__(self) -> str:
        return "\n".join(
            [run_advice(self.result), *paragraphs([("Warning", each) for each in self.result["warnings"]])]
        )

    def __getstate__(self) -> Json:
        # The loaded pipelines hold plugins' functions, and are rebuilt on first use.
        return {name: value for name, value in vars(self).items() if name != "_model"}

    def _repr_html_(self) -> str:
        return framed(self.report)

    @cached_property
    def _model(self) -> Model:
        return Model(self._description, self._arrays, self.patients, self.result["screen"]["sample"]["patients"])

    @contextmanager
    def loaded(self) -> Iterator[Model]:
        """The model, with the plugin files that it was made with."""
        with using(PluginChoice([LocalPlugin.trusted(each) for each in self._description["plugin_files"]]).registry()):
            yield self._model

    def predict(
        self,
        data: TableSource,
        model: str = "recommended",
        decimal: str | None = None,
        support: TableSource = None,
        files: str | os.PathLike[str] | None = None,
        allow_shift: bool = False,
        **reading: str | None,
    ) -> pd.DataFrame:
        """One row for each row of `data`, in order. `model` is "recommended", "simplest" or "linear".

        `support` holds labelled rows, matched by group, to adapt to. A measurement writes its masks into `files`.
        A column that cannot be the training one, as after a change of unit, is refused unless `allow_shift`.
        Wherever a file is read, `decimal`, `sheet` and `encoding` can be given.
        """
        with self.loaded() as frozen:
            table = frozen.read(data, decimal=decimal, **reading)
            own_rows = None if support is None else frozen.read(support, decimal=decimal, **reading)
            folder = None if files is None else Path(files)
            columns, notes = prediction_columns(frozen, table, model, own_rows, folder, allow_shift)
        warn(notes)
        if not isinstance(data, pd.DataFrame):
            return pd.DataFrame(columns)
        keys = {name: data[name].to_numpy() for name in frozen.key_columns if name in data}
        return pd.DataFrame(columns | keys, index=data.index)

    def validate(
        self,
        data: TableSource,
        model: str = "recommended",
        decimal: str | None = None,
        allow_shift: bool = False,
        **reading: str | None,
    ) -> Result:
        """Scores with intervals, and a certificate, on patients that the model has not seen."""
        with self.loaded() as frozen:
            table = frozen.read(data, decimal=decimal, **reading)
            records = validate_model(frozen, table, model, outcomes_of(self.result), allow_shift)
        result = Result("validation", combined(records, task=self.result["task"], synthetic=table.synthetic))
        warn(result["warnings"])
        return result

    def explain(
        self,
        data: TableSource,
        row: int | None = None,
        method: str | None = None,
        *,
        counterfactual: bool = False,
        model: str = "recommended",
        outcome: str | None = None,
        seed: int = 0,
        **options: Any,
    ) -> Result:
        """Why the model predicts what it does for this row, counted from 1. `options` go to the method."""
        reading = {key: options.pop(key, None) for key in FILE_OPTIONS}
        options = {name: value for name, value in options.items() if value is not None}
        if counterfactual and method not in (None, COUNTERFACTUAL):
            raise InputError(f"Ask for a counterfactual or for the method '{method}', not for both at once.")
        method = COUNTERFACTUAL if counterfactual else method
        with self.loaded() as frozen:
            table, records = frozen.read(data, **reading), []
            names = [each.description["name"] for each in frozen.outcomes]
            if outcome is not None and outcome not in names:
                raise InputError(f"This run has no outcome '{outcome}'. {suggestion(outcome, names)}")
            if row is not None and not 1 <= row <= len(table):
                raise InputError(f"There is no row {row}; the data have rows 1 to {len(table):,}.")
            position = (row or 1) - 1
            for name, own, trained in zip(names, frozen.outcomes, outcomes_of(self.result), strict=True):
                if outcome in (None, name):
                    subject = Subject(frozen, own, model, table, position)
                    case = subject.case(options, seed, trained["metric"])
                    with threadpool_limits(1):  # only now, when the model's libraries are loaded
                        explainer, explained = explain_case(case, method, row or len(table) == 1)
                    about = {"row": position + 1} if explainer.per_row else {}
                    fired = fired_columns(table.take(table.rows == position + 1), frozen.rules)[0] if about else {}
                    about |= {key: values[0] for key, values in fired.items()}
                    records.append({"outcome": name, **about, **explained, "warnings": subject.read[1]})
        synthetic = table.synthetic or self.result["synthetic"]
        return Result("explanation", combined(records, task=self.result["task"], model=model, synthetic=synthetic))

    def score(self, data: TableSource) -> float:
        """The run's metric on these rows, whoever they are; negated if lower is better, as scikit-learn expects."""
        with self.loaded() as frozen:
            table, outcome = frozen.read(data), frozen.outcomes[0]
            y, known = outcome.read_outcome(table)
            predictions = outcome.predict(frozen.blocks(table.take(known))[0], "recommended")[0]
        metric = outcome.task.metrics[self.result["metric"]]
        score = metric.score(outcome.task, y, predictions, outcome.choice("recommended")["decision"])
        return score if metric.higher_is_better else -score

    def refit(self, data: TableSource = None) -> "Run":
        """The same run with its model fitted again by the installed libraries, on the data that it was trained on."""
        if data is None and "data" not in self.spec:
            raise InputError("This run was trained on a DataFrame. Give the same data again.")
        reading = {key: self.spec.get(key) for key in FILE_OPTIONS}
        with self.loaded() as frozen, threadpool_limits(1):
            description, arrays = refit_model(
                frozen, frozen.read(self.spec["data"] if data is None else data, **reading)
            )
        return replace(self, _description=description, _arrays=arrays)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        texts = {
            PATIENTS: json.dumps(self.patients),
            SPEC: yaml.safe_dump(self.spec, sort_keys=False, allow_unicode=True),
            OUT_OF_FOLD: as_csv(self.out_of_fold),
            REPORT: self.report,
            RESULT: json.dumps(self.result, allow_nan=False),
        }
        files = self.model_files() | self.files | {name: text.encode() for name, text in texts.items()}
        write_run(Path(folder), files, overwrite)

    def model_files(self) -> dict[str, bytes]:
        arrays = to_bytes(self._arrays)
        description = self._description | {"checksums": checksums(self._description, arrays, self.patients)}
        return {ARRAYS: arrays, MODEL: json.dumps(description).encode()}

    @classmethod
    def open(cls, folder: str | os.PathLike[str], with_arrays: bool = True) -> "Run":
        """Read a run folder. Without its arrays, which may be damaged, a run can only be refitted."""
        # Resolved once, so that a link that moves to another run meanwhile cannot mix the two.
        place = Path(folder).resolve()

        def text(name: str) -> str:
            return (place / name).read_text(encoding="utf-8")

        try:
            result = json.loads(text(RESULT))
            if result["format"] > FORMAT:
                raise InputError(
                    f"{folder} has format {result['format']}; this advisor reads up to {FORMAT}. Upgrade it."
                )
            description, patients = json.loads(text(MODEL)), json.loads(text(PATIENTS))
            arrays = (place / ARRAYS).read_bytes() if with_arrays else b""
            found = checksums(description, arrays, patients)
            for name, recorded in description.get("checksums", {}).items():
                if found[name] != recorded and (with_arrays or name != ARRAYS):
                    remedy = (
                        "`advisor refit` can fit it again" if name == ARRAYS else "restore it, or run the spec again"
                    )
                    raise ValueError(f"{name} does not match its checksum; {remedy}")
            as_text = {name: str for name in [description["id"]] if name}
            return cls(
                result,
                yaml.safe_load(text(SPEC)),
                pd.read_csv(io.StringIO(text(OUT_OF_FOLD)), keep_default_na=False, na_values=[""], dtype=as_text),
                {name: inside(place, name).read_bytes() for name in result["files"]},
                description,
                from_bytes(arrays) if with_arrays else {},
                patients,
                _report=text(REPORT) if (place / REPORT).exists() else None,
            )
        except OSError as error:
            raise InputError(f"{folder} is not a whole run folder: {error.filename}: {error.strerror}.") from None
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, yaml.YAMLError, SafetensorError) as error:
            raise InputError(f"The run folder {folder} is damaged: {error}.") from None

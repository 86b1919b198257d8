"""What `advisor.run` and `advisor.load` return."""

import io
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from safetensors import SafetensorError
from threadpoolctl import threadpool_limits

from advisor.data.rules import fired_columns
from advisor.data.table import FILE_OPTIONS, Table, TableSource
from advisor.display.advice import paragraphs, run_advice
from advisor.display.pages import Result, figures_in, framed, page
from advisor.errors import InputError, suggestion, warn
from advisor.fitting.saving import from_bytes, to_bytes
from advisor.plugin import Array, Arrays, Json
from advisor.plugin_choice import LocalPlugin, PluginChoice
from advisor.results.base import FORMAT
from advisor.results.new_data import Explanation, ExplanationSection, ValidationResult
from advisor.results.run import RunResult
from advisor.runs.explaining import COUNTERFACTUAL, Subject, explain_case
from advisor.runs.external import validate_model
from advisor.runs.folder import ARRAYS, MODEL, OUT_OF_FOLD, PATIENTS, REPORT, RESULT, SPEC, checksums, inside, write_run
from advisor.runs.model import Model
from advisor.runs.new_cohort import NewCohort
from advisor.runs.predicting import prediction_columns
from advisor.runs.refit import refit_model
from advisor.runs.updating import update_model
from advisor.runs.writing import as_csv


@dataclass(frozen=True)
class HeldOut:
    """Predictions by fits and blend weights that never saw the patient."""

    rows: Array
    """Positions in the outcome's data set."""
    predictions: Array


@dataclass(frozen=True, repr=False, kw_only=True)
class Run:
    """A finished run: its result, and the model that it recommends. Printing it gives the advice."""

    spec: Json
    out_of_fold: pd.DataFrame
    files: dict[str, bytes]
    """The run folder's further files, such as `per_patient.csv`."""
    patients: Json
    """Hashed keys of those it was trained on."""
    held_out: Sequence[HeldOut | None] = ()
    """For each outcome; not kept in the folder."""
    _result: RunResult | Json
    _description: Json
    _arrays: Arrays
    _report: str | None = None

    @cached_property
    def result(self) -> Json:
        """What `result.json` holds."""
        return self._result if isinstance(self._result, dict) else self._result.as_json()

    @cached_property
    def record(self) -> RunResult:
        """The same, typed."""
        return RunResult.model_validate(self._result)

    @property
    def estimate(self) -> Json:
        """The corrected score as `value`, with its 95% interval as `low` and `high`."""
        return self.result["estimate"]

    @cached_property
    def report(self) -> str:
        """The text of `report.html`."""
        return self._report or page("report", result=self.record)

    @property
    def figures(self) -> dict[str, str]:
        """The figures that the report offers to save, as SVG text by file name."""
        return figures_in(self.report)

    def __repr__(self) -> str:
        return "\n".join([run_advice(self.record), *paragraphs([("Warning", each) for each in self.record.warnings])])

    def __getstate__(self) -> Json:
        # The loaded pipelines hold plugins' functions, and are rebuilt on first use.
        return {name: value for name, value in vars(self).items() if name != "model"}

    def _repr_html_(self) -> str:
        return framed(self.report)

    @cached_property
    def model(self) -> Model:
        """The frozen model, with the plugin files that it was made with."""
        registry = PluginChoice([LocalPlugin.trusted(each) for each in self._description["plugin_files"]]).registry()
        trained_on = self.result["screen"]["sample"]["patients"]
        return Model(self._description, self._arrays, self.patients, trained_on, registry)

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
        """Return a DataFrame with a row for each row of `data`, which is a path or a DataFrame.

        `model` is "recommended", "simplest", "linear" or "points". `support` holds labelled rows, matched by group, to
        adapt to. A measurement writes its masks into `files`. A column that cannot be the training one is refused
        unless `allow_shift`. Wherever a file is read, `decimal`, `sheet` and `encoding` can be given.

        >>> list(run.predict(new))
        ['prediction', 'warning']
        """
        table = self.model.read(data, decimal=decimal, **reading)
        own_rows = None if support is None else self.model.read(support, decimal=decimal, **reading)
        folder = None if files is None else Path(files)
        columns, notes = prediction_columns(self.model, table, model, own_rows, folder, allow_shift)
        warn(notes)
        if not isinstance(data, pd.DataFrame):
            return pd.DataFrame(columns)
        keys = {name: data[name].to_numpy(copy=True) for name in self.model.key_columns if name in data}
        return pd.DataFrame(columns | keys, index=data.index, copy=False)

    def validate(
        self,
        data: TableSource,
        model: str = "recommended",
        decimal: str | None = None,
        allow_shift: bool = False,
        *,
        weight: str | None = None,
        entry: str | None = None,
        **reading: str | None,
    ) -> Result:
        """Return scores with intervals, and a certificate, on new patients. The arguments are as for `predict`.

        `weight` and `entry` name this cohort's columns of sampling weights and of delayed entry.

        >>> run.validate(new)["below_claim"]
        False
        """
        frozen, table = self._reading(data, weight, entry, decimal=decimal, **reading)
        records = validate_model(frozen, table, model, self.record, self.out_of_fold, allow_shift)
        result = ValidationResult.of(records, task=self.record.task, synthetic=table.synthetic)
        warn(result.warnings)
        return Result(result, "validation")

    def update(
        self,
        data: TableSource,
        allow_shift: bool = False,
        *,
        weight: str | None = None,
        entry: str | None = None,
        **reading: str | None,
    ) -> "Run":
        """Return a new run, whose models have had the least change that the new patients in `data` support.

        The arguments are as for `validate`. This run stays as it is, and its training data are not needed.

        >>> run.update(new).result["update"]["steps"][0]["change"]
        'the intercept'
        """
        frozen, table = self._reading(data, weight, entry, **reading)
        if frozen.measurement:
            raise InputError("A run of this task cannot be updated. Run the spec on all the patients.")
        with threadpool_limits(1):
            new = update_model(NewCohort.of(frozen, table, allow_shift, "An update"), self.record, self.patients)
        warn(new.result.warnings)
        own = zip(new.description["outcomes"], self._description["outcomes"], strict=True)
        description = new.description | {"outcomes": [each | {"columns": old["columns"]} for each, old in own]}
        changed: Json = {"_description": description, "_arrays": new.arrays, "_result": new.result, "_report": None}
        return replace(self, out_of_fold=new.out_of_fold, files={}, patients=new.patients, held_out=(), **changed)

    def _reading(self, data: TableSource, weight: str | None, entry: str | None, **reading: Any) -> tuple[Model, Table]:
        frozen = self.model.with_roles(weight=weight, entry=entry)
        table = frozen.read(data, **reading)
        table.require(filter(None, (weight, entry)))
        return frozen, table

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
        """Return why `model` predicts what it does for this `row` of `data`, counted from 1.

        `method` names an explainer, which gets `seed` and `options`; `counterfactual` asks for that one. `outcome`
        picks one of several.

        >>> run.explain(new, 1)["method"]
        'contributions'
        """
        reading = {key: options.pop(key, None) for key in FILE_OPTIONS}
        options = {name: value for name, value in options.items() if value is not None}
        if counterfactual and method not in (None, COUNTERFACTUAL):
            raise InputError(f"Ask for a counterfactual or for the method '{method}', not for both at once.")
        method = COUNTERFACTUAL if counterfactual else method
        table, records = self.model.read(data, **reading), []
        names = [each.description["name"] for each in self.model.outcomes]
        if outcome is not None and outcome not in names:
            raise InputError(f"This run has no outcome '{outcome}'. {suggestion(outcome, names)}")
        if row is not None and not 1 <= row <= len(table):
            raise InputError(f"There is no row {row}; the data have rows 1 to {len(table):,}.")
        position = (row or 1) - 1
        for name, own, trained in zip(names, self.model.outcomes, self.record.sections, strict=True):
            if outcome in (None, name):
                subject = Subject(self.model, own, model, table, position)
                case = subject.case(options, seed, trained.metric)
                with threadpool_limits(1):  # only now, when the model's libraries are loaded
                    explainer, explained = explain_case(case, self.model.registry, method, row or len(table) == 1)
                about = {"row": position + 1} if explainer.per_row else {}
                fired = fired_columns(table.take(table.rows == position + 1), self.model.rules)[0] if about else {}
                about |= {key: values[0] for key, values in fired.items()}
                records.append(ExplanationSection(outcome=name, **about, **explained, warnings=subject.read[1]))
        synthetic = table.synthetic or self.record.synthetic
        return Result(Explanation.of(records, task=self.record.task, model=model, synthetic=synthetic), "explanation")

    def score(self, data: TableSource) -> float:
        """Return the run's metric on `data`, whoever they are; negated if lower is better, as scikit-learn expects.

        >>> run.score(new) > 0.3
        True
        """
        table, outcome = self.model.read(data), self.model.outcomes[0]
        y, known = outcome.read_outcome(table)
        predictions = outcome.predict(self.model.blocks(table.take(known))[0], "recommended")[0]
        metric = outcome.task.scorer.metrics[self.result["metric"]]
        score = metric.score(outcome.task, y, predictions, outcome.choice("recommended")["decision"])
        return score if metric.higher_is_better else -score

    def refit(self, data: TableSource = None) -> "Run":
        """The same run with its model fitted again by the installed libraries, on the data that it was trained on."""
        if data is None and "data" not in self.spec:
            raise InputError("This run was trained on a DataFrame. Give the same data again.")
        reading = {key: self.spec.get(key) for key in FILE_OPTIONS}
        with threadpool_limits(1):
            description, arrays = refit_model(
                self.model, self.model.read(self.spec["data"] if data is None else data, **reading)
            )
        return replace(self, _description=description, _arrays=arrays)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the run folder, whole or not at all. An earlier run there is replaced only with `overwrite`.

        >>> run.save("runs/copy")
        """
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
                spec=yaml.safe_load(text(SPEC)),
                out_of_fold=pd.read_csv(
                    io.StringIO(text(OUT_OF_FOLD)), keep_default_na=False, na_values=[""], dtype=as_text
                ),
                files={name: inside(place, name).read_bytes() for name in result["files"]},
                patients=patients,
                _result=result,
                _description=description,
                _arrays=from_bytes(arrays) if with_arrays else {},
                _report=text(REPORT) if (place / REPORT).exists() else None,
            )
        except OSError as error:
            raise InputError(f"{folder} is not a whole run folder: {error.filename}: {error.strerror}.") from None
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, yaml.YAMLError, SafetensorError) as error:
            raise InputError(f"The run folder {folder} is damaged: {error}.") from None

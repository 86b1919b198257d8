"""Exporting from Python. The command line only displays what this returns."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from threadpoolctl import threadpool_limits

from advisor.errors import InputError, listing, needing, suggestion
from advisor.exporting.calculator import calculator_page
from advisor.exporting.inputs import inputs_of
from advisor.exporting.traced import trace
from advisor.plugin import Json
from advisor.runs.folder import own_files
from advisor.runs.run import Run
from advisor.runs.writing import Folder, new_folder, replace_files

FORMATS = ("onnx", "calculator", "mlflow")


def _rows_in(run: Run, choice: str) -> list[str]:
    return sorted({name for outcome in run.model.outcomes for name in outcome.stores_rows(choice)})


def _choice_for(run: Run, format: str, asked: str | None) -> tuple[str, list[str]]:
    """The model to export, and what to say if it is not the recommended one."""
    if run.model.description["inputs"]:
        raise InputError("Only a model of table columns can be exported, and this one reads files.")
    kept = set.intersection(*(set(each.description["choices"]) for each in run.model.outcomes))
    if asked:
        if families := _rows_in(run, asked):
            raise InputError(f"The {asked} model holds training rows, in {listing(families)}. Leave out --model.")
        return asked, []
    if format == "calculator":
        names = [name for name in ("points", "recommended", "simplest", "linear") if name in kept]
        sections = run.record.sections
        names = [
            n for n in names if all(each.model_named(n).equation or each.model_named(n).items for each in sections)
        ]
        why = "A calculator needs a model that can be written down"
    else:
        names = [name for name in ("recommended", "portable", "linear") if name in kept and not _rows_in(run, name)]
        why = f"The recommended model holds training rows, in {listing(_rows_in(run, 'recommended'))}"
    if not names:
        raise InputError(f"{why}, and this run has no other that would do. Run the spec again.")
    note = f"{why}, so this is the {names[0]} model. `advisor predict --model {names[0]}` gives the same predictions."
    return names[0], [note] * (names[0] != "recommended")


@contextmanager
def _at(out: Path, format: str, overwrite: bool) -> Iterator[None]:
    if out.is_dir() and (format != "mlflow" or any(out.iterdir())):
        raise InputError(f"{out} is a folder{' that holds files' * (format == 'mlflow')}. Choose another place.")
    if out.resolve() in (own_files(out.resolve().parent) or ()):
        raise InputError(f"{out} is part of a run. Choose another place.")
    if out.is_file() and (format == "mlflow" or not overwrite):
        raise InputError(f"{out} already exists. Choose another place{', or give --overwrite' * (format != 'mlflow')}.")
    with threadpool_limits(1):
        yield


def export(
    run: Run | Folder,
    format: str,
    out: Folder,
    model: str | None = None,
    *,
    overwrite: bool = False,
    labels: Json | None = None,
    units: Json | None = None,
) -> Json:
    """Write a run's model as `onnx`, a `calculator` or an `mlflow` folder, and return which `model` that is.

    By default it is the best that the format can hold. `labels` and `units` add to the spec's, for a calculator.

    >>> advisor.export(run, "calculator", "calculator.html")["model"]
    'recommended'
    """
    if format not in FORMATS:
        raise InputError(f"There is no format '{format}'. {suggestion(format, FORMATS)}")
    run, place = run if isinstance(run, Run) else Run.open(run), Path(out)
    (choice, notes), names = _choice_for(run, format, model), [each.name for each in inputs_of(run.model)]
    if unknown := {*(labels or ()), *(units or ())} - set(names):
        raise InputError(f"The model has no input '{(name := unknown.pop())}'. {suggestion(name, names)}")
    record = run.record
    about = {
        "model": choice,
        "task": record.task,
        "outcome": record.outcome,
        "metric": record.metric,
        "metric_label": record.metric_label,
        "estimate": record.model_named(choice).estimate.as_json(),
        "synthetic": record.synthetic,
    }
    with _at(place, format, overwrite):
        if format == "calculator":
            replace_files({place: calculator_page(run, choice, labels, units).encode()})
        else:
            with needing("export"):
                from advisor.exporting.onnx_file import onnx_bytes, verify
            traced = trace(run.model, choice)
            verify(content := onnx_bytes(traced, about), traced, run.model, choice)
            if format == "onnx":
                replace_files({place: content})
            else:
                with needing("mlflow"):
                    from advisor.exporting.mlflow_folder import write_mlflow
                with new_folder(place) as draft:
                    write_mlflow(draft, content, traced, about)
    return about | {"format": format, "out": os.fspath(out), "inputs": names, "warnings": notes}

"""The commands that take a run folder."""

import json
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

import advisor
from advisor.cli.shared import (
    AllowShift,
    AsJson,
    DataFile,
    Decimal,
    Encoding,
    Page,
    RunFolder,
    Sheet,
    Which,
    check_page,
    refuse_replacing,
    reporting,
    write_page,
)
from advisor.errors import InputError

Weight = Annotated[str | None, typer.Option(metavar="COLUMN", help="This cohort's sampling weights.")]
Entry = Annotated[str | None, typer.Option(metavar="COLUMN", help="This cohort's times of delayed entry.")]


def predict(
    folder: RunFolder,
    data: DataFile,
    out: Annotated[Path | None, typer.Option(help="The CSV file to write. By default, standard output.")] = None,
    model: Which = "recommended",
    support: Annotated[str | None, typer.Option(help="Labelled rows of the same people, to adapt to.")] = None,
    allow_shift: AllowShift = False,
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Predict: one row for each row of DATA, in order."""
    from advisor.runs.writing import as_csv, write_text

    with reporting(as_json) as show:
        refuse_replacing(out, folder, data, support)
        masks = out and out.with_name(f"{out.stem}_files")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            frame = advisor.load(folder).predict(
                data, model, decimal, support, masks, allow_shift, sheet=sheet, encoding=encoding
            )
        result = {"rows": len(frame), "columns": list(frame), "warnings": [str(each.message) for each in caught]}
        if out:
            write_text(out, as_csv(frame))
            show(result | {"out": str(out)}, f"Wrote {len(frame):,} predictions to {out}.")
        elif as_json:
            show(result | {"predictions": json.loads(frame.to_json(orient="records", double_precision=15))}, "")
        else:
            show(result, as_csv(frame).rstrip("\n"))


def validate(
    folder: RunFolder,
    data: DataFile,
    model: Which = "recommended",
    out: Page = None,
    weight: Weight = None,
    entry: Entry = None,
    allow_shift: AllowShift = False,
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Score the frozen model on new patients, with a certificate."""
    from advisor.display.advice import validation_advice

    with reporting(as_json) as show:
        check_page(out, folder)
        result = advisor.load(folder).validate(
            data, model, decimal, allow_shift, weight=weight, entry=entry, sheet=sheet, encoding=encoding
        )
        show(result, validation_advice(result.record) + write_page(out, result))


def update(
    folder: RunFolder,
    data: DataFile,
    out: Annotated[Path, typer.Option(help="The new run folder to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier run in that folder.")] = False,
    weight: Weight = None,
    entry: Entry = None,
    allow_shift: AllowShift = False,
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Recalibrate or refit a model on another cohort, with the least change that its patients support."""
    from advisor.display.advice import run_advice

    with reporting(as_json) as show:
        reading = {"decimal": decimal, "sheet": sheet, "encoding": encoding, "weight": weight, "entry": entry}
        new = advisor.update(folder, data, out, overwrite, allow_shift=allow_shift, **reading)
        show(new.result, f"{run_advice(new.record)}\n\nWrote {out}. The report is {out / 'report.html'}.")


def _pairs(given: list[str] | None, flag: str) -> dict[str, str]:
    if lacking := [each for each in given or () if "=" not in each]:
        raise InputError(f"{flag} takes NAME=VALUE, not '{lacking[0]}'.")
    return {name: value for name, _, value in (each.rpartition("=") for each in given or ())}


def explain(
    folder: RunFolder,
    data: DataFile,
    row: Annotated[int | None, typer.Option(help="The row to explain, counted from 1.")] = None,
    method: Annotated[str | None, typer.Option(help="An explainer from `advisor plugins list`.")] = None,
    counterfactual: Annotated[
        bool, typer.Option("--counterfactual", help="Find the smallest change that moves the prediction.")
    ] = False,
    margin: Annotated[
        float | None, typer.Option(help="How far a counterfactual must move it; the sign says which way.")
    ] = None,
    freeze: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="A column that it may not change.")] = None,
    bound: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=LOW:HIGH", help="A column's range, or its levels with commas.")
    ] = None,
    label: Annotated[str | None, typer.Option(help="The class to explain or to aim for.")] = None,
    option: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Any other option of the method.")
    ] = None,
    outcome: Annotated[str | None, typer.Option(help="One of several outcomes. By default, each.")] = None,
    model: Which = "recommended",
    seed: Annotated[int, typer.Option(min=0)] = 0,
    out: Page = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Say why the model predicts what it does for one row."""
    from advisor.display.listings import explanation_text

    with reporting(as_json) as show:
        check_page(out, folder)
        options: dict[str, Any] = {
            "margin": margin,
            "freeze": freeze or None,
            "bounds": _pairs(bound, "--bound") or None,
            "label": label,
        }
        options |= {"counterfactual": counterfactual, "model": model, "outcome": outcome}
        options |= {
            "seed": seed,
            "decimal": decimal,
            "sheet": sheet,
            "encoding": encoding,
            "row": row,
            "method": method,
        }
        further: dict[str, Any] = _pairs(option, "--option")
        if taken := further.keys() & {*options, "data", "self"}:
            raise InputError(f"--option cannot set '{taken.pop()}', which has a flag or a place of its own.")
        result = advisor.load(folder).explain(data, **options, **further)
        hint = "\n\nAdd --out PAGE.html to see the picture." * ("pictures" in result)
        show(result, explanation_text(result.record) + (write_page(out, result) or hint))


def export(
    folder: RunFolder,
    format: Annotated[str, typer.Option(help="onnx, calculator or mlflow.")],
    out: Annotated[Path, typer.Option(help="The file to write; for mlflow, a new folder.")],
    model: Annotated[str | None, typer.Option(help="By default, the best that the format can hold.")] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="COLUMN=TEXT", help="A calculator's label.")] = None,
    unit: Annotated[list[str] | None, typer.Option(metavar="COLUMN=UNIT", help="A calculator's unit.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a file that is already there.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write a model that needs no advisor: an ONNX file, a page for the bedside, or an MLflow folder."""
    from advisor.display.advice import with_interval
    from advisor.plugin import Estimate

    with reporting(as_json) as show:
        named = {"labels": _pairs(label, "--label"), "units": _pairs(unit, "--unit")}
        done = advisor.export(folder, format, out, model, overwrite=overwrite, **named)
        score = f"{done['metric_label']} {with_interval(Estimate(**done['estimate']))}"
        show(
            done, f"Wrote the {done['model']} model to {out}. Expect {score}{' (synthetic data)' * done['synthetic']}."
        )


def refit(
    folder: RunFolder,
    data: Annotated[str | None, typer.Option(help="The training data, if they have moved.")] = None,
    as_json: AsJson = False,
) -> None:
    """Fit a stored run's model again with the installed libraries. Its result and report stay as they are."""
    with reporting(as_json) as show:
        advisor.refit(folder, data)
        show({"run": str(folder), "refitted": True}, f"Refitted the model in {folder}.")

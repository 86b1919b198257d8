"""One offline page that computes a transparent model's prediction, from the same graph as the ONNX export."""

import base64
import hashlib
import json
from importlib.resources import files
from typing import Any

from advisor.display import advice
from advisor.display.pages import page
from advisor.errors import InputError
from advisor.exporting.inputs import form_fields
from advisor.exporting.traced import trace
from advisor.plugin import Array, Json
from advisor.results.run import ChosenModel
from advisor.runs.run import Run

_SCRIPTS = ("graph.js", "fields.js", "calculator.js")


def _plain(values: Array) -> list[Any]:
    """JSON has no infinity or NaN, so each is given as text."""
    flat = values.ravel().tolist()
    return flat if values.dtype == object else [each if abs(each) < 1e308 else json.dumps(each) for each in flat]


def _used(model: ChosenModel) -> set[str]:
    terms = (term for score in (model.equation.scores if model.equation else ()) for term in score.terms)
    moving = {
        each.feature for each in terms if each.coefficient or each.if_missing or any((each.levels or {}).values())
    }
    return moving | {each.feature for each in model.items}


def calculator_page(run: Run, choice: str, labels: Json | None, units: Json | None) -> str:
    frozen, records = run.model, [each.model_named(choice) for each in run.record.sections]
    if not all(each.equation or each.items for each in records):
        raise InputError(f"The {choice} model cannot be written down, so it has no calculator. Try --model linear.")
    traced, used = trace(frozen, choice, intervals=True), set().union(*map(_used, records))
    asks_all = any(each.equation and each.equation.imputed for each in records)
    features = {each.name for each in frozen.features}
    fields = [
        each | {"asked": asks_all or each["name"] in used or each["name"] not in features or bool(frozen.deriving)}
        for each in form_fields(run, labels, units)
    ]
    outcomes = []
    for outcome, record, section in zip(frozen.outcomes, records, run.record.sections, strict=True):
        prefix = f"{section.outcome}_" * (len(records) > 1)
        outcomes.append(
            {
                "name": section.outcome,
                "prefix": prefix,
                "shown": outcome.task.reporter.shown(),
                "columns": list(outcome.task.reporter.shown()),
                "headline": outcome.task.reporter.headline(),
                "is_risk": not outcome.task.sampler.unit,
                "items": [each.as_json() for each in record.items],
                "about": f"{advice.model_name(record)}, from {advice.sample_line(section.sample)}",
                "score": f"{section.metric_label} {advice.with_interval(record.estimate)}",
                "caution": section.better_than_chance is False,
            }
        )
    outputs = {name: each.name for name, each in traced.outputs.items() if name != "warning"}
    graph = traced.graph.behind(list(outputs.values()))
    data = {
        "fields": fields,
        "outcomes": outcomes,
        "graph": {
            "constants": {name: [own.shape, _plain(own), own.dtype == object] for name, own in graph.constants.items()},
            "nodes": [[name, *node] for name, node in graph.nodes.items()],
            "outputs": outputs,
        },
    }
    script = "\n".join((files("advisor.display") / "scripts" / name).read_text("utf-8") for name in _SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return page(
        "calculator", data=data, outcomes=outcomes, synthetic=run.record.synthetic, script=script, digest=digest
    )

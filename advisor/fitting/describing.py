"""What a worker tells about a fit, in the user's own columns: those chosen, a score card, and the ranking."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from advisor.data.blocks import Blocks
from advisor.data.columns import Feature
from advisor.data.dataset import Dataset
from advisor.data.encoding import Encoder, two_valued
from advisor.fitting.pipeline import Pipeline, Step
from advisor.fitting.saving import as_array
from advisor.plugin import Array, Arrays, Context, Json, Task

_RANKING_RESAMPLES = 20


def extracts_table(step: Step) -> bool:
    return not step.reducer.learns and step.reducer.gives == "table" != step.reducer.takes


def _extracted_names(step: Step, transformer: Any, context: Context) -> list[str]:
    extractor = step.reducer.build(step.params, context)
    own = list(extractor.get_feature_names_out()) if hasattr(extractor, "get_feature_names_out") else None
    return list(transformer.names(own))


def chosen_columns(
    pipeline: Pipeline, encoder: Encoder, features: Sequence[Feature], context: Context
) -> list[str] | None:
    """The columns that the last reducer kept, if it is one that selects."""
    stages = list(zip(pipeline.steps, pipeline.parts[0][0].transformers, strict=True))
    if not (stages and hasattr(stages[-1][1], "get_support") and all(extracts_table(step) for step, _ in stages[:-1])):
        return None
    names, selector = encoder.names(features), stages[-1][1]
    names += [name for step, own in stages[:-1] for name in _extracted_names(step, own, context)]
    return [names[at] for at in selector.get_support(indices=True)]


def score_card(pipeline: Pipeline, task: Task, encoder: Encoder, features: Sequence[Feature]) -> Json:
    """An integer score's `items`, and its `predictions` for each of its `totals`."""
    (bag,), items = pipeline.parts[0], []
    for each in bag.estimator.card(sign := task.reporter.linear_form().sign):
        feature, points = features[encoder.state["used"][each["column"]]], each["points"]
        if feature.type == "categorical":
            bands: Json = {"levels": dict(zip(feature.levels, points, strict=True))}
        else:
            bands = {"cuts": each["cuts"], "points": points}
        items.append({"feature": feature.name, "if_missing": each["if_missing"], **bands})
    totals, by_total = bag.estimator.by_total(sign)
    predictions = task.predictor.predict(by_total, bag.link, totals[:, None])
    return {"items": items, "totals": totals.tolist(), "predictions": predictions.tolist()}


def ranking(data: Dataset, blocks: Blocks, steps: list[Step], context: Context, worth: float) -> Arrays:
    encoder = Encoder.fit(blocks["table"], data.features)
    blocks, names = blocks | {"table": encoder.transform(blocks["table"])}, encoder.names(data.features)
    given = len(names)
    for step in filter(extracts_table, steps):
        transformer = step.build(context).fit(blocks[step.source], data.y.values)
        blocks, names = step.apply(transformer, blocks), names + _extracted_names(step, transformer, context)
    # An extractor may repeat a feature for each channel, and the copies would fill the top places.
    extracted = given + np.sort(np.unique(blocks["table"][:, given:], axis=1, return_index=True)[1])
    distinct = np.append(np.arange(given), extracted)
    varying = distinct[np.ptp(blocks["table"], axis=0)[distinct] > 0]
    task, y = data.task.predictor.causes()[0], data.task.predictor.by_cause(data.y)[0]
    random = np.random.default_rng(context.seed)
    patients, resamples = data.y.patient.max() + 1, list[Array]()
    while len(resamples) < _RANKING_RESAMPLES:
        rows = np.repeat(
            np.arange(len(y)), random.multinomial(patients, np.full(patients, 1 / patients))[data.y.patient]
        )
        # A kind that the draw missed brings one of its rows, since the model cannot be fitted without it.
        missed = [
            random.choice(np.flatnonzero(own)) for own in task.sampler.required_rows(y).values() if not own[rows].any()
        ]
        resamples.append(np.append(rows, missed).astype(int))
    X = blocks["table"][:, varying]
    ranked = task.reporter.rank_features(X, y, context, worth, resamples) if len(varying) else {}
    steps_between = np.where(two_valued(X), np.ptp(X, axis=0), 0.0)
    return ranked | {"names": as_array([names[at] for at in varying]), "step": steps_between}

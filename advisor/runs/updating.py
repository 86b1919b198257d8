"""Fits a run's models to a new cohort, without their training data. The members stay frozen, under an update."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from advisor.data.dataset import Dataset
from advisor.data.folds import Folds, make_folds
from advisor.data.study import groups_of
from advisor.errors import DataError, InputError
from advisor.fitting.describing import score_card
from advisor.fitting.effects import equation
from advisor.fitting.equations import additive_parts
from advisor.fitting.jobs import half_of
from advisor.fitting.saving import nested
from advisor.plugin import FEWEST_TO_SHOW, Array, Arrays, Json
from advisor.results.run import ChosenModel, RunResult, RunSection, Update, UpdateStep
from advisor.runs.continuing import can_continue, continued, held_out_continued
from advisor.runs.model import ADAPTED, Model, OutcomeModel
from advisor.runs.new_cohort import NewCohort
from advisor.runs.patients import Cohort, record_patients
from advisor.runs.predicting import prefixed
from advisor.verdict.estimates import all_scores, described, is_informative, observed, reported
from advisor.verdict.record import stated
from advisor.verdict.revision import TRAINED_ON, Revised, revise
from advisor.verdict.subgroups import CALIBRATION

_FEWEST_PATIENTS, _MOST_FOR_TEN_FOLDS = 20, 500
_STILL_TRUE = (
    "outcome",
    "metric",
    "metric_label",
    "fits",
    "front",
    "screen",
    "candidates",
    "trials",
    "proposals",
    "loss",
)
"""What an updated result keeps, since it tells how the members were found."""


@dataclass(frozen=True)
class Updated:
    """What changes in a run."""

    description: Json
    arrays: Arrays
    result: RunResult
    out_of_fold: pd.DataFrame
    patients: Json


def update_model(cohort: NewCohort, trained: RunResult, patients: Json) -> Updated:
    model = cohort.model
    if cohort.doubt:
        raise DataError(f"An update needs patients that the model has not seen, and {cohort.doubt}.")
    parts = [
        _Updating.of(cohort, *pair, trained.seed).finish()
        for pair in zip(model.outcomes, trained.sections, strict=True)
    ]
    out_of_fold = pd.concat([table for _, _, table in parts], axis=1).sort_index().reset_index()
    if cells := cohort.table.find(model.description["id"] or ""):
        out_of_fold.insert(0, cells.name, cells.texts()[cells.rows.searchsorted(out_of_fold["row"])], True)
    study = set(RunResult.model_fields) - {*RunSection.model_fields, "outcomes", "format"}
    shared = {name: getattr(trained, name) for name in study}
    shared |= {"cohort": cohort.summary, "synthetic": trained.synthetic or cohort.table.synthetic, "files": []}
    # A column that has moved is from now on expected where this cohort has it.
    both = zip(model.inputs.variables, cohort.variables, strict=False)
    variables = [vars(new if old.name in cohort.shifted else old) for old, new in both]
    key = patients["column"] if cohort.table.find(patients["column"] or "") else None
    seen = Cohort.of(
        cohort.table, key, cohort.blocks, model.description["inputs"], *model.outcomes[0].read_outcome(cohort.table)
    )
    return Updated(
        model.description | {"outcomes": [own.description for own, _, _ in parts], "variables": variables},
        {name: each for number, (own, _, _) in enumerate(parts) for name, each in nested(number, own.arrays).items()},
        RunResult.of([section for _, section, _ in parts], **shared),
        out_of_fold,
        patients | {"updates": [*patients.get("updates", ()), record_patients(seen, key, patients["salt"])]},
    )


@dataclass(frozen=True)
class _Updating:
    """One outcome's models, and the new rows that have it."""

    model: Model
    outcome: OutcomeModel
    trained: RunSection
    data: Dataset
    folds: Folds
    told: Json
    seed: int

    @classmethod
    def of(cls, cohort: NewCohort, outcome: OutcomeModel, trained: RunSection, seed: int) -> "_Updating":
        followed, model, task = cohort.followed(outcome), cohort.model, outcome.task
        blocks, layouts = cohort.blocks.take(followed.known), model.description["layouts"]
        y = replace(followed.y, patient=groups_of(blocks, layouts, followed.y.patient))
        kinds = {"an outcome": y.patient >= 0} | task.sampler.required_rows(y)
        for kind, rows in kinds.items():
            if (found := len(np.unique(y.patient[rows]))) < (
                fewest := _FEWEST_PATIENTS if rows.all() else FEWEST_TO_SHOW
            ):
                raise DataError(
                    f"{found} of these patients have {kind}; an update needs {fewest}, and is best with 100."
                )
        if not all((sizes := task.sampler.counts(y).get("class_sizes", {})).values()):
            raise DataError(
                f"None of these patients has class '{min(sizes, key=sizes.get)}'; an update needs every class."
            )
        data = Dataset(
            name=outcome.description["name"],
            task=task,
            columns=outcome.description["columns"],
            features=model.features,
            blocks=replace(blocks, part=None),
            y=y,
            rows=cohort.table.rows[followed.known],
            layouts=layouts,
        )
        folds = make_folds(data, 10 if len(y) <= _MOST_FOR_TEN_FOLDS and not layouts else 5, 1, seed)
        for name in outcome.description["choices"]:
            blocks = outcome.extracted(blocks, name)
        told = {"flow": followed.flow, "warnings": [*followed.warnings, *folds.warnings, *task.scorer.unscorable(y)]}
        return cls(model, outcome, trained, replace(data, blocks=blocks), folds, told, seed)

    def _columns(self, name: str) -> Array:
        """Those whose effects may change. A score's points stay as they are."""
        table, members = self.outcome.encoded(self.data.blocks, slice(None))["table"], self.outcome.members(name)[0]
        return table[:, :0] if len(members) == 1 and members[0].family.gives_points else table

    def _choice(self, name: str, revised: Revised) -> Json:
        """A model's entry in `model.json`. Each of its halves is updated on a half of these patients."""
        old, contest, task, X = self.outcome.choice(name), revised.contest, self.data.task, self._columns(name)

        def extended(blend: Json, update: Json) -> Json:
            return blend | {"updates": [*blend.get("updates", ()), update]}

        halves = []
        for number, half in enumerate(old.get("halves", ())):
            rows = half_of(self.data, self.seed + number)
            fitted = task.predictor.updates(
                self.data.y[rows], self.outcome.predict(self.data.blocks.take(rows), half)[0], X[rows]
            )
            halves.append(extended(half, fitted[min(contest.chosen[number].argmax(), len(fitted) - 1)]))
        changed = {"decision": contest.correction.decision(contest.final)} | ({"halves": halves} if halves else {})
        if (taken := revised.updates[contest.winner]) is TRAINED_ON:
            # Its halves have not trained on, so their spread is no longer this model's.
            return {key: own for key, own in (old | changed).items() if key != "halves"}
        return extended(old, taken) | changed

    def _stated(self, choice: Json) -> Json:
        """The equation or the card of a transparent model, as its updates leave it."""
        (pipeline, *others), task, features = self.outcome.members(choice)[0], self.data.task, self.model.features
        if others or self.data.layouts:
            return {}
        if pipeline.family.gives_points and len(pipeline.parts) == 1 and not pipeline.other_causes:
            card = score_card(pipeline, task, self.outcome.encoder, features)
            for update in choice["updates"]:
                card["predictions"] = task.predictor.updated(np.array(card["predictions"]), np.empty(0), update)
            return stated(task, {"card": card}, choice["decision"])
        variables = self.model.inputs.variables[: len(features)]
        parts = additive_parts(pipeline, task, self.outcome.encoder, features, variables, choice["updates"])
        return {"equation": equation(parts, task)} if parts else {}

    def finish(self) -> tuple[OutcomeModel, RunSection, pd.DataFrame]:
        """The outcome's model, its section of the result, and its held-out predictions."""
        outcome, trained, data, task, y = self.outcome, self.trained, self.data, self.data.task, self.data.y
        metric, choices, models = task.scorer.metrics[trained.metric], {}, {}
        before = {
            name: outcome.predict(data.blocks, name)[0] for name in outcome.description["choices"] if name != ADAPTED
        }
        if not task.predictor.updates(y, before["recommended"], np.empty((len(y), 0))):
            raise InputError(f"A {task.name} model cannot be updated. Run the spec on the new patients.")
        further = {}
        if can_continue(outcome, data):
            further["recommended"] = held_out_continued(outcome, data, self.folds, before["recommended"])
        revisions = {
            name: revise(task, y, own, self._columns(name), self.folds, self.seed, further.get(name))
            for name, own in before.items()
        }
        for name, revised in revisions.items():
            choices[name], old = self._choice(name, revised), trained.model_named(name)
            told = reported(task, {}, choices[name]["decision"]) | self._stated(choices[name])
            models[name] = ChosenModel(members=old.members, estimate=revised.contest.estimate(metric), **told)
        models = {name: each for name, each in models.items() if getattr(trained, name)}
        revised, decision = revisions["recommended"], choices["recommended"]["decision"]
        correction, chosen, final = revised.contest.correction, revised.contest.chosen, revised.contest.final
        estimates, held_out = correction.everything(trained.metric, chosen, final), correction.cross_fitted(chosen)
        pooling = outcome.description["pooling"] and correction.per_patient(metric, chosen, final)
        section = RunSection(
            **{name: getattr(trained, name) for name in _STILL_TRUE},
            **models,
            **described(task, y, held_out, estimates, decision),
            **self.told,
            **({"per_patient": pooling} if pooling else {}),
            estimate=estimates["metrics", trained.metric],
            better_than_chance=is_informative(task, trained.metric, estimates),
            folds=self.folds.count,
            validation={"design": self.folds.design, "rows_scored": len(y)},
            observed=observed(task, y),
            update=self._record(revised, before["recommended"], trained.update.times + 1 if trained.update else 1),
        )
        columns = {"fold": self.folds.assignment[0] + 1, **task.reporter.table(held_out, decision)}
        index = pd.MultiIndex.from_product([[1], data.rows], names=["repeat", "row"])
        table = pd.DataFrame(prefixed(columns, data.name, len(self.model.outcomes)), index=index)
        updated = replace(outcome, description=outcome.description | {"choices": choices, "pooling": pooling})
        is_trained_on = revised.updates[revised.contest.winner] is TRAINED_ON
        return continued(updated, data, slice(None)) if is_trained_on else updated, section, table

    def _record(self, revised: Revised, before: Array, times: int) -> Update:
        scores = all_scores(self.data.task, self.data.y, before, self.outcome.choice("recommended")["decision"])
        places = {"score": ("metrics", self.trained.metric)} | {name: ("calibration", name) for name in CALIBRATION}
        taken, losses = revised.updates[revised.contest.winner], dict[str, float]()
        for update, loss in zip(revised.updates, revised.losses.tolist(), strict=True):
            losses[update["change"]] = min(loss, losses.get(update["change"], loss))
        return Update(
            sample=self.data.counts,
            steps=[UpdateStep(change=name, loss=loss, chosen=name == taken["change"]) for name, loss in losses.items()],
            slope=taken["slope"],
            before={
                name: scores[at] if np.isfinite(scores[at]) else None for name, at in places.items() if at in scores
            },
            times=times,
        )

"""The standing champion against tonight's run, on patients that neither learned from."""

import hashlib
import json
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtr

from advisor.data.blocks import Blocks
from advisor.data.dataset import Dataset
from advisor.plugin import Array, Arrays, Outcome
from advisor.results.night import ChampionScore, PairedTest
from advisor.results.run import RunSection
from advisor.runs.model import OutcomeModel
from advisor.runs.run import HeldOut
from advisor.verdict.estimates import bootstrap_scores, falls_short

FEWEST_TO_COMPARE, _FEWEST_TO_JUDGE, _PROMOTION_P, _REGRESSION_Z = 20, 30, 0.025, 2.6


def same_columns(champion: OutcomeModel, dataset: Dataset) -> bool:
    return (champion.task.name, champion.description["columns"]) == (dataset.task.name, dataset.columns)


def same_labels(champion: OutcomeModel, dataset: Dataset) -> bool:
    old, new = champion.task.definition, dataset.task.definition
    return all(sorted(old.get(key) or ()) == sorted(new.get(key) or ()) for key in ("labels", "event", "competing"))


def held_out_losses(dataset: Dataset, held_out: HeldOut, keys: Array) -> Arrays:
    """Each held-out row's loss, and a digest of the cohort, which tells whether another run's losses pair up."""
    y, order = dataset.y[held_out.rows], np.argsort(keys[held_out.rows], kind="stable")
    cohort = [keys[held_out.rows][order].tolist(), y.values[order].tolist(), dataset.task.definition]
    digest = np.frombuffer(hashlib.sha256(json.dumps(cohort).encode()).digest(), np.uint8)
    return {"losses": dataset.task.scorer.losses(y, held_out.predictions)[order], "cohort": digest}


def _paired(champion: Array, challenger: Array, groups: Array, outcomes: int, basis: str) -> PairedTest:
    """A t test of each patient's mean loss."""
    patients = np.unique(groups, return_inverse=True)[1]
    gains = np.bincount(patients, champion - challenger) / np.bincount(patients)
    t = gains.mean() / max(gains.std(ddof=1) / math.sqrt(len(gains)), 1e-12)
    p = float(stdtr(len(gains) - 1, -t))
    return PairedTest(
        basis=basis,
        patients=len(gains),
        loss_gain=float(gains.mean()),
        p=p,
        better=p < _PROMOTION_P / outcomes,
        worse=p > 1 - _PROMOTION_P,
    )


@dataclass(frozen=True)
class Contest:
    """The champion against the challenger, for one outcome. Masks and blocks cover the whole data set."""

    champion: OutcomeModel
    claimed: RunSection
    dataset: Dataset
    challenger: HeldOut
    blocks: Blocks
    """As the champion reads them."""
    y: Outcome
    new: Array
    outcomes: int

    @cached_property
    def _on_new(self) -> Array:
        """The champion's predictions for the new rows."""
        return self.champion.predict(self.blocks.take(self.new), "recommended")[0]

    def champion_on(self, rows: Array) -> ChampionScore | None:
        """The champion's score on the new patients among `rows`, if there are enough."""
        rows, groups = rows & self.new, self.dataset.y.patient
        if (patients := len(np.unique(groups[rows]))) < _FEWEST_TO_JUDGE:
            return None
        task, predictions = self.champion.task, self._on_new[rows[self.new]]
        metric, decision = task.scorer.metrics[self.claimed.metric], self.champion.choice("recommended")["decision"]
        seen = bootstrap_scores(task, metric, self.y[rows], predictions, decision)
        fell = falls_short(metric, self.claimed.estimate, seen, _REGRESSION_Z)
        return ChampionScore(patients=patients, estimate=seen, regressed=fell)

    def scorable(self) -> bool:
        """Whether the new patients' outcomes vary enough to be ranked: not so if all of them died."""
        scorer, decision = self.champion.task.scorer, self.champion.choice("recommended")["decision"]
        return math.isfinite(scorer.score(scorer.default, self.y[self.new], self._on_new, decision))

    def comparison(self, stored: Arrays, keys: Array) -> PairedTest | None:
        """A paired test on the new patients or, if the cohort is the same, on both runs' held-out losses."""
        dataset, held_out = self.dataset, self.challenger
        own = held_out_losses(dataset, held_out, keys)
        if np.array_equal(stored.get("cohort", ()), own["cohort"]):
            groups = dataset.y.patient[held_out.rows][np.argsort(keys[held_out.rows], kind="stable")]
            return _paired(stored["losses"], own["losses"], groups, self.outcomes, "the same cohort, held out")
        shared = self.new[held_out.rows]
        rows, task = held_out.rows[shared], self.champion.task.predictor.on_terms_of(dataset.task)
        if len(np.unique(dataset.y.patient[rows])) < FEWEST_TO_COMPARE:
            return None
        y, old = self.y[rows], self.champion.predict(self.blocks.take(rows), "recommended", task)[0]
        losses = task.scorer.losses(y, old), dataset.task.scorer.losses(dataset.y[rows], held_out.predictions[shared])
        return _paired(*losses, dataset.y.patient[rows], self.outcomes, "new patients")

"""A spec's status for the night, with its reasons."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from advisor.data.study import Study
from advisor.display.advice import outcomes_of, with_interval
from advisor.errors import InputError, listing
from advisor.fitting.pipeline import take
from advisor.fitting.saving import nested, part
from advisor.nightly.contest import FEWEST_TO_COMPARE, Contest, held_out_losses, same_question
from advisor.nightly.drift import drifted
from advisor.plugin import Array, Arrays, Json, Measurement
from advisor.runs.model import Model
from advisor.runs.patients import identities, row_keys, seen_in_training
from advisor.runs.run import Run

WINDOW, _MOST_REFERENCE_ROWS = 50, 2000
_DRIFT_ALPHA = {"recent": 0.002, "tonight": 0.0005, "all": 0.0005}
"""The chance a night of a false alarm from each look at the data."""


@dataclass
class Finding:
    status: str = "steady"
    reasons: list[str] = field(default_factory=list)
    deserves_promotion: bool = False
    details: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Tonight:
    name: str
    number: int
    study: Study
    run: Run
    arrivals: dict[str, int]

    @cached_property
    def keys(self) -> Array:
        roles = self.study.roles
        return row_keys(self.study.table, roles.group or roles.id, self.study.blocks["table"], self.name)

    @cached_property
    def _arrived(self) -> Array:
        return np.array([self.arrivals.get(key, self.number) for key in self.keys])

    @cached_property
    def _one_each(self) -> Array:
        """A row of each patient, since tests need independent rows."""
        return np.isin(np.arange(len(self.keys)), np.unique(self.keys, return_index=True)[1])

    @cached_property
    def _recent(self) -> Array:
        """The last nights' arrivals, back to where they number `WINDOW` patients."""
        latest = np.sort(self._arrived[self._one_each])[-WINDOW:]
        return self._arrived >= max(latest[0], self._arrived.min() + 1)

    def evidence(self) -> Arrays:
        """What later nights need if this run is the champion. Each column is sorted by itself, so no row survives."""
        raw = self.study.blocks["table"][self._one_each]
        found = {"columns": np.sort(raw[:: 1 + len(raw) // _MOST_REFERENCE_ROWS], axis=0)}
        for number, (dataset, held_out) in enumerate(zip(self.study.datasets, self.run.held_out, strict=True)):
            found |= nested(number, held_out_losses(dataset, held_out, self.keys[dataset.rows - 1])) if held_out else {}
        return found

    def judge(self, champion: Run, evidence: Arrays) -> Finding:
        datasets = self.study.datasets
        if isinstance(datasets[0].task, Measurement):
            return Finding("steady", ["Nothing is learned, so the newest measurements stand."], True)
        try:
            with champion.loaded() as model:
                if len(model.outcomes) != len(datasets) or not all(map(same_question, model.outcomes, datasets)):
                    return Finding("new", ["The outcome has changed, so the champion answers another question."], True)
                return self._against(champion, model, evidence)
        except InputError as error:
            return Finding(
                "regressed", [f"The champion cannot be used on tonight's data, and needs replacing: {error}"]
            )

    def _drift(self, model: Model, raw: Array, reference: Array) -> dict[str, str]:
        today, features = self.study.blocks["table"], self.study.roles.features
        found = drifted(model.features, reference, raw[self._one_each], _DRIFT_ALPHA["all"])
        tonight = self._arrived == self.number
        for name, rows in {"tonight": tonight, "recent": self._recent}.items() if tonight.any() else ():
            found |= drifted(
                features, today[self._one_each & ~self._recent], today[self._one_each & rows], _DRIFT_ALPHA[name]
            )
        return found

    def _against(self, champion: Run, model: Model, evidence: Arrays) -> Finding:
        table, finding = self.study.table, Finding()
        blocks, key = model.blocks(table)[0], table.find(champion.patients["column"] or "")
        if key is None:
            finding.reasons.append(
                "Promotion is withheld: the champion's run had no `id:` or `group:`, so the new patients cannot "
                "be told "
                "from those that it was trained on."
            )
        else:
            rows = identities(blocks, model.description["inputs"])
            new = ~seen_in_training(champion.patients, table, rows) & (key.keys() != "")
            # Patients who were only given new numbers are still known by their rows.
            new[new] = ~seen_in_training(champion.patients | {"column": None}, table.take(new), rows[new])
            self._contest(champion, model, blocks, new, evidence, finding)
        finding.details["drift"] = moved = self._drift(model, blocks["table"], evidence["columns"])
        if moved:
            finding.status = "drifted"
            finding.reasons.insert(0, f"Inputs drifted: {listing(f'{name} ({how})' for name, how in moved.items())}.")
        return finding

    def _contest(
        self, champion: Run, model: Model, blocks: Arrays, new: Array, evidence: Arrays, finding: Finding
    ) -> None:
        records, count = list[Json](), len(model.outcomes)
        every = zip(model.outcomes, outcomes_of(champion.result), self.study.datasets, self.run.held_out, strict=True)
        for number, (outcome, claimed, dataset, held_out) in enumerate(every):
            assert held_out is not None
            rows, y = dataset.rows - 1, outcome.read_outcome(self.study.table)[0]
            contest = Contest(outcome, claimed, dataset, held_out, take(blocks, rows), y, new[rows], count)
            scored, recent = contest.champion_on(new[rows]), self._recent[rows]
            # A long good record would hide a recent fall.
            if (new[rows] & ~recent).any() and (lately := contest.champion_on(recent)) and lately["regressed"]:
                scored = lately
            paired, patients = (
                contest.comparison(part(number, evidence), self.keys[rows]),
                len(set(dataset.groups[new[rows]])),
            )
            records.append(
                {"outcome": dataset.name, "new_patients": patients, "champion_score": scored, "comparison": paired}
            )
            finding.reasons += [f"{dataset.name}: " * (count > 1) + line for line in _in_words(records[-1], claimed)]
        paired_all = [each["comparison"] for each in records if each["comparison"]]
        finding.deserves_promotion = any(each["better"] for each in paired_all) and not any(
            each["worse"] for each in paired_all
        )
        fell = any(each["champion_score"] and each["champion_score"]["regressed"] for each in records)
        finding.status = "regressed" if fell else "improved" if finding.deserves_promotion else "steady"
        finding.details |= {"new_patients": max(each["new_patients"] for each in records), "outcomes": records}


def _in_words(record: Json, claimed: Json) -> list[str]:
    lines, scored, paired = [], record["champion_score"], record["comparison"]
    if scored:
        against = "well short of" if scored["regressed"] else "against"
        lines.append(
            f"On {scored['patients']:,} new patients the champion has {claimed['metric_label']} "
            f"{with_interval(scored['estimate'])}, {against} the {claimed['estimate']['value']:.3f} claimed."
        )
    if not paired:
        return [
            *lines,
            f"{record['new_patients']} patients are new to the champion; a comparison needs {FEWEST_TO_COMPARE} "
            "held out.",
        ]
    verdict = "better" if paired["better"] else "worse" if paired["worse"] else "not clearly better"
    return [
        *lines,
        f"The challenger is {verdict} ({paired['basis']}: {paired['patients']:,} patients, p = {paired['p']:.2g}).",
    ]


def affordable_now(earlier: Json, result: Json) -> list[str]:
    """The families that the screen dropped from an earlier run, and keeps in a larger sample."""
    screen = result["screen"]
    kept = [each["family"] for each in screen["families"] if each["status"] == "kept"]
    return [name for name in kept if name in earlier["dropped"]] if screen["sample"]["rows"] > earlier["rows"] else []

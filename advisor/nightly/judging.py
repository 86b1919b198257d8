"""A spec's status for the night, with its reasons."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from advisor.data.blocks import Blocks
from advisor.display.advice import with_interval
from advisor.errors import InputError, listing
from advisor.fitting.saving import nested, part
from advisor.nightly.arrivals import ALPHA, Arrivals
from advisor.nightly.contest import FEWEST_TO_COMPARE, Contest, held_out_losses, same_columns, same_labels
from advisor.nightly.drift import outcome_change
from advisor.plugin import Array, Arrays, Json
from advisor.results.night import Alert, OutcomeContest, RunEntry
from advisor.results.run import RunResult, RunSection
from advisor.runs.model import Model
from advisor.runs.run import Run

_MOST_REFERENCE_ROWS = 2000


@dataclass
class Finding:
    status: str = "steady"
    reasons: list[str] = field(default_factory=list)
    deserves_promotion: bool = False
    details: Json = field(default_factory=dict)
    alerts: list[Alert] = field(default_factory=list)
    holds: list[str] = field(default_factory=list)
    """Why only a person may promote tonight's run."""


def unusable(problem: str, error: InputError, champion: int, before: Sequence[Alert]) -> Finding:
    """The finding when there is no champion to judge against. Drift that was flagged cannot be looked at again."""
    reason = f"The champion cannot be {problem}, and needs replacing: {error.shareable}"
    alerts = [
        Alert(kind="regressed", subject=f"{champion} {problem}", reason=reason),
        *(each for each in before if each.kind == "drifted"),
    ]
    return Finding("regressed", [reason], alerts=alerts)


@dataclass(frozen=True)
class Tonight:
    run: Run
    arrivals: Arrivals
    before: Sequence[Alert]
    """The alerts that stood when the night began."""

    def evidence(self) -> Arrays:
        """What later nights need if this run is the champion. Each column is sorted by itself, so no row survives."""
        study, keys = self.arrivals.study, self.arrivals.keys
        rows = np.flatnonzero(self.arrivals.one_each)
        numeric = [each.feature.name for each in study.traits if not each.feature.levels]
        raw = {"columns": study.blocks["table"]} | {f"trait {name}": self.arrivals.traits[name] for name in numeric}
        found = {
            name: np.sort(own[rows[:: 1 + len(rows) // _MOST_REFERENCE_ROWS]], axis=0) for name, own in raw.items()
        }
        for number, (dataset, held_out) in enumerate(zip(study.datasets, self.run.held_out, strict=True)):
            found |= nested(number, held_out_losses(dataset, held_out, keys[dataset.rows - 1])) if held_out else {}
        return found

    def judge(self, champion: Run, number: int, evidence: Arrays) -> Finding:
        """Tonight's run against the champion, which is the run of this number."""
        datasets = self.arrivals.study.datasets
        try:
            if len(champion.model.outcomes) != len(datasets) or not all(
                map(same_columns, champion.model.outcomes, datasets)
            ):
                finding = Finding("new", ["The outcome has changed, so the champion answers another question."], True)
            elif not all(map(same_labels, champion.model.outcomes, datasets)):
                finding = Finding("new", [], True, holds=["the outcome's labels have changed"])
            elif not datasets[0].task.learns:
                finding = Finding("steady", ["Nothing is learned, so the newest measurements stand."], True)
            else:
                finding = self._against(champion, number, champion.model, evidence)
            changed = dict(self.run.model.needs.items() ^ champion.model.needs.items())
        except InputError as error:
            return unusable("used on tonight's data", error, number, self.before)
        finding.holds += [f"its inputs differ from the champion's in {listing(sorted(changed))}"] * bool(changed)
        return finding

    def _against(self, champion: Run, number: int, model: Model, evidence: Arrays) -> Finding:
        table, finding = self.arrivals.study.table, Finding()
        blocks, key = model.blocks(table)[0], table.find(champion.patients["column"] or "")
        moved = self.arrivals.drift(model, blocks, evidence, self.before)
        if key is None:
            finding.reasons.append(
                "Promotion is withheld: the champion's run had no `id:` or `group:`, so the new patients cannot "
                "be told from those that it was trained on."
            )
        else:
            overlap = model.overlap(table, blocks)
            self._contest(champion, model, blocks, overlap.new & (key.keys() != ""), evidence, finding)
            finding.holds += [overlap.doubt] if overlap.doubt else []
            # A patient who waited for an outcome was not trained on, and is not recent either.
            later = self.arrivals.runs > number
            for dataset in self.arrivals.study.datasets:
                how, gaps = outcome_change(dataset, later, self.arrivals.one_each, ALPHA["outcome"])
                moved |= {dataset.name: (how, ())} if how and (gaps or finding.status != "regressed") else {}
                finding.holds += [f"many new patients have no '{dataset.name}' yet"] * gaps
        if finding.status == "regressed":
            finding.alerts.append(
                Alert(kind="regressed", subject=str(number), reason=f"Run {number} does worse than it claimed.")
            )
        finding.details["drift"] = {name: how for name, (how, _) in moved.items()}
        finding.alerts += [
            Alert(kind="drifted", subject=name, reason=f"Drift in {name} ({how}).", arrivals=span)
            for name, (how, span) in moved.items()
        ]
        if moved:
            finding.status = "drifted"
            finding.reasons.insert(0, f"Drift in {listing(f'{name} ({how})' for name, (how, _) in moved.items())}.")
        finding.holds += ["tonight's data were flagged"] * bool(finding.alerts)
        return finding

    def _contest(
        self, champion: Run, model: Model, blocks: Blocks, new: Array, evidence: Arrays, finding: Finding
    ) -> None:
        records, count, study = list[OutcomeContest](), len(model.outcomes), self.arrivals.study
        every = zip(model.outcomes, champion.record.sections, study.datasets, self.run.held_out, strict=True)
        for number, (outcome, claimed, dataset, held_out) in enumerate(every):
            assert held_out is not None
            rows, y = dataset.rows - 1, replace(outcome.read_outcome(study.table)[0], patient=dataset.y.patient)
            contest = Contest(outcome, claimed, dataset, held_out, blocks.take(rows), y, new[rows], count)
            scored, recent = contest.champion_on(new[rows]), self.arrivals.recent[rows]
            # A long good record would hide a recent fall.
            if (new[rows] & ~recent).any() and (lately := contest.champion_on(recent)) and lately.regressed:
                scored = lately
            paired = contest.comparison(part(number, evidence), self.arrivals.keys[rows])
            patients = len(set(dataset.y.patient[new[rows]]))
            records.append(
                OutcomeContest(outcome=dataset.name, new_patients=patients, champion_score=scored, comparison=paired)
            )
            finding.reasons += [f"{dataset.name}: " * (count > 1) + line for line in _in_words(records[-1], claimed)]
            if patients and not contest.scorable():
                finding.holds.append(f"the champion cannot be scored on the new patients' '{dataset.name}'")
        paired_all = [each.comparison for each in records if each.comparison]
        finding.deserves_promotion = any(each.better for each in paired_all) and not any(
            each.worse for each in paired_all
        )
        fell = any(each.champion_score and each.champion_score.regressed for each in records)
        finding.status = "regressed" if fell else "improved" if finding.deserves_promotion else "steady"
        finding.details |= {"new_patients": max(each.new_patients for each in records), "outcomes": records}


def _in_words(record: OutcomeContest, claimed: RunSection) -> list[str]:
    lines, scored, paired = [], record.champion_score, record.comparison
    if scored:
        against = "well short of" if scored.regressed else "against"
        lines.append(
            f"On {scored.patients:,} new patients the champion has {claimed.metric_label} "
            f"{with_interval(scored.estimate)}, {against} the {claimed.estimate.value:.3f} claimed."
        )
    if not paired:
        return [
            *lines,
            f"{record.new_patients} patients are new to the champion; a comparison needs {FEWEST_TO_COMPARE} held out.",
        ]
    verdict = "better" if paired.better else "worse" if paired.worse else "not clearly better"
    return [*lines, f"The challenger is {verdict} ({paired.basis}: {paired.patients:,} patients, p = {paired.p:.2g})."]


def affordable_now(earlier: RunEntry, result: RunResult) -> list[str]:
    """The families that the screen dropped from an earlier run, and keeps in a larger sample."""
    screen = result.screen
    kept = [each.family for each in screen.families if each.status == "kept"]
    return [name for name in kept if name in earlier.dropped] if screen.sample.rows > earlier.rows else []

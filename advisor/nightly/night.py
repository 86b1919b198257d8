"""One night: which specs need a run, a fair share of the time for each, and its record in the history."""

import math
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from advisor.data.study import load_study
from advisor.display.advice import with_interval
from advisor.driver import run_study
from advisor.errors import AdvisorError, InputError, listing
from advisor.fitting.store import FitStore
from advisor.nightly import alerts, champions
from advisor.nightly.arrivals import Arrivals
from advisor.nightly.fingerprints import files_fingerprint, files_named, spec_fingerprint
from advisor.nightly.history import History, now, run_folder
from advisor.nightly.judging import Finding, Tonight, affordable_now, unusable
from advisor.results.night import Alert, RunEntry, SpecVerdict
from advisor.runs.folder import RESULT
from advisor.runs.launching import Resources, Workers, check_plugins_load, setting_of
from advisor.runs.run import Run
from advisor.spec.loading import load_spec
from advisor.spec.model import Spec

_MOST_SECONDS_TO_LOAD = 120.0
_LEAST_SECONDS, _AFTER_A_RUN = 2.0, 1.0
"""A run gets no less, and a spec's share must also cover writing and judging it."""


@dataclass(frozen=True)
class Night:
    history: History
    number: int
    workers: Workers
    report: Callable[[SpecVerdict], None]
    restricted: bool = False
    manual_promotion: bool = False

    def run(self, specs: dict[str, Path], end: float) -> list[SpecVerdict]:
        verdicts: dict[str, SpecVerdict] = {}
        due: dict[str, tuple[Spec, str]] = {}
        for name, path in specs.items():
            with self._contained(name, verdicts):
                spec, share = load_spec(path, self.restricted), (end - time.monotonic()) / len(specs)
                check_plugins_load(spec, min(max(share, _LEAST_SECONDS), _MOST_SECONDS_TO_LOAD))
                with setting_of(spec) as (_, registry):
                    fingerprint = spec_fingerprint(spec, registry)
                if standing := self._standing(name, spec, fingerprint):
                    verdicts[name] = standing
                else:
                    due[name] = spec, fingerprint
        for done, name in enumerate(sorted(due, key=self._turn)):
            with self._contained(name, verdicts):
                if (left := end - time.monotonic()) < _LEAST_SECONDS / 2:
                    raise AdvisorError("The budget ended before its turn; it goes first next time.")
                share = min(left, max(left / (len(due) - done) - _AFTER_A_RUN, _LEAST_SECONDS))
                verdicts[name] = self._run(name, *due[name], share)
                self.report(verdicts[name])
        gone = (self._removed(name) for name in self.history.names() if name not in specs)
        return [*(verdicts[name] for name in specs), *filter(None, gone)]

    def _removed(self, name: str) -> SpecVerdict | None:
        """The verdict on a spec that has a champion and no file; None once that is acknowledged."""
        if any(each.kind == "removed" and each.acknowledged for each in alerts.standing(self.history, name)):
            return None
        reason = "Its spec is no longer in the folder, so nothing watches its champion."
        return self._recorded(name, "removed", reason, [Alert(kind="removed", subject="", reason=reason)])

    def _turn(self, name: str) -> tuple[int, float]:
        """Whoever has waited longest goes first, and then the quick, whose spare time passes to the slow."""
        last = self.history.runs(name)[-1:]
        return (last[0].night, last[0].seconds) if last else (0, 0.0)

    @contextmanager
    def _contained(self, name: str, verdicts: dict[str, SpecVerdict]) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError:
            raise  # the disk is full or closed, which is no spec's fault
        except (Exception, SystemExit) as error:
            # Another library's message may quote a cell, and the digest is handed on.
            unforeseen = f"{type(error).__name__}; `advisor run` on the spec shows more."
            reason = error.shareable if isinstance(error, AdvisorError) else unforeseen
            verdicts[name] = self._recorded(
                name, "failed", reason, [Alert(kind="failed", subject=reason, reason=reason)]
            )

    def _recorded(
        self, name: str, status: str, reason: str, found: Sequence[Alert] = (), **details: Any
    ) -> SpecVerdict:
        """Store a verdict. Only a run looks at the data, so without one the alerts about them still stand."""
        before = alerts.standing(self.history, name)
        kept = [] if "run" in details else [each for each in before if each.kind not in ("failed", "removed")]
        if still := [each for each in kept if not each.acknowledged]:
            reason += f" Open since night {min(each.since for each in still)}: "
            reason += " ".join(each.reason for each in still[:5])
        details |= alerts.as_fields(alerts.carried_over([*found, *kept], before, self.number))
        verdict = SpecVerdict(name=name, status=status, reason=reason, **{"promoted": False} | details)
        with self.history.database:
            self.history.add_verdict(self.number, verdict)
        return verdict

    def _standing(self, name: str, spec: Spec, fingerprint: str) -> SpecVerdict | None:
        """The verdict, if the spec needs no run."""
        last = next(reversed(self.history.runs(name)), None)
        if not last or last.fingerprint != fingerprint or not (self.history.folder / last.folder / RESULT).exists():
            return None
        if last.files_fingerprint != files_fingerprint(spec, last.files):
            return None
        if earlier := [each for each in self.history.verdicts(name, self.number) if each.run == last.number]:
            return earlier[-1]
        if last.rationed:
            return None
        return self._recorded(name, "unchanged", f"Nothing has changed since run {last.number}.", fits=0)

    def _run(self, name: str, spec: Spec, fingerprint: str, share: float) -> SpecVerdict:
        history, started, earlier = self.history, time.monotonic(), self.history.runs(name)
        number = len(earlier) + 1
        (history.folder / "fits").mkdir(exist_ok=True)
        with (
            setting_of(spec, training=True) as (plugins, registry),
            closing(FitStore(history.folder / "fits" / f"{name}.sqlite")) as store,
        ):
            study = load_study(spec, registry)
            files = files_named(spec, study)
            prints = {"fingerprint": fingerprint, "files": files, "files_fingerprint": files_fingerprint(spec, files)}
            run = run_study(
                study, Resources(plugins, self.workers, store), started + min(share, spec.budget or math.inf)
            )
            arrivals = Arrivals(name, number, study, history.arrivals(name))
            tonight = Tonight(run, arrivals, alerts.standing(history, name))
            finding, promoted = self._judged(tonight, spec)
            cut = any(each.cut_by_budget for each in run.record.sections)
            rationed = cut and share < (spec.budget or math.inf)
            if not rationed:
                store.forget_unused()
        folder, screen = history.folder / run_folder(name, number), run.record.screen
        run.save(folder, overwrite=True)  # a killed night may have written it and not recorded it
        affordable = affordable_now(earlier[-1], run.record) if earlier else []
        finding.reasons += [f"The sample has grown enough to afford {listing(affordable)}."] * bool(affordable)
        finding.reasons += ["The shared budget cut this run short; the next night carries on from its fits."] * rationed
        entry = RunEntry(
            number=number,
            metric_label=run.record.metric_label,
            estimate=run.record.estimate,
            synthetic=run.record.synthetic,
            night=self.number,
            date=now(),
            seconds=time.monotonic() - started,
            rationed=rationed,
            rows=screen.sample.rows,
            dropped=screen.unaffordable,
            **prints,
        )
        details = {"run": number, "estimate": run.estimate, "promoted": promoted, "affordable": affordable}
        details |= {"fits": store.added, "fits_reused": len(store.used) - store.added, **finding.details}
        # The run, its crowning and its verdict are one transaction.
        with history.database:
            history.add_run(name, entry, tonight.evidence(), set(arrivals.keys))
            if promoted:
                history.crown(name, number)
                history.add_action(name, "promote", "triage", " ".join(finding.reasons))
            verdict = self._recorded(name, finding.status, " ".join(finding.reasons), finding.alerts, **details)
        champions.link(history, name)
        return verdict

    def _judged(self, tonight: Tonight, spec: Spec) -> tuple[Finding, bool]:
        """The finding on tonight's run, and whether it becomes the champion."""
        name, number, result = tonight.arrivals.name, tonight.arrivals.number, tonight.run.record
        if not (champion := self.history.champion(name)):
            chance = " It is not shown to be better than chance." * (result.better_than_chance is False)
            score = f"{result.metric_label} {with_interval(result.estimate)}"
            return Finding("new", [f"First run: {score}.{chance}"]), True
        try:
            standing = Run.open(self.history.folder / champion.folder)
        except InputError as error:
            return unusable("opened", error, champion.number, tonight.before), False
        finding = tonight.judge(standing, champion.number, self.history.evidence(name, champion.number))
        is_automatic = spec.promotion == "automatic" and not self.manual_promotion
        promoted = finding.deserves_promotion and is_automatic and not finding.holds
        if promoted:
            finding.reasons.append(f"Run {number} is the new champion.")
        elif finding.deserves_promotion:
            why = f", since {' and '.join(finding.holds)}" * bool(finding.holds)
            finding.reasons.append(f"Run {number} waits for `advisor promote {name}`{why}.")
            finding.alerts.append(Alert(kind="waiting", subject=str(number), reason=finding.reasons[-1]))
        return finding, promoted

"""One night: which specs need a run, a fair share of the time for each, and its record in the history."""

import math
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from advisor.data.study import load_study
from advisor.display.advice import outcomes_of, with_interval
from advisor.errors import AdvisorError, InputError, listing
from advisor.fitting.store import FitStore
from advisor.nightly import champions
from advisor.nightly.fingerprints import files_fingerprint, files_named, spec_fingerprint
from advisor.nightly.history import History, now, run_folder
from advisor.nightly.judging import Finding, Tonight, affordable_now
from advisor.plugin import Json
from advisor.runs.launching import setting_of
from advisor.runs.run import Run
from advisor.runs.training import Training, Workers
from advisor.runs.writing import RESULT
from advisor.spec.loading import load_spec
from advisor.spec.model import Spec

_ALARMS = ("failed", "regressed", "drifted")
_LEAST_SECONDS, _AFTER_A_RUN = 2.0, 1.0
"""A run gets no less, and a spec's share must also cover writing and judging it."""


@dataclass(frozen=True)
class Night:
    history: History
    number: int
    workers: Workers
    report: Callable[[Json], None]

    def run(self, specs: dict[str, Path], end: float) -> list[Json]:
        verdicts: dict[str, Json] = {}
        due: dict[str, tuple[Spec, str]] = {}
        for name, path in specs.items():
            with self._contained(name, verdicts):
                spec = load_spec(path)
                with setting_of(spec):
                    fingerprint = spec_fingerprint(spec)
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
        return [verdicts[name] for name in specs]

    def _turn(self, name: str) -> tuple[int, float]:
        """Whoever has waited longest goes first, and then the quick, whose spare time passes to the slow."""
        last = self.history.runs(name)[-1:]
        return (last[0]["night"], last[0]["seconds"]) if last else (0, 0.0)

    @contextmanager
    def _contained(self, name: str, verdicts: dict[str, Json]) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError:
            raise  # the disk is full or closed, which is no spec's fault
        except (Exception, SystemExit) as error:
            reason = str(error) if isinstance(error, AdvisorError) else f"{type(error).__name__}: {error}"
            verdicts[name] = self._recorded(name, "failed", reason)

    def _recorded(self, name: str, status: str, reason: str, waiting: bool = False, **details: object) -> Json:
        verdict = {
            "name": name,
            "status": status,
            "reason": reason,
            "attention": waiting or status in _ALARMS,
            **details,
        }
        with self.history.database:
            self.history.add_verdict(self.number, verdict)
        return verdict

    def _standing(self, name: str, spec: Spec, fingerprint: str) -> Json | None:
        """The verdict, if the spec needs no run."""
        last = next(reversed(self.history.runs(name)), None)
        if (
            not last
            or last["fingerprint"] != fingerprint
            or not (self.history.folder / last["folder"] / RESULT).exists()
        ):
            return None
        if last["files_fingerprint"] != files_fingerprint(spec, last["files"]):
            return None
        if earlier := [each for each in self.history.verdicts(name, self.number) if each.get("run") == last["number"]]:
            return earlier[-1]
        if last["rationed"]:
            return None
        return self._recorded(name, "unchanged", f"Nothing has changed since run {last['number']}.", fits=0)

    def _run(self, name: str, spec: Spec, fingerprint: str, share: float) -> Json:
        history, started, earlier = self.history, time.monotonic(), self.history.runs(name)
        (history.folder / "fits").mkdir(exist_ok=True)
        with (
            setting_of(spec, training=True) as plugins,
            closing(FitStore(history.folder / "fits" / f"{name}.sqlite")) as store,
        ):
            study = load_study(spec)
            files = files_named(spec, study)
            prints = {"fingerprint": fingerprint, "files": files, "files_fingerprint": files_fingerprint(spec, files)}
            run = Training(spec, study, plugins, self.workers, store).run(started + min(share, spec.budget or math.inf))
            tonight = Tonight(name, len(earlier) + 1, study, run, history.arrivals(name))
            finding, promoted = self._judged(tonight, spec)
            cut = any(each.get("cut_by_budget") for each in outcomes_of(run.result))
            rationed = cut and share < (spec.budget or math.inf)
            if not rationed:
                store.forget_unused()
        folder, screen = history.folder / run_folder(name, tonight.number), run.result["screen"]
        shutil.rmtree(folder, ignore_errors=True)  # a killed night may have written it and not recorded it
        run.save(folder)
        affordable = affordable_now(earlier[-1], run.result) if earlier else []
        finding.reasons += [f"The sample has grown enough to afford {listing(affordable)}."] * bool(affordable)
        finding.reasons += ["The shared budget cut this run short; the next night carries on from its fits."] * rationed
        record = {key: run.result[key] for key in ("metric_label", "estimate", "synthetic")} | prints
        record |= {"night": self.number, "date": now(), "seconds": time.monotonic() - started, "rationed": rationed}
        record |= {
            "rows": screen["sample"]["rows"],
            "dropped": [each["family"] for each in screen["families"] if each["status"] == "dropped"],
        }
        details = {"run": tonight.number, "estimate": run.estimate, "promoted": promoted, "affordable": affordable}
        details |= {"fits": store.added, "fits_reused": len(store.used) - store.added, **finding.details}
        # The run, its crowning and its verdict are one transaction.
        with history.database:
            history.add_run(name, tonight.number, record, tonight.evidence(), set(tonight.keys))
            if promoted:
                history.crown(name, tonight.number)
            waiting = finding.deserves_promotion and not promoted
            verdict = self._recorded(name, finding.status, " ".join(finding.reasons), waiting, **details)
        champions.link(history, name)
        return verdict

    def _judged(self, tonight: Tonight, spec: Spec) -> tuple[Finding, bool]:
        """And whether tonight's run becomes the champion."""
        name, result = tonight.name, tonight.run.result
        if not (champion := self.history.champion(name)):
            chance = " It is not shown to be better than chance." * (result["better_than_chance"] is False)
            score = f"{result['metric_label']} {with_interval(result['estimate'])}"
            return Finding("new", [f"First run: {score}.{chance}"]), True
        try:
            standing = Run.open(self.history.folder / champion["folder"])
        except InputError as error:
            return Finding("regressed", [f"The champion cannot be opened, and needs replacing: {error}"]), False
        finding = tonight.judge(standing, self.history.evidence(name, champion["number"]))
        promoted = finding.deserves_promotion and spec.promotion == "automatic"
        if finding.deserves_promotion:
            finding.reasons.append(
                f"Run {tonight.number} "
                + ("is the new champion." if promoted else f"waits for `advisor promote {name}`.")
            )
        return finding, promoted

"""One function for each claim. Each measures what is not yet in the work folder, and returns Markdown."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import (
    case_studies,
    clinic,
    commands,
    comparisons,
    costs,
    deployment,
    explanations,
    features,
    files,
    forecasts,
    guards,
    hard_cases,
    honesty,
    network_sizes,
    nights,
    runs,
    speed,
    tables,
    volumes,
)
from benchmarks.gaps import gaps
from benchmarks.summaries import by_table, markdown, paired

DRAWS = 3


@dataclass(frozen=True)
class Setting:
    work: Path
    data: Path | None

    @property
    def suite(self) -> list[tables.Draw]:
        return tables.suite(self.data) if self.data else []

    def draws(self, count: int = DRAWS) -> list[tables.Draw]:
        return self.suite + tables.draws(tables.REPORT, count, self.work)

    def variant(self, name: str, count: int = DRAWS, **keys) -> pd.DataFrame:
        return runs.variant(name, self.draws(count), self.work, keys)


def recorded_peers(setting: Setting) -> str:
    """The suite against the scores in its own `peers.csv`; runs no peer."""
    if not setting.data:
        return "Needs --data."
    ours = runs.timed(setting.suite, setting.work).set_index("table")
    theirs = pd.read_csv(setting.data / "suite/peers.csv").pivot(index="task", columns="peer", values="score")
    rivals = {"autogluon or optuna_sksurv": theirs.autogluon.fillna(theirs.optuna_sksurv), "linear": theirs.linear}
    leads = pd.DataFrame({name: ours.score - score for name, score in (rivals | {"best": theirs.max(axis=1)}).items()})
    costs = f"Median {ours.seconds.median():.1f} s, longest {ours.seconds.max():.1f} s, "
    costs += f"at most {ours.megabytes.max():.0f} MB."
    return f"{markdown(leads.agg(['mean', 'median', 'min']).T.rename_axis('Lead over'), 4)}\n\n{costs}"


def _versus(default: pd.DataFrame, others: dict[str, pd.DataFrame]) -> str:
    rows = {}
    for name, other in others.items():
        ours = default.loc[other.index]
        ratios = (other.trials / ours.trials).median(), (other.seconds / ours.seconds).median()
        rows[name] = [paired(ours.score - other.score), paired(np.log(other.best_loss / ours.best_loss)), *ratios]
    columns = ["default's lead on unseen rows", "its lead in ln of best validated loss", "trials ratio", "time ratio"]
    return markdown(pd.DataFrame(rows, columns).T.rename_axis("Against"), 1)


def screen(setting: Setting) -> str:
    return _versus(setting.variant("default"), {"no screen": setting.variant("no-screen", screen=False)})


def discards(setting: Setting) -> str:
    """Validating every setting takes minutes a table, so this uses the smallest tables."""
    small = [draw for draw in setting.draws(1) if pd.read_csv(draw.folder / "train.csv").size <= 1500]
    default = runs.variant("default", small, setting.work)
    region = runs.variant("whole-region", small, setting.work, {"trials": 10**6, "engine": "random"})
    everything = runs.variant("everything", small, setting.work, {"trials": 10**6, "engine": "random", "screen": False})
    loss = f"Everything minus the whole region: {paired(everything.score - region.score)}."
    return f"{loss}\n\n{_versus(default, {'the whole region': region, 'everything': everything})}"


def engines(setting: Setting) -> str:
    others = {name: setting.variant(name, engine=name) for name in ("pymoo", "random")}
    return _versus(setting.variant("default"), others)


def effort(setting: Setting) -> str:
    others = {name: setting.variant(name, 1, effort=name) for name in ("quick", "thorough")}
    return _versus(setting.variant("default"), others)


def other_families(setting: Setting) -> str:
    """The families of a default run, with and without those from libraries."""
    usual = ["pairwise", "kernel", "extra_trees", "boosting"]
    added = {
        tables.C: ("logistic", "svm", "lightgbm"),
        tables.R: ("linear", "svm", "lightgbm"),
        tables.S: ("cox", "survival_svm", "componentwise_boosting"),
    }

    def scores(name: str, count: int) -> pd.Series:
        keys = {task: {"models": [*usual, *own[:count]], "effort": "quick"} for task, own in added.items()}
        by_task = {task: [each for each in setting.draws(1) if each.task == task] for task in added}
        return pd.concat(runs.variant(name, by_task[task], setting.work, keys[task]).score for task in added)

    return f"What the libraries' families add: {paired(scores('with-libraries', 3) - scores('without-libraries', 1))}."


def predicted_gaps(setting: Setting) -> str:
    seen = gaps(setting.variant("default"))

    def summary(some):
        rank = some.predicted.corr(some.gap, method="spearman")
        per_run = some.groupby("run").apply(lambda run: run.predicted.corr(run.gap, method="spearman")).median()
        return [len(some), rank, per_run, (some.gap / some.predicted).between(0.5, 2).mean()]

    rows = {name: summary(some) for name, some in [("all", seen), *seen.groupby("task")]}
    columns = ["candidates", "Spearman, all runs pooled", "median Spearman of a run", "within a factor of two"]
    return markdown(pd.DataFrame(rows, columns, dtype=object).T)


def learning_curve(setting: Setting) -> str:
    """Each projection from m rows is compared with a real run on those rows and as many again."""
    if not setting.data:
        return "Needs --data."
    pairs = [tables.doubled(each, number, setting.work) for each in setting.suite for number in range(DRAWS)]
    smaller, larger = zip(*filter(None, pairs), strict=True)
    now = runs.variant("curve-m", list(smaller), setting.work, {"learning_curve": True})
    then = runs.variant("curve-2m", list(larger), setting.work)
    projected = pd.DataFrame([curve["projected"][0] for curve in now.learning_curve], index=now.index)
    errors = {
        "the score at 2m": projected.value - then.score,
        "the gain from m to 2m": projected.gain.str["value"] - (then.score - now.score),
        "the score at m, for comparison": now.claimed - now.score,
    }
    rows = {name: [each.mean(), each.abs().mean(), by_table(each).abs().mean()] for name, each in errors.items()}
    columns = ["mean error", "mean absolute error of a draw", "of a table's mean"]
    covered = then.score.between(projected.low, projected.high)
    return f"{markdown(pd.DataFrame(rows, columns).T)}\n\nThe interval at 2m covered {covered.sum()} of {len(covered)}."


def every_size(setting: Setting) -> str:
    return network_sizes.against_every_size(setting.work, setting.data) if setting.data else "Needs --data."


def images_and_signals(setting: Setting) -> str:
    return files.classification(setting.work, setting.data) if setting.data else "Needs --data."


def volumetry(setting: Setting) -> str:
    return volumes.against_scikit_image(setting.work, setting.data) if setting.data else "Needs --data."


def timings(setting: Setting) -> str:
    return markdown(speed.measure(setting.work, setting.data), 2)


def texture(setting: Setting) -> str:
    return features.texture()


def liver(setting: Setting) -> str:
    return features.liver(setting.work, setting.data) if setting.data else "Needs --data."


def criteria(setting: Setting) -> str:
    return features.criteria(setting.work, setting.data) if setting.data else "Needs --data."


def restarts(setting: Setting) -> str:
    return features.restarts(setting.work, setting.data) if setting.data else "Needs --data."


def rankings(setting: Setting) -> str:
    return features.rankings(setting.work)


def survlime(setting: Setting) -> str:
    return explanations.survlime(setting.work)


def survlimepy(setting: Setting) -> str:
    return explanations.against_survlimepy(setting.work)


def counterfactuals(setting: Setting) -> str:
    return explanations.counterfactuals()


def score_cam(setting: Setting) -> str:
    return explanations.score_cam(setting.work)


def reports(setting: Setting) -> str:
    return explanations.reports(setting.work)


def fifty_specs(setting: Setting) -> str:
    return nights.fifty_specs()


def alarms(setting: Setting) -> str:
    return nights.alarms(setting.work)


def kills(setting: Setting) -> str:
    return nights.kills()


def cluster(setting: Setting) -> str:
    return nights.cluster()


def every_command(setting: Setting) -> str:
    return commands.measure(setting.work)


def traps(setting: Setting) -> str:
    return hard_cases.traps(setting.draws(1) + tables.draws(tables.CALIBRATION, 1, setting.work))


def false_alarms(setting: Setting) -> str:
    return guards.false_alarms(setting.work)


def competing(setting: Setting) -> str:
    return hard_cases.competing_events()


def points(setting: Setting) -> str:
    return clinic.points(setting.suite or setting.draws(1), setting.work)


def patient_intervals(setting: Setting) -> str:
    return clinic.intervals(list(tables.REPORT), setting.work)


def imputation(setting: Setting) -> str:
    correlated = ("credit", "spam", "house_price", "computer_price", "light_chain")
    return clinic.imputation([each for each in tables.REPORT if each.name in correlated], setting.work)


def updating(setting: Setting) -> str:
    return clinic.updating(setting.work)


def published_cohorts(setting: Setting) -> str:
    return "\n\n".join([case_studies.stratos(), case_studies.channing(setting.work), case_studies.wilms()])


CLAIMS = (
    recorded_peers,
    comparisons.against_peers,
    comparisons.large_tables,
    comparisons.jagged,
    honesty.honesty,
    honesty.noise,
    forecasts.forecast,
    forecasts.family_forecasts,
    forecasts.requirement,
    forecasts.plan_time,
    costs.cost_fronts,
    screen,
    discards,
    engines,
    effort,
    other_families,
    deployment.exports,
    deployment.server_kills,
    deployment.server_speed,
    predicted_gaps,
    learning_curve,
    images_and_signals,
    every_size,
    volumetry,
    timings,
    texture,
    liver,
    criteria,
    restarts,
    rankings,
    survlime,
    survlimepy,
    counterfactuals,
    score_cam,
    reports,
    fifty_specs,
    alarms,
    kills,
    cluster,
    every_command,
    traps,
    false_alarms,
    competing,
    points,
    patient_intervals,
    imputation,
    updating,
    published_cohorts,
)

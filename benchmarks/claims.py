"""One function for each claim. Each measures what is not yet in the work folder, and returns Markdown."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import (
    commands,
    costs,
    explanations,
    features,
    files,
    forecasts,
    guards,
    hard_cases,
    nights,
    peers,
    runs,
    speed,
    synthetic,
    tables,
    volumes,
)
from benchmarks.gaps import gaps
from benchmarks.harness import compute_all
from benchmarks.picture import score_against_time
from benchmarks.summaries import by_table, markdown, paired

DRAWS, HONESTY_DRAWS, NOISE_RUNS = 3, 13, 60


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


def against_peers(setting: Setting) -> str:
    draws = setting.draws()
    every = pd.concat([peers.measure(draws, setting.work), runs.timed(draws, setting.work).assign(tool="advisor")])
    scores = every.pivot_table(index="table", columns="tool", values="score")
    seconds = every.pivot_table(index="table", columns="tool", values="seconds")
    best = scores.drop(columns="advisor").max(axis=1)
    lead = scores.advisor - best
    score_against_time(scores.sub(best, axis=0), seconds, setting.work / "score-against-time.png")
    by_tool = pd.DataFrame(
        {
            "tables": scores.count(),
            "advisor's mean lead": scores.rsub(scores.advisor, axis=0).mean(),
            "median lead": scores.rsub(scores.advisor, axis=0).median(),
            "tables that advisor loses": scores.gt(scores.advisor, axis=0).sum(),
            "claimed minus true": (every.claimed - every.score).groupby(every.tool).mean(),
            "median seconds": seconds.median(),
        }
    )
    headline = f"Lead over the best peer of each table: {paired(lead)}; worst {lead.min():+.4f} ({lead.idxmin()})."
    return "\n\n".join([headline, markdown(by_tool), markdown(scores.assign(lead=lead, seconds=seconds.advisor))])


def honesty(setting: Setting) -> str:
    measured = runs.variant("default", tables.draws(tables.REPORT, HONESTY_DRAWS, setting.work), setting.work)
    assert measured.unseen.min() >= 1000

    def summary(some):
        return {
            "draws": len(some),
            "claimed minus true": (some.claimed - some.score).mean(),
            "covered": some.score.between(some.low, some.high).mean(),
            "true score below the interval": (some.score < some.low).mean(),
            "width over a plain bootstrap's": ((some.high - some.low) / some.plain_width).mean(),
        }

    parts = {"all": measured, **dict(iter(measured.groupby("task")))}
    return markdown(pd.DataFrame([summary(some) for some in parts.values()], index=list(parts)))


def _on_noise(task: str, shape: tuple[int, int, int], seed: int) -> dict:
    import advisor

    spec = synthetic.spec_for(task) | {"seed": seed} | ({"group": "patient"} if shape[2] > 1 else {})
    result = advisor.run(spec, synthetic.noise(task, *shape, seed), jobs=1).result
    return {"called": result["better_than_chance"], "excess": result["estimate"]["value"] - (task != "regression") / 2}


def noise(setting: Setting) -> str:
    shapes = {
        "100 rows, 15 features": (100, 15, 1),
        "60 rows, 2,000 features": (60, 2000, 1),
        "30 patients with 4 rows each": (30, 10, 4),
    }
    rows = {}
    for name, shape in shapes.items():
        cases = {
            f"{shape}-{seed}": partial(_on_noise, synthetic.TASKS[seed % 3], shape, seed) for seed in range(NOISE_RUNS)
        }
        found = pd.DataFrame(compute_all(setting.work / "noise", cases))
        rows[name] = [len(found), int(found.called.sum()), found.excess.mean()]
    columns = ["runs", "called better than chance", "mean estimate minus chance"]
    return markdown(pd.DataFrame(rows, columns, dtype=object).T.rename_axis("Synthetic noise"))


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


def images_and_signals(setting: Setting) -> str:
    return files.classification(setting.work, setting.data) if setting.data else "Needs --data."


def network_sizes(setting: Setting) -> str:
    return files.network_sizes(setting.work, setting.data) if setting.data else "Needs --data."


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


CLAIMS = (
    recorded_peers,
    against_peers,
    honesty,
    noise,
    forecasts.forecast,
    forecasts.family_forecasts,
    forecasts.requirement,
    forecasts.plan_time,
    costs.cost_fronts,
    screen,
    discards,
    engines,
    effort,
    predicted_gaps,
    learning_curve,
    images_and_signals,
    network_sizes,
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
)

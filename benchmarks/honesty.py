"""Whether what a run claims holds on rows that it has not seen, and on noise."""

import warnings
from functools import partial

import numpy as np
import pandas as pd

import advisor
from benchmarks import synthetic, tables
from benchmarks.harness import compute_all
from benchmarks.scoring import unseen_score
from benchmarks.summaries import markdown
from benchmarks.tables import C, Draw, R, S

DRAWS, GROUPED_DRAWS, NOISE_RUNS, _RARE = 25, 20, 60, 0.15
_KINDS = {"calibration": "Calibration", "threshold": "Rates at the threshold", "horizons": "Figures at a horizon"}


def _plain_width(run: advisor.Run, draw: Draw, train: pd.DataFrame) -> float:
    """Of a percentile bootstrap of the held-out predictions over patients, with no correction."""
    from advisor_plugins.tasks.censored import concordance

    outcome = run.model.outcomes[0]
    task, y, held_out = outcome.task, outcome.read_outcome(run.model.read(train))[0], run.held_out[0].predictions
    patient, random = pd.factorize(train[draw.group] if draw.group else train.index)[0], np.random.default_rng(0)

    def score(counts):
        rows = np.repeat(np.arange(len(y)), counts[patient])
        if draw.task == S:
            return concordance(y.values[rows], task.risk(held_out[rows]))
        return task.scorer.score(task.scorer.default, y[rows], held_out[rows], {})

    count = patient.max() + 1
    samples = random.multinomial(count, np.full(count, 1 / count), 400)
    return float(np.ptp(np.nanquantile(list(map(score, samples)), [0.025, 0.975])))


def _statistics_held(run: advisor.Run, test: pd.DataFrame) -> list[tuple[str, bool]]:
    """For each further figure of the result, its kind and whether its interval holds its value on unseen rows."""
    outcome, table = run.model.outcomes[0], run.model.read(test)
    predictions = outcome.predict(run.model.blocks(table)[0], "recommended")[0]
    true = outcome.task.scorer.statistics(
        outcome.read_outcome(table)[0], predictions, outcome.choice("recommended")["decision"]
    )
    held = []
    for place, value in true.items():
        claimed = run.result
        for key in place:
            claimed = claimed[key]
        if place[0] in _KINDS and claimed["low"] is not None and np.isfinite(value):
            held.append((_KINDS[place[0]], bool(claimed["low"] <= value <= claimed["high"])))
    return held


def _baseline_score(draw: Draw, column: str, train: pd.DataFrame, test: pd.DataFrame, baseline: dict) -> float:
    """On unseen rows: the column as a ranking or, for regression, its least-squares line."""
    if draw.task == R:
        line = np.polyfit(train[column], train[draw.outcome["target"]], 1)
        return unseen_score(R, draw.outcome, test, pd.DataFrame({"prediction": np.polyval(line, test[column])}))
    ranking = test[column] * (-1 if baseline["reversed"] else 1)
    name = "risk" if draw.task == S else f"p_{baseline['positive']}"
    return unseen_score(draw.task, draw.outcome, test, pd.DataFrame({name: ranking}))


def _one(draw: Draw) -> dict:
    warnings.simplefilter("ignore")
    train, test = (pd.read_csv(draw.folder / f"{part}.csv") for part in ("train", "test"))
    shares = train[draw.outcome.get("event") or draw.outcome["target"]].value_counts(normalize=True)
    # The baseline is the complete numeric column with the most values, and every other threshold is a sensitivity's.
    numeric = pd.concat([train, test]).drop(columns=[*draw.outcome.values(), draw.group], errors="ignore")
    numeric, keys = numeric.select_dtypes("number").dropna(axis=1), {}
    if numeric.size and (draw.task != C or len(shares) == 2):
        keys["baseline"] = {"score": (column := numeric.nunique().idxmax())}
    if draw.task == C and len(shares) == 2 and draw.number % 2:
        keys |= {"threshold": {"sensitivity": 0.85}, "positive": str(shares.index[-1])}
    run = advisor.run(draw.spec | keys, jobs=1)
    score, held = (
        unseen_score(draw.task, draw.outcome, test, run.predict(test, allow_shift=True)),
        _statistics_held(run, test),
    )
    if baseline := run.result.get("baseline"):
        gain = score - _baseline_score(draw, column, train, test, baseline | {"positive": run.result.get("positive")})
        held.append(("Gain over a baseline", baseline["gain"]["low"] <= gain <= baseline["gain"]["high"]))
    return run.estimate | {
        "task": draw.task,
        "rows": len(train),
        "unseen": len(test),
        "is_rare": bool(draw.task != R and shares.min() < _RARE),
        "is_grouped": bool(draw.group),
        "score": score,
        "plain_width": _plain_width(run, draw, train),
        "held": held,
    }


def honesty(setting) -> str:
    draws = tables.draws(tables.REPORT, DRAWS, setting.work) + tables.draws(tables.GROUPED, GROUPED_DRAWS, setting.work)
    seen = pd.DataFrame(compute_all(setting.work / "honesty", {draw.name: partial(_one, draw) for draw in draws}))
    assert seen.unseen.min() >= 1000

    def summary(some):
        return {
            "draws": len(some),
            "claimed minus true": (some.value - some.score).mean(),
            "its SE": (some.value - some.score).sem(),
            "covered": some.score.between(some.low, some.high).mean(),
            "true score below the interval": (some.score < some.low).mean(),
            "width over a plain bootstrap's": ((some.high - some.low) / some.plain_width).mean(),
        }

    parts = {"all": seen, **dict(iter(seen.groupby("task")))}
    parts |= {"under 150 rows": seen[seen.rows < 150], "rare": seen[seen.is_rare], "grouped": seen[seen.is_grouped]}
    others = (
        pd.DataFrame(seen.held.sum(), columns=["figure", "covered"]).groupby("figure").covered.agg(["size", "mean"])
    )
    scores = pd.DataFrame([summary(some) for some in parts.values()], index=list(parts))
    return f"{markdown(scores)}\n\n{markdown(others)}"


def _on_noise(task: str, shape: tuple[int, int, int], seed: int) -> dict:
    warnings.simplefilter("ignore")
    spec = synthetic.spec_for(task) | {"seed": seed} | ({"group": "patient"} if shape[2] > 1 else {})
    result = advisor.run(spec, synthetic.noise(task, *shape, seed), jobs=1).result
    return {"task": task, "called": result["better_than_chance"], "value": result["estimate"]["value"]}


def noise(setting) -> str:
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
        ranks = found.value[found.task != R]
        rows[name] = [
            len(found),
            int(found.called.sum()),
            ranks.mean(),
            ranks.sem(),
            found.value[found.task == R].mean(),
        ]
    columns = ["runs", "called better than chance", "mean AUC or C", "its SE", "mean R²"]
    return markdown(pd.DataFrame(rows, columns, dtype=object).T.rename_axis("Synthetic noise"))

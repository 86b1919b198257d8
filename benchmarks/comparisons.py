"""Scores on unseen rows beside the peers': on the reporting tables, on large ones, and on jagged outcomes."""

import warnings
from functools import partial

import numpy as np
import pandas as pd

import advisor
from benchmarks import peer_tools, peers, runs, synthetic, tables
from benchmarks.harness import compute_all
from benchmarks.picture import score_against_time
from benchmarks.release import COMMIT
from benchmarks.scoring import unseen_score
from benchmarks.summaries import markdown, paired

_JAGGED_ROWS, _JAGGED_UNSEEN = 500, 1500


def against_peers(setting) -> str:
    draws, work = setting.draws(), setting.work
    every = pd.concat([peers.measure(draws, work), runs.timed(draws, work), runs.timed(setting.draws(1), work, COMMIT)])
    current = every[every.tool != COMMIT]
    scores, seconds, losses = (current.pivot_table(each, "table", "tool") for each in ("score", "seconds", "loss"))
    best = scores.drop(columns="advisor").max(axis=1)
    lead = scores.advisor - best
    score_against_time(scores.sub(best, axis=0), seconds, work / "score-against-time.png")
    by_tool = pd.DataFrame(
        {
            "tables": scores.count(),
            "advisor's mean lead": scores.rsub(scores.advisor, axis=0).mean(),
            "median lead": scores.rsub(scores.advisor, axis=0).median(),
            "tables that advisor loses": scores.gt(scores.advisor, axis=0).sum(),
            "tables with the least loss": losses.idxmin(axis=1).value_counts(),
            "claimed minus true": (current.claimed - current.score).groupby(current.tool).mean(),
            "median seconds": seconds.median(),
        }
    )
    first = every[every.draw == 0].pivot_table(["score", "seconds"], "table", "tool")
    lines = [
        f"Lead over the best peer of each table: {paired(lead)}.",
        f"Behind on {(lead < 0).sum()}, by {-lead.min():.4f} at worst.",
        f"On the first draws, the lead over {COMMIT} is {paired(first.score.advisor - first.score[COMMIT])}.",
        f"The median run takes {first.seconds.advisor.median():.2f} s against {first.seconds[COMMIT].median():.2f} s.",
    ]
    return "\n\n".join([*lines, markdown(by_tool), markdown(scores.assign(lead=lead, seconds=seconds.advisor))])


def large_tables(setting) -> str:
    draws = tables.draws(tables.LARGE, 1, setting.work)
    ours = runs.timed(draws, setting.work).set_index("table")
    thorough = runs.variant("thorough", draws, setting.work, {"effort": "thorough"}).droplevel("draw")
    theirs = peers.measure(draws, setting.work, ("autogluon",)).set_index("table")
    tools = {"advisor": ours, "thorough": thorough, "AutoGluon": theirs}
    columns = {name: each.score for name, each in tools.items()} | {
        f"{name}, s": each.seconds for name, each in tools.items()
    }
    lines = [f"advisor minus {name}: {paired(ours.score - tools[name].score)}." for name in ("AutoGluon", "thorough")]
    return "\n\n".join([*lines, markdown(pd.DataFrame(columns), 4)])


def _on_jagged(task: str, shape: str) -> dict:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from sksurv.ensemble import GradientBoostingSurvivalAnalysis

    warnings.simplefilter("ignore")
    frame, spec = synthetic.jagged(task, shape, _JAGGED_ROWS + _JAGGED_UNSEEN, 2), synthetic.spec_for(task)
    train, test, outcome = frame[:_JAGGED_ROWS], frame[_JAGGED_ROWS:], {k: v for k, v in spec.items() if k != "task"}
    given = peer_tools.split(task, outcome, train, test)
    boosting = {"classification": HistGradientBoostingClassifier, "regression": HistGradientBoostingRegressor}
    predicted = {
        "advisor": advisor.run(spec, train, jobs=1).predict(test),
        "forest": peer_tools.forest(task, *given)[0],
        "boosting": peer_tools.through_pipeline(
            task, boosting.get(task, GradientBoostingSurvivalAnalysis)(min_samples_leaf=2), *given
        ),
    }
    return {name: unseen_score(task, outcome, test, each) for name, each in predicted.items()}


def jagged(setting) -> str:
    """Beside a default forest, and the libraries' boosting with leaves of two rows."""
    cases = {
        f"{shape}, {task}": partial(_on_jagged, task, shape) for task in synthetic.TASKS for shape in synthetic.SHAPES
    }
    scores = pd.DataFrame(compute_all(setting.work / "jagged", cases), list(cases)).rename_axis("Synthetic")
    return markdown(scores.assign(lead=scores.advisor - np.maximum(scores.forest, scores.boosting)))

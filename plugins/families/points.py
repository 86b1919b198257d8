"""An integer score: a few items, each with round bands and whole points.

The items are chosen for the evidence of a smooth additive model, and the points round that model (Sullivan et al.
2004). Estimating each band on its own would spend a small sample on noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from advisor.plugin import FEWEST_TO_SHOW, Array, Arrays, Json, round_step

from .likelihood import MULTINOMIAL, Response
from .linear import Solved
from .model import ScoreModel
from .penalised import Solver, ridge_path
from .robust_transform import fit_robust_transform, robust_transform

_CUTS = (0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95)
_MOST_POINTS, _SELECTING_SD, _BEND, _GAP, _MOST_CONSIDERED = 10, 0.5, 0.6, 0.6, 200
"""The most points of one item; the prior SD of an effect in choosing items, and those of bends and gaps over it."""


@dataclass(frozen=True)
class Item:
    column: int
    cuts: Array
    """A value from the k-th cut up is in band k + 1. The last band of all is that of the gaps."""
    band: Array
    terms: Array
    """Each row's centred terms in the smooth model."""
    usual: int
    """The band of the median, or of the commonest level."""


def _bands(values: Array, cuts: Array) -> Array:
    return np.where(np.isnan(values), len(cuts) + 1, cuts.searchsorted(values, "right"))


def _round_cuts(present: Array) -> Array:
    """Round numbers near a few quantiles, with five rows or more between neighbours."""
    ordered, cuts = np.sort(present), list[float]()
    distinct = np.unique(ordered)
    spots = (
        distinct[1:] if len(distinct) <= len(_CUTS) + 1 else np.unique(np.quantile(ordered, _CUTS).clip(distinct[1]))
    )
    spacing = np.gradient(spots) if len(spots) > 1 else spots - distinct[0]
    for spot, room in zip(spots, spacing, strict=False):
        step = max(round_step(0.7 * room), 1.0 * (distinct == np.round(distinct)).all())
        for cut in (float(f"{each * step:.12g}") for each in (np.round(spot / step), np.floor(spot / step) + 1)):
            below, start = ordered.searchsorted(cut), ordered.searchsorted(cuts[-1]) if cuts else 0
            if min(below - start, len(ordered) - below) >= FEWEST_TO_SHOW:
                cuts.append(cut)
                break
    return np.array(cuts)


def _smooth(raw: Array) -> Array:
    """Each column unskewed and standardised, with gaps at its median."""
    filled = np.where(np.isnan(raw), np.nan_to_num(np.nanmedian(raw, axis=0)), raw)
    filled = (filled - filled.mean(axis=0)) / (filled.std(axis=0) + 1e-300)
    return robust_transform(filled, fit_robust_transform(filled, False))


def _item(column: int, values: Array, smooth: Array, levels: int) -> Item:
    gaps = np.isnan(values)
    cuts = np.arange(1.0, levels) if levels else _round_cuts(values[~gaps])
    band = _bands(values, cuts)
    if levels:
        usual = int(np.bincount(band, ~gaps).argmax())
        terms = [1.4 * (np.where(gaps, usual, band) == at) for at in range(levels)]
    else:
        usual = int(_bands(np.median(values[~gaps])[None], cuts)[0])
        # With few bands the model is fitted to their means, since the score can tell no more.
        means = np.bincount(band, smooth) / np.maximum(np.bincount(band), 1)
        terms = [means[np.where(gaps, usual, band)]]
        for knot in np.quantile(terms[0], [0.3, 0.7]) if len(cuts) > 1 else ():
            hinge, centred = np.abs(terms[0] - knot), terms[0] - terms[0].mean()
            terms.append(_BEND * (hinge - centred * (hinge @ centred) / (centred @ centred + 1e-12)))
    stacked = np.column_stack([*terms, *[2 * _GAP * gaps] * int(gaps.sum() >= FEWEST_TO_SHOW)])
    stacked = stacked - stacked.mean(axis=0)
    return Item(column, cuts, band, stacked @ np.linalg.eigh(stacked.T @ stacked)[1], usual)


def _evidence(items: list[Item], chosen: list[int], response: Response) -> Array:
    """For each item, twice the log Bayes factor of adding it to those chosen, by one Newton step."""
    given = np.hstack([np.empty((len(items[0].band), 0)), *(items[at].terms for at in chosen)])
    solver, penalty = Solver(given, response), _SELECTING_SD**-2
    solver.fit(0.0, penalty)
    (gradient,), (curvature,) = response.slopes(solver.scores)
    terms, given = np.hstack([each.terms for each in items]), solver.columns
    shared = (given * curvature) @ terms
    explained = np.linalg.solve((given * curvature) @ given.T + penalty * np.eye(len(given)), shared)
    left = np.maximum(curvature @ terms**2 - (shared * explained).sum(axis=0), 0)
    gains = (gradient @ terms) ** 2 / (left + penalty) - np.log1p(left / penalty)
    evidence = np.bincount(np.repeat(np.arange(len(items)), [each.terms.shape[1] for each in items]), gains)
    evidence[chosen] = -np.inf
    return evidence


def _chosen(items: list[Item], most: int, response: Response) -> list[Item]:
    """Forward selection, and then each item in turn against every other in its place."""
    chosen: list[int] = []
    while len(chosen) < min(most, len(items)):
        chosen.append(int(_evidence(items, chosen, response).argmax()))
    for _ in range(len(chosen) - 1 if len(items) > most else 0):
        chosen = [*chosen[1:], int(_evidence(items, chosen[1:], response).argmax())]
    return [items[at] for at in sorted(chosen)]


class Points(ScoreModel):
    path = "prior_sd"

    def solve(self, X: Array, response: Response, values: Sequence[float]) -> Solved:
        if response.kind == MULTINOMIAL:
            raise ValueError("one score cannot rank three or more unordered classes")
        smooth, levels = _smooth(X), np.array(self.context.levels)
        merit = np.abs(response.slopes(response.null_scores())[0][0] @ smooth) + np.where(levels, np.inf, 0)
        merit[(~np.isnan(X)).sum(axis=0) < FEWEST_TO_SHOW] = -1
        considered = [at for at in np.argsort(-merit, kind="stable")[:_MOST_CONSIDERED] if merit[at] >= 0]
        items = _chosen(
            [_item(at, X[:, at], smooth[:, at], levels[at]) for at in considered], self.params["items"], response
        )
        ends = np.cumsum([each.terms.shape[1] for each in items])[:-1]
        design = np.hstack([each.terms for each in items])
        for coef, _, scores in ridge_path(design, response, [sd**-2 for sd in values], as_df=False):
            state = _rounded(
                items, [each.terms @ own for each, own in zip(items, np.split(coef[:, 0], ends), strict=True)]
            )
            totals = _totals(X, state)
            centred = totals - np.average(totals, weights=response.weight)
            slope = response.weight * centred @ scores[0] / (response.weight @ centred**2 + 1e-12)
            line = np.array([np.average(scores[0] - slope * totals, weights=response.weight), slope])
            yield state | {"line": line}, (line[0] + slope * totals)[None]

    def scores(self, X: Array) -> Array:
        return self.state["line"][0] + self.state["line"][1] * _totals(X, self.state)[:, None]

    def _facing(self, sign: int) -> Arrays:
        """The state with points that rise with `sign` times the score."""
        points, (intercept, slope) = self.state["points"], self.state["line"]
        top = points.max(axis=1, keepdims=True)
        turned = {"points": top - points, "line": np.array([intercept + slope * top.sum(), -slope])}
        return self.state | (turned if sign < 0 else {})

    def total(self, X: Array, sign: int) -> Array:
        """Each row's points."""
        return _totals(X, self._facing(sign))

    def card(self, sign: int) -> list[Json]:
        """For each item its `column`, `cuts`, `points` in each band or at each level, and those `if_missing`."""
        state, items = self._facing(sign), []
        for column, cuts, points in zip(state["columns"].tolist(), state["edges"], state["points"], strict=True):
            own = points[: 1 + np.isfinite(cuts).sum()]
            steps = np.flatnonzero((np.diff(own) != 0) | bool(self.context.levels[column]))
            bands = {"cuts": cuts[steps].tolist(), "points": own[np.append(0, steps + 1)].tolist()}
            items += [{"column": column, **bands, "if_missing": int(points[-1])}] * bool(points.any())
        return items

    def by_total(self, sign: int) -> tuple[Array, Self]:
        """Every total that the card allows, and an estimator that predicts from a column of them."""
        state, totals = self._facing(sign), np.zeros(1, np.int64)
        for points in state["points"]:
            totals = np.unique(np.add.outer(totals, points))
        twin = type(self)(self.params, self.context)
        twin.state = state | {
            "columns": np.zeros(1, int),
            "edges": totals[None, 1:],
            "points": np.append(totals, 0)[None],
        }
        return totals, twin


def _rounded(items: list[Item], effects: list[Array]) -> Arrays:
    """Each band's mean effect in whole points, from 0 up. Rows are padded, and the last points are those of a gap."""
    width = max(len(each.cuts) for each in items)
    cuts, means = np.full((len(items), width), np.inf), np.zeros((len(items), width + 2))
    for item, effect, own_cuts, own in zip(items, effects, cuts, means, strict=True):
        own_cuts[: len(item.cuts)] = item.cuts
        band = np.where(item.band > len(item.cuts), width + 1, item.band)
        sizes = np.bincount(band, minlength=len(own))
        own[:] = np.bincount(band, effect, len(own)) / np.maximum(sizes, 1)
        own[sizes == 0] = own[item.usual]
    means -= means.min(axis=1, keepdims=True)
    points = np.round(means / (means.max() or 1) * _MOST_POINTS).astype(np.int64)
    return {"columns": np.array([each.column for each in items]), "edges": cuts, "points": points}


def _totals(X: Array, state: Arrays) -> Array:
    total: Array = np.zeros(1, np.int64)
    for column, cuts, points in zip(state["columns"], state["edges"], state["points"], strict=True):
        passed = points[0] + (X[:, column, None] >= cuts) @ np.diff(points[:-1])
        total = total + np.where(np.isnan(X[:, column]), points[-1], passed)
    return total

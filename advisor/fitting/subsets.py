"""The front of evidence against cost over subsets of measurements, by pymoo's NSGA-II. It sees training rows only."""

from collections.abc import Sequence

import numpy as np

from advisor.data.columns import Feature
from advisor.data.dataset import Dataset
from advisor.data.encoding import Encoder, two_valued
from advisor.data.prices import Prices
from advisor.plugin import Array, Arrays, Outcome

_PRIOR_PRECISION = 16.0
"""A coefficient's prior SD is a quarter of the noise's."""
_BEND, _LIMIT = 0.7, 3.0
_MOST_GENES, _MOST_FREE_COLUMNS, _POPULATION, _GENERATIONS = 120, 400, 40, 20


class Evidence:
    """The log marginal likelihood of a Bayesian additive model, for any subset of the measurements.

    A subset costs one Cholesky factorisation, and is charged for its size, so a long search overfits far less than
    one led by cross-validation. `columns` are (rows, k); `needs` says which measurements each of them is made from.
    """

    def __init__(self, columns: Array, needs: Array, targets: Array, worth: float, charged: bool = True) -> None:
        # A measurement of many columns, such as a factor, is expected to have less effect in each.
        widths = (needs * needs.sum(axis=0)).max(axis=1, initial=1)
        clipped, graded, self._charged = columns.clip(-_LIMIT, _LIMIT) / widths**0.25, ~two_valued(columns), charged
        basis = np.hstack([clipped, _BEND * np.abs(clipped[:, graded])])
        self._basis, self._needs = (basis - basis.mean(axis=0)) * worth**0.5, np.vstack([needs, needs[graded]])
        self._targets = (targets - targets.mean(axis=0)) / (targets.std(axis=0) + 1e-12) * worth**0.5
        self._rows, self._known = len(columns) * worth, dict[bytes, float]()

    @property
    def fits(self) -> int:
        return len(self._known)

    def merits(self) -> Array:
        """For each measurement, the squared correlation with the outcome of the best column that needs it."""
        strength = np.square(self._basis.T @ self._targets).sum(axis=1) / (np.square(self._basis).sum(axis=0) + 1e-9)
        return (self._needs * strength[:, None]).max(axis=0, initial=0)

    def choose_among(self, genes: Array, free: Array) -> None:
        """From now on a subset is a mask over `genes`, and the `free` measurements are always in it."""
        reachable = free.copy()
        reachable[genes] = True
        given, open_ = ~self._needs[:, ~free].any(axis=1), ~self._needs[:, ~reachable].any(axis=1)
        open_ &= ~given
        both, fixed = np.hstack([self._basis[:, open_], self._targets]), self._basis[:, given]
        fixed = fixed[:, np.argsort(-np.square(fixed.T @ self._targets).sum(axis=1))[:_MOST_FREE_COLUMNS]]
        # The Schur complement: what the free columns leave unexplained.
        shared, precision = fixed.T @ both, fixed.T @ fixed + _PRIOR_PRECISION * np.eye(fixed.shape[1])
        self._gram = both.T @ both - shared.T @ np.linalg.solve(precision, shared)
        self._gram[np.diag_indices(open_.sum())] += _PRIOR_PRECISION
        self._open, self._known = self._needs[open_][:, genes], {}

    def __call__(self, subset: Array) -> float:
        if (key := subset.tobytes()) not in self._known:
            outputs = self._targets.shape[1]
            kept = np.flatnonzero(np.append(~self._open[:, ~subset].any(axis=1), np.ones(outputs, bool)))
            root = np.linalg.cholesky(self._gram[np.ix_(kept, kept)] + 1e-9 * np.eye(len(kept)))
            left = np.square(root[-outputs:, -outputs:]).sum(axis=1) / self._rows
            charge = np.log(root.diagonal()[:-outputs] / _PRIOR_PRECISION**0.5).sum()
            self._known[key] = float(-self._rows / 2 * np.log(left).sum() - self._charged * outputs * charge)
        return self._known[key]


def forward_selection(evidence: Evidence, weights: Array, most: int) -> list[Array]:
    """The subsets on the way from none, adding each time the measurement that gains most for its weight."""
    path = [np.zeros(len(weights), bool)]
    while len(path) <= min(most, len(weights)):
        options = path[-1] | np.eye(len(weights), dtype=bool)[~path[-1]]
        gains = np.array([evidence(each) for each in options]) - evidence(path[-1])
        if gains.max() <= 0 and len(path) > 1:
            break
        path.append(options[(gains / weights[~path[-1]]).argmax()])
    return path


def evolved(evidence: Evidence, costs: Array, most: int, seed: int) -> Array:
    """Every subset that the search met, as rows. It starts from forward selection and from each measurement alone."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.mutation import Mutation
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.ux import UX
    from pymoo.optimize import minimize

    weights, random = costs + 1e-6 * (costs.max() or 1), np.random.default_rng(seed)
    paths = [each for own in (weights, np.ones(len(costs))) for each in forward_selection(evidence, own, most)]
    met = [np.unique([*paths, *np.eye(len(costs), dtype=bool)], axis=0)]

    class Front(Problem):  # type: ignore[misc]
        def _evaluate(self, subsets: Array, out: dict[str, Array], *_: object, **__: object) -> None:
            met.append(subsets := subsets.astype(bool))
            out["F"] = np.column_stack([[-evidence(each) for each in subsets], np.log1p(subsets @ weights)])
            out["G"] = subsets.sum(axis=1) - most

    class Exchange(Mutation):  # type: ignore[misc]
        """Drops about one measurement and adds about one. Flipping every bit alike would mostly add."""

        def _do(self, problem: Problem, subsets: Array, *_: object, **__: object) -> Array:
            subsets = subsets.astype(bool)
            sizes = subsets.sum(axis=1, keepdims=True)
            return subsets ^ (random.random(subsets.shape) * np.where(subsets, sizes, len(costs) - sizes) < 0.7)

    if len(costs) > 1:
        problem = Front(n_var=len(costs), n_obj=2, n_ieq_constr=1, xl=0, xu=1, vtype=bool)
        search = NSGA2(_POPULATION, sampling=met[0], crossover=UX(), mutation=Exchange(), eliminate_duplicates=False)
        minimize(problem, search, ("n_gen", _GENERATIONS), seed=seed, copy_algorithm=False)
    return np.unique(np.vstack(met), axis=0)


def best_subsets(evidence: Evidence, prices: Prices, budgets: Sequence[float], usable: Array, seed: int) -> Arrays:
    """For each budget, a mask of the measurements of most evidence, and whether any model is to be had.

    `usable` has a row for each set of measurements that is enough for a model.
    """
    free = (prices.costs == 0) & (prices.most is None)
    merit = evidence.merits() / np.sqrt(prices.costs + 1e-6 * (prices.costs.max() or 1))
    genes = np.sort(np.flatnonzero(~free)[np.argsort(-merit[~free], kind="stable")[:_MOST_GENES]])
    evidence.choose_among(genes, free)
    met = evolved(evidence, prices.costs[genes], prices.most or len(genes), seed) if len(genes) else np.empty((1, 0))
    # A derived feature is of no use without all its sources, which single steps may never bring together.
    met = np.vstack([met, usable[usable.sum(axis=1) > 1][:, genes]]).astype(bool)
    subsets = np.tile(free, (len(met), 1))
    subsets[:, genes] = met
    allowed = (subsets.astype(np.float32) @ usable.T.astype(np.float32) == usable.sum(axis=1)).any(axis=1)
    allowed &= subsets.sum(axis=1) <= (prices.most or len(free))
    scores, spent = np.array([evidence(each) for each in met]), subsets @ prices.costs
    best, found = np.zeros((len(budgets), len(free)), bool), np.ones(len(budgets), bool)
    for at, budget in enumerate(budgets):
        if prices.most is None and budget >= prices.costs.sum() * (1 - 1e-9):
            best[at] = True  # the point of reference, where other families may find what this model cannot
        elif len(within := np.flatnonzero(allowed & (spent <= budget * (1 + 1e-9)))):
            best[at] = subsets[within[np.lexsort((spent[within], -scores[within]))[0]]]
        else:
            found[at] = False
    return {"chosen": best, "found": found}


def evidence_of(
    dataset: Dataset, rows: Array, y: Outcome, prices: Prices, by_sensor: Sequence[Array], worth: float
) -> tuple[Evidence, Array]:
    """The evidence of these training rows, and the sets of measurements that are each enough for a model.

    `by_sensor` holds each sensor's own features, for the same rows.
    """
    encoder, count = dataset.encoder_of(rows), len(prices.names)
    needs = np.zeros((len(dataset.features) + prices.sensors, count), bool)
    sensors = [[at] for at in range(count - prices.sensors, count)]
    for own, sources in zip(needs, [*prices.sources.values(), *sensors], strict=True):
        own[sources] = True
    columns, behind = [encoder.transform(dataset.blocks["table"][rows])], [encoder.sources()]
    for at, raw in enumerate(by_sensor, len(dataset.features)):
        columns.append(Encoder.fit(raw, [Feature("", "numeric")] * raw.shape[1]).transform(raw))
        behind.append(np.full(columns[-1].shape[1], at))
    targets = dataset.task.scorer.drift_scores(y)
    targets = targets if targets.size else np.column_stack(dataset.task.leakage_targets(y)).astype(float)
    # Sensors are worth more together than their own features show, so validation alone says how many pay.
    evidence = Evidence(np.hstack(columns), needs[np.concatenate(behind)], targets, worth, not prices.sensors)
    if prices.sensors:
        return evidence, needs[-prices.sensors :]
    # Files alone are enough for a model.
    return evidence, np.vstack([needs, *[np.zeros(count, bool)] * bool(dataset.layouts)])

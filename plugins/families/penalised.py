"""The solver of penalised linear fits: Newton steps, each solved by coordinate descent."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from advisor.plugin import Array

from ..capacity.spectra import decompose, penalty_for
from ..common.compiling import compiled
from .likelihood import BINOMIAL, GAUSSIAN, Response, derivatives

# Stop when no coefficient moves the log-likelihood by more than this.
_TOLERANCE = 1e-4
_MOST_CELLS = 600_000
_PENALTY_STEP, _SMALLEST_PENALTY = 0.8, 1e-3


@compiled(fastmath=True)
def _descend(
    columns: Array, weight: Array, residual: Array, coef: Array, shift: Array, l1: float, l2: float, tolerance: float
) -> float:
    """Weighted elastic net, in place. The last column is the unpenalised intercept. Returns the largest move."""
    count, rows = columns.shape
    norms = np.full(count, -1.0)
    largest, everything = 0.0, True
    for _ in range(200):
        moved = 0.0
        for j in range(count):
            if coef[j] == 0 and not everything:
                continue
            pull = 0.0
            for i in range(rows):
                pull += columns[j, i] * residual[i]
            sparsity, ridge = (l1, l2) if j < count - 1 else (0.0, 0.0)
            if coef[j] == 0 and abs(pull) <= sparsity:
                continue
            if norms[j] < 0:
                total = 1e-12
                for i in range(rows):
                    total += weight[i] * columns[j, i] * columns[j, i]
                norms[j] = total
            pull += norms[j] * coef[j]
            new = (max(pull - sparsity, 0.0) + min(pull + sparsity, 0.0)) / (norms[j] + ridge)
            step = new - coef[j]
            coef[j] = new
            for i in range(rows):
                residual[i] -= step * weight[i] * columns[j, i]
                shift[i] += step * columns[j, i]
            moved = max(moved, (norms[j] + ridge) * step * step)
        largest = max(largest, moved)
        # A rough solution is enough for a Newton step that is itself far from the optimum.
        settled = moved < max(tolerance, 1e-2 * largest)
        if settled and everything:
            break
        everything = settled or l1 == 0
    return largest


class Solver:
    """Warm-started fits of one design at a sequence of penalties."""

    def __init__(self, X: Array, response: Response) -> None:
        self.response = response
        self.columns = np.ones((X.shape[1] + 1, len(X)))
        self.columns[:-1] = X.T
        self.coef = np.zeros((len(response.start), len(self.columns)))
        self.coef[:, -1] = response.start
        self.scores = response.null_scores()
        self.information = response.information()
        self._gradient, self._curvature = np.empty((2, 1, len(X)))
        self.loss = self._slopes(response.kind, response.target, self.scores) if len(self.coef) == 1 else math.nan
        """The negative log-likelihood, of a single output."""

    def _slopes(self, kind: int, target: Array, scores: Array) -> float:
        return derivatives(kind, target, self.response.weight, scores, self._gradient, self._curvature)

    def fit(self, l1: float, l2: float) -> None:
        noise = 2 * self.loss / self.scores.shape[1] if self.response.kind == GAUSSIAN else 1.0
        tolerance = _TOLERANCE * noise + 1e-12

        is_large = self.response.kind == BINOMIAL and self.columns.size > _MOST_CELLS
        if not l1 and (len(self.coef) > 1 or is_large):
            from .conjugate_gradients import fit_classes  # a small study is spared its imports

            fit_classes(self.columns, self.response, self.coef, self.scores, l2, tolerance)
            return

        def penalty(coef: Array) -> float:
            return float((l1 * np.abs(coef[:-1]).sum() if l1 else 0.0) + l2 / 2 * (coef[:-1] @ coef[:-1]))

        def step(kind: int, target: Array, scores: Array, coef: Array, loss: float) -> tuple[float, float]:
            """One Newton step for one output, from its slopes. Returns the largest move and the new loss."""
            before, shift = coef.copy(), np.zeros(scores.shape[1])
            moved = _descend(self.columns, self._curvature[0], self._gradient[0], coef, shift, l1, l2, tolerance)
            scores += shift
            objective, loss = loss + penalty(before) + tolerance, self._slopes(kind, target, scores)
            for _ in range(20 * (kind != GAUSSIAN)):
                if loss + penalty(coef) <= objective:
                    break
                shift /= 2
                coef += (before - coef) / 2
                scores -= shift
                loss = self._slopes(kind, target, scores)
            return moved, loss

        def class_by_class() -> float:
            """With the others held, a class is a yes-or-no outcome. A step then costs the same among any number."""
            odds, largest = np.exp(np.clip(self.scores, -200, 200)), 0.0
            # Sums from both ends, since taking a class off the total would cancel where it is all but certain.
            earlier, later = np.zeros(odds.shape[1]), np.append(odds[:0:-1].cumsum(axis=0)[::-1], 0 * odds[:1], axis=0)
            for k, coef in enumerate(self.coef):
                target, offset = self.response.target[k : k + 1], np.log(earlier + later[k])
                own = self.scores[k : k + 1] - offset
                largest = max(largest, step(BINOMIAL, target, own, coef, self._slopes(BINOMIAL, target, own))[0])
                self.scores[k] = own[0] + offset
                earlier += np.exp(np.clip(self.scores[k], -200, 200))
            return largest

        for _ in range(40):
            if len(self.coef) > 1:
                largest = class_by_class()
            else:
                if self.response.settle(self.scores):
                    self.loss = self._slopes(self.response.kind, self.response.target, self.scores)
                largest, self.loss = step(
                    self.response.kind, self.response.target, self.scores, self.coef[0], self.loss
                )
            if largest < 100 * tolerance:
                break


Fit = tuple[Array, Array, Array]
"""Coefficients as (features, outputs), intercepts, and the training scores as (outputs, rows)."""


def ridge_path(X: Array, response: Response, values: Sequence[float], as_df: bool = True) -> Iterator[Fit]:
    """Ridge fits at target degrees of freedom, or at given penalties, all from one decomposition."""
    centre = X.mean(axis=0)
    spectrum, axes, components = decompose(X - centre)
    solver = Solver(components, response)
    for value in values:
        solver.fit(0.0, solver.information * penalty_for(value, spectrum) if as_df else value)
        coef = axes @ solver.coef[:, :-1].T
        yield coef, solver.coef[:, -1] - centre @ coef, solver.scores.copy()


def sparse_path(X: Array, response: Response, most: Sequence[float], l1_share: float) -> Iterator[Fit]:
    """For each limit, the last fit down the elastic-net path with no more degrees of freedom than that an output.

    They are the non-zeros, each discounted by what the ridge part would take from an uncorrelated column.
    """
    solver = Solver(X, response)

    def current() -> Fit:
        return solver.coef[:, :-1].T.copy(), solver.coef[:, -1].copy(), solver.scores.copy()

    top = l1 = float(np.abs(response.slopes(solver.scores)[0] @ X).max())
    # The ridge part is scaled as glmnet's is for a standardised outcome.
    ridge = (1 - l1_share) / l1_share * solver.information**0.5
    kept, pending = current(), list(most)
    while pending and l1 > top * _SMALLEST_PENALTY:
        l1 *= _PENALTY_STEP
        solver.fit(l1, l1 * ridge)
        discount = 1 + l1 * ridge / (solver.information * len(X))
        df = np.count_nonzero(solver.coef[:, :-1]) / len(solver.coef) / discount
        while pending and df > pending[0]:
            # Columns can enter together; the smallest model is then the first one with any.
            yield kept if kept[0].any() else current()
            del pending[0]
        kept = current()
    yield from [kept] * len(pending)

"""The likelihoods that linear models, boosting and networks all descend."""

from dataclasses import dataclass, replace

import numpy as np

from advisor.plugin import Array, Context, Outcome

from ..common.compiling import compiled

GAUSSIAN, BINOMIAL, MULTINOMIAL, COX, ORDINAL = range(5)
_BEYOND = 500.0
"""The cut points below the lowest level and above the highest."""


@compiled(error_model="numpy")
def _partial_likelihood(target: Array, weight: Array, score: Array, gradient: Array, curvature: Array) -> float:
    rows, loss, at_risk = len(score), 0.0, 0.0
    gradient[:] = 0.0
    for i in range(rows - 1, -1, -1):
        curvature[i] = weight[i] * np.exp(min(max(score[i], -30.0), 30.0))
        if target[2, i] > 0:
            gradient[min(int(target[2, i]) - 1, i)] -= curvature[i]
        at_risk += curvature[i] + gradient[i]
        gradient[i] = max(at_risk, curvature[i], 1e-300)
    hazards, start = np.zeros(rows + 1), 0
    while start < rows:
        stop, events = start, 0.0
        while stop < rows and target[1, stop] == target[1, start]:
            events += weight[stop] * target[0, stop]
            stop += 1
        hazards[start + 1 : stop + 1] = hazards[start] + events / gradient[start]
        if events > 0:
            loss += events * np.log(gradient[start])
        for i in range(start, stop):
            loss -= weight[i] * target[0, i] * min(max(score[i], -30.0), 30.0)
            curvature[i] *= hazards[stop] - hazards[int(target[2, i])]
            gradient[i] = weight[i] * target[0, i] - curvature[i]
        start = stop
    return loss


@compiled(error_model="numpy")
def derivatives(kind: int, target: Array, weight: Array, score: Array, gradient: Array, curvature: Array) -> float:
    """Return the weighted negative log-likelihood; fill in its descent direction and diagonal curvature by score.

    Arrays are (outputs, rows). For Cox the rows are in order of time, and `target` is the event, the time, and how
    many rows ended before this one entered; ties are Breslow's, and the curvature is the usual upper bound. For
    ordered classes `target` is the cut points below and above the row's level.
    """
    outputs, rows = score.shape
    loss, product = 0.0, 1.0
    if kind == COX:
        return _partial_likelihood(target, weight, score[0], gradient[0], curvature[0])
    if kind == GAUSSIAN:
        for i in range(rows):
            gradient[0, i], curvature[0, i] = weight[i] * (target[0, i] - score[0, i]), weight[i]
            loss += 0.5 * gradient[0, i] * (target[0, i] - score[0, i])
    elif kind == ORDINAL:
        for i in range(rows):
            own = min(max(score[0, i], -100.0), 100.0)
            over, under = 1 / (1 + np.exp(target[0, i] - own)), 1 / (1 + np.exp(own - target[1, i]))
            loss -= weight[i] * np.log(over * under * -np.expm1(target[0, i] - target[1, i]))
            gradient[0, i] = weight[i] * (under - over)
            curvature[0, i] = weight[i] * (over * (1 - over) + under * (1 - under))
    else:
        for i in range(rows):
            # With two classes the other one's score is fixed at 0.
            total = 1.0 if kind == BINOMIAL else 0.0
            for k in range(outputs):
                curvature[k, i] = np.exp(min(max(score[k, i], -200.0), 200.0))
                total += curvature[k, i]
            # One logarithm serves many rows.
            if weight[i] == 1:
                product *= total
            else:
                loss += weight[i] * np.log(total)
            if not 1e-100 < product < 1e100 or i == rows - 1:
                loss += np.log(product)
                product = 1.0
            for k in range(outputs):
                probability = curvature[k, i] / total
                loss -= weight[i] * target[k, i] * min(max(score[k, i], -200.0), 200.0)
                gradient[k, i] = weight[i] * (target[k, i] - probability)
                curvature[k, i] = weight[i] * probability * (1 - probability)
    return loss


def mean_and_sd(y: Outcome) -> tuple[float, float]:
    mean = np.average(y.values, weights=y.weight)
    return float(mean), float(np.sqrt(np.average((y.values - mean) ** 2, weights=y.weight)))


def in_order_of_time(X: Array, y: Outcome, context: Context) -> tuple[Array, Outcome]:
    """The rows as `Response.of` needs them."""
    order = np.argsort(y.values["time"], kind="stable") if context.task == "survival" else slice(None)
    return X[order], y[order]


@dataclass(frozen=True)
class Response:
    """An outcome laid out for `derivatives`. A continuous one is standardised, so that penalties have no unit."""

    kind: int
    target: Array
    weight: Array
    start: Array
    """Each output's score in the model without features."""
    level: Array | None = None
    """Of each row, if the classes are ordered."""

    @classmethod
    def of(cls, y: Outcome, context: Context) -> "Response":
        values, weight = y.values, y.relative_weight
        if context.task == "survival":
            ended = np.zeros(len(y)) if y.entry is None else values["time"].searchsorted(y.entry, "right")
            return cls(COX, np.array([values["event"], values["time"], ended], dtype=float), weight, np.zeros(1))
        if context.task == "regression":
            mean, sd = mean_and_sd(y)
            return cls(GAUSSIAN, ((values - mean) / (sd or 1.0))[None], weight, np.zeros(1))
        shares = np.bincount(values, weight, max(context.outputs, 2)) / len(y)
        if context.outputs == 1:
            return cls(BINOMIAL, values[None].astype(float), weight, np.log([shares[1] / (1 - shares[1])]))
        if context.ordered:
            below = shares.cumsum()[:-1]
            return cls(ORDINAL, _cuts_around(np.log(below / (1 - below)), values), weight, np.zeros(1), values)
        return cls(MULTINOMIAL, (values == np.arange(context.outputs)[:, None]).astype(float), weight, np.log(shares))

    def null_scores(self) -> Array:
        return np.repeat(self.start[:, None], self.target.shape[1], axis=1)

    def take(self, rows: Array) -> "Response":
        """Some rows, in rising order."""
        target = np.ascontiguousarray(self.target[:, rows])
        if self.kind == COX:
            target[2] = rows.searchsorted(target[2])
        return replace(self, target=target, weight=self.weight[rows], level=None)

    def descend(self, scores: Array, gradient: Array, curvature: Array) -> float:
        """`derivatives` at these scores."""
        return derivatives(self.kind, self.target, self.weight, scores, gradient, curvature)

    def slopes(self, scores: Array) -> tuple[Array, Array]:
        """The descent direction and the curvature at these scores."""
        scores = np.ascontiguousarray(scores, dtype=float)
        gradient, curvature = np.empty_like(scores), np.empty_like(scores)
        self.descend(scores, gradient, curvature)
        return gradient, curvature

    def information(self) -> float:
        """The mean curvature a row in the model without features."""
        return float(self.slopes(self.null_scores())[1].mean())

    def best_cuts(self, scores: Array) -> Array:
        """The cut points between ordered classes that are likeliest given these scores, by Newton's method."""
        assert self.level is not None
        level, weight = self.level, self.weight
        cuts = self.target[1, np.unique(level, return_index=True)[1][:-1]]
        inner, gaps = np.bincount(level, weight)[1:-1] + 1e-9, np.diff(np.eye(len(cuts)), axis=0)
        for _ in range(30):
            lower, upper = 0.5 + 0.5 * np.tanh((_cuts_around(cuts, level) - scores) / 2)
            slope = np.bincount(level, weight * (1 - upper))[:-1] - np.bincount(level, weight * lower)[1:]
            bend = (
                np.bincount(level, weight * upper * (1 - upper))[:-1]
                + np.bincount(level, weight * lower * (1 - lower))[1:]
                + 1e-6
            )
            push = 1 / np.expm1(np.minimum(np.diff(cuts), 100))
            hessian = np.diag(bend) + (gaps.T * (inner * push * (1 + push))) @ gaps
            step = np.linalg.solve(hessian, slope + (inner * push) @ gaps)
            # No step more than halves a gap, so the cuts stay in order.
            cuts = cuts + step / max(1.0, np.abs(step).max() / 2, *(-2 * np.diff(step) / np.diff(cuts)))
            if np.abs(step).max() < 1e-4:
                break
        return cuts

    def settle(self, scores: Array) -> bool:
        """Move the cut points to `best_cuts`, in place. Returns whether there are any."""
        if self.level is not None:
            self.target[:] = _cuts_around(self.best_cuts(scores), self.level)
        return self.level is not None


def _cuts_around(cuts: Array, level: Array) -> Array:
    return np.concatenate([[-_BEYOND], cuts, [_BEYOND]])[np.array([level, level + 1])]

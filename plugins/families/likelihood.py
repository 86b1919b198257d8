"""The likelihoods that linear models, boosting and networks all descend."""

from dataclasses import dataclass

import numpy as np

from advisor.plugin import Array, Context

from ..common.compiling import compiled

GAUSSIAN, BINOMIAL, MULTINOMIAL, COX = range(4)


@compiled(error_model="numpy")
def derivatives(kind: int, target: Array, score: Array, gradient: Array, curvature: Array) -> float:
    """Return the negative log-likelihood; fill in its descent direction and diagonal curvature by score.

    Arrays are (outputs, rows). For Cox, `target` is (event, time) with the rows in order of time, ties are Breslow's,
    and the curvature is the usual upper bound.
    """
    outputs, rows = score.shape
    loss, product = 0.0, 1.0
    if kind == COX:
        at_risk = 0.0
        for i in range(rows - 1, -1, -1):
            curvature[0, i] = np.exp(min(max(score[0, i], -30.0), 30.0))
            at_risk += curvature[0, i]
            gradient[0, i] = at_risk
        hazard, start = 0.0, 0
        while start < rows:
            stop, events = start, 0.0
            while stop < rows and target[1, stop] == target[1, start]:
                events += target[0, stop]
                stop += 1
            if events > 0:
                hazard += events / gradient[0, start]
                loss += events * np.log(gradient[0, start])
            for i in range(start, stop):
                loss -= target[0, i] * min(max(score[0, i], -30.0), 30.0)
                curvature[0, i] *= hazard
                gradient[0, i] = target[0, i] - curvature[0, i]
            start = stop
    elif kind == GAUSSIAN:
        for i in range(rows):
            gradient[0, i], curvature[0, i] = target[0, i] - score[0, i], 1.0
            loss += 0.5 * gradient[0, i] ** 2
    else:
        for i in range(rows):
            # With two classes the other one's score is fixed at 0.
            total = 1.0 if kind == BINOMIAL else 0.0
            for k in range(outputs):
                curvature[k, i] = np.exp(min(max(score[k, i], -200.0), 200.0))
                total += curvature[k, i]
            # One logarithm serves many rows.
            product *= total
            if not 1e-100 < product < 1e100 or i == rows - 1:
                loss += np.log(product)
                product = 1.0
            for k in range(outputs):
                probability = curvature[k, i] / total
                loss -= target[k, i] * min(max(score[k, i], -200.0), 200.0)
                gradient[k, i], curvature[k, i] = target[k, i] - probability, probability * (1 - probability)
    return loss


@dataclass(frozen=True)
class Response:
    """An outcome laid out for `derivatives`. A continuous one is standardised, so that penalties have no unit."""

    kind: int
    target: Array
    start: Array
    """Each output's score in the model without features."""

    @classmethod
    def of(cls, y: Array, context: Context) -> "Response":
        if context.task == "survival":
            return cls(COX, np.array([y["event"], y["time"]], dtype=float), np.zeros(1))
        if context.task == "regression":
            return cls(GAUSSIAN, ((y - y.mean()) / (y.std() or 1.0))[None], np.zeros(1))
        if context.outputs == 1:
            return cls(BINOMIAL, y[None].astype(float), np.log([y.mean() / (1 - y.mean())]))
        target = (y == np.arange(context.outputs)[:, None]).astype(float)
        return cls(MULTINOMIAL, target, np.log(target.mean(axis=1)))

    def null_scores(self) -> Array:
        return np.repeat(self.start[:, None], self.target.shape[1], axis=1)

    def slopes(self, scores: Array, rows: Array | None = None) -> tuple[Array, Array]:
        """The descent direction and the curvature at these scores, of all rows or of some in rising order."""
        target = self.target if rows is None else np.ascontiguousarray(self.target[:, rows])
        scores = np.ascontiguousarray(scores, dtype=float)
        gradient, curvature = np.empty_like(scores), np.empty_like(scores)
        derivatives(self.kind, target, scores, gradient, curvature)
        return gradient, curvature

    def information(self) -> float:
        """The mean curvature a row in the model without features."""
        return float(self.slopes(self.null_scores())[1].mean())

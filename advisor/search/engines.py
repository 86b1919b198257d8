"""Engines only propose points. Folds, budget and the region belong to the search."""

from typing import Any, Protocol

import numpy as np

from advisor.search.region import REDUCER, Point, Region


class Engine(Protocol):
    def __init__(self, region: Region, seed: int) -> None: ...

    def tell(self, observed: list[tuple[Point, float]]) -> None:
        """The losses of a batch, each at the point that was really validated."""

    def ask(self, count: int) -> list[Point]: ...


class RandomEngine:
    def __init__(self, region: Region, seed: int) -> None:
        self._region, self._random = region, np.random.default_rng(seed)

    def tell(self, observed: list[tuple[Point, float]]) -> None:
        pass

    def ask(self, count: int) -> list[Point]:
        return [self._region.random_point(self._random) for _ in range(count)]


class TpeEngine:
    """optuna's TPE. The first guesses are its start-up trials, so its first proposal already uses their scores."""

    def __init__(self, region: Region, seed: int) -> None:
        import optuna
        from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

        self._region, self._optuna = region, optuna
        self._space: dict[str, Any] = {
            "family": CategoricalDistribution(list(region.axes)),
            "load": FloatDistribution(*region.capacity_ratios),
        }
        for family, axes in region.axes.items():
            for knob, size in axes.items():
                ordered = knob != REDUCER
                self._space[f"{family} {knob}"] = (
                    IntDistribution(0, size - 1) if ordered else CategoricalDistribution(range(size))
                )
        # Among so few trials the stock 24 candidates a proposal would always pick the leading family.
        sampler = optuna.samplers.TPESampler(n_startup_trials=0, seed=seed, multivariate=False, n_ei_candidates=6)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._study = optuna.create_study(sampler=sampler)
        optuna.logging.set_verbosity(verbosity)

    def tell(self, observed: list[tuple[Point, float]]) -> None:
        for point, loss in observed:
            params = {"family": point.family, "load": point.capacity_ratio}
            params |= {f"{point.family} {knob}": value for knob, value in point.knobs.items()}
            space = {name: self._space[name] for name in params}
            self._study.add_trial(self._optuna.trial.create_trial(params=params, distributions=space, value=loss))

    def ask(self, count: int) -> list[Point]:
        return [self._ask() for _ in range(count)]

    def _ask(self) -> Point:
        trial = self._study.ask({name: self._space[name] for name in ("family", "load")})
        family, knobs = trial.params["family"], {}
        for knob, size in self._region.axes[family].items():
            name = f"{family} {knob}"
            knobs[knob] = (
                trial.suggest_categorical(name, range(size))
                if knob == REDUCER
                else trial.suggest_int(name, 0, size - 1)
            )
        # The point will move to the nearest untried setting, and is told from there.
        self._study.tell(trial, state=self._optuna.trial.TrialState.FAIL)
        return Point(family, trial.params["load"], knobs)


class NsgaEngine:
    """pymoo's NSGA-II on loss and capacity ratio. The first guesses are its first population."""

    _POPULATION = 8

    def __init__(self, region: Region, seed: int) -> None:
        self._region, self._seed, self._families = region, seed, list(region.axes)
        self._genes = [(family, knob, size) for family, axes in region.axes.items() for knob, size in axes.items()]
        self._algorithm: Any = None

    def tell(self, observed: list[tuple[Point, float]]) -> None:
        from pymoo.algorithms.moo.nsga2 import NSGA2
        from pymoo.core.population import Population
        from pymoo.core.problem import Problem
        from pymoo.core.termination import NoTermination
        from pymoo.operators.crossover.ux import UX
        from pymoo.operators.mutation.pm import PM

        genomes = np.array([self._encode(point) for point, _ in observed])
        population = Population.new(X=genomes, F=np.array([[loss, point.capacity_ratio] for point, loss in observed]))
        if self._algorithm is None:
            mutation = PM(prob=1.0, prob_var=0.3, eta=2)
            self._algorithm = NSGA2(self._POPULATION, sampling=genomes, crossover=UX(), mutation=mutation)
            problem = Problem(n_var=genomes.shape[1], n_obj=2, xl=0.0, xu=1.0)
            self._algorithm.setup(problem, seed=self._seed, termination=NoTermination())
            self._algorithm.ask()
        self._algorithm.tell(infills=population)

    def ask(self, count: int) -> list[Point]:
        self._algorithm.n_offsprings = count
        offspring = self._algorithm.ask()
        return [] if offspring is None else [self._decode(genome) for genome in offspring.get("X")]

    def _encode(self, point: Point) -> list[float]:
        low, high = self._region.capacity_ratios
        knobs = [
            (point.knobs[knob] + 0.5) / size if family == point.family else 0.5 for family, knob, size in self._genes
        ]
        return [
            (self._families.index(point.family) + 0.5) / len(self._families),
            (point.capacity_ratio - low) / (high - low),
            *knobs,
        ]

    def _decode(self, genome: list[float]) -> Point:
        def position(gene: float, size: int) -> int:
            return min(int(gene * size), size - 1)

        (low, high), chosen = self._region.capacity_ratios, self._families[position(genome[0], len(self._families))]
        genes = zip(genome[2:], self._genes, strict=True)
        knobs = {knob: position(gene, size) for gene, (family, knob, size) in genes if family == chosen}
        return Point(chosen, low + genome[1] * (high - low), knobs)


ENGINES: dict[str, type[Engine]] = {"optuna": TpeEngine, "pymoo": NsgaEngine, "random": RandomEngine}

"""What each original column or sensor costs to measure, and which features a set of them makes possible."""

from dataclasses import dataclass, replace

import numpy as np

from advisor.data.dataset import Dataset, Subset
from advisor.data.rules import columns_read, rules_behind
from advisor.data.study import Study
from advisor.errors import SpecError, listing
from advisor.plugin import Array, Json

NOT_CHOSEN = "not chosen"
_MOST_BUDGETS, _SMALLEST_STEP = 12, 1.2


@dataclass(frozen=True)
class Prices:
    names: list[str]
    """The measurements: the table's original columns, then the sensors."""
    costs: Array
    sensors: int
    """How many of the last names are sensors."""
    sources: dict[str, list[int]]
    """For each feature, the measurements that it is made from."""
    most: int | None
    """The most measurements that a model may need."""
    has_costs: bool

    def subset(self, chosen: Array) -> Subset:
        """What a mask over the measurements makes possible."""
        names = np.array(self.names)[chosen].tolist()
        features = tuple(name for name, own in self.sources.items() if chosen[own].all())
        sensors = tuple(names[len(names) - chosen[-self.sensors :].sum() :]) if self.sensors else None
        return Subset(tuple(names), features, sensors)

    def cost_of(self, subset: Subset) -> float:
        return float(f"{self.costs[np.isin(self.names, subset.measurements)].sum():.12g}")

    def budgets(self) -> list[float]:
        """Rising limits on cost, in equal ratios from the cheapest model to the dearest. No outcome enters."""
        dearest, paid = float(np.sort(self.costs)[::-1][: self.most].sum()), self.costs[self.costs > 0]
        if not self.has_costs or not len(paid):
            return [dearest]
        steps = min(_MOST_BUDGETS, 1 + int(np.log(dearest / paid.min()) / np.log(_SMALLEST_STEP)))
        return sorted({0.0, *np.geomspace(paid.min(), dearest, steps)[:-1].tolist(), dearest})

    def record(self) -> Json:
        return vars(self) | {"costs": self.costs.tolist()}


def prices_of(study: Study, dataset: Dataset) -> Prices | None:
    """The spec's `costs` and `max_features` on this data set; None if they leave nothing to choose."""
    spec, key = study.spec, "costs" if study.spec.costs else "max_features"
    if not spec.costs and not spec.max_features:
        return None
    sources = {each.name: _sources(study, each.name) for each in dataset.features}
    columns, sensors = list(dict.fromkeys(name for own in sources.values() for name in own)), dataset.sensors
    costs = _costs(study, sensors)
    sensors = sensors if spec.max_features or costs.keys() & set(sensors) else []
    if not (names := [*columns, *sensors]) or not dataset.task.learns:
        raise SpecError(key, "this study has no columns of features and no sensors to choose among")
    if sensors and len(study.datasets) > 1:
        raise SpecError(key, "each outcome would choose its own sensors; write a spec for each")
    most = spec.max_features if spec.max_features and spec.max_features < len(names) else None
    if not spec.costs and not most:
        return None
    places = {name: at for at, name in enumerate(columns)}
    prices = np.array([costs.get(name, 0.0) if spec.costs else 1.0 for name in names])
    made_from = {feature: [places[name] for name in own] for feature, own in sources.items()}
    return Prices(names, prices, len(sensors), made_from, most, bool(spec.costs))


def _sources(study: Study, feature: str) -> list[str]:
    rules = rules_behind(study.spec.rules, [feature])
    return [each.name for each in study.table.require(columns_read(rules))] if rules else [feature]


def _costs(study: Study, sensors: list[str]) -> dict[str, float]:
    """The spec's costs, under the names that the data use."""
    costs: dict[str, float] = {}
    for given, cost in study.spec.costs.items():
        name = given.casefold() if given.casefold() in sensors else None
        if name is None and sensors and not study.table.find(given):
            raise SpecError("costs", f"there is no column or sensor '{given}'; the sensors are {listing(sensors, 16)}")
        name = name or study.table.named_by("costs", given).name
        if name in study.roles.inputs:
            raise SpecError("costs", f"'{name}' names files, which every model needs; give costs to its sensors")
        if (made_from := _sources(study, name)) != [name]:
            raise SpecError("costs", f"a rule derives '{name}'; give the cost of {listing(made_from)} instead")
        if costs.setdefault(name, cost) != cost:
            raise SpecError("costs", f"'{name}' is given two costs")
    return costs


def narrowed(study: Study, subsets: list[Subset]) -> Study:
    """The study with only the features and sensors that its outcomes' models need."""
    needed = {name for each in subsets for name in each.features}
    kept = [each.name in needed for each in study.roles.features]
    roles = study.roles.without({each.name: NOT_CHOSEN for each in study.roles.features if each.name not in needed})

    def of(dataset: Dataset, subset: Subset) -> Dataset:
        blocks = (own := dataset.within(subset)).blocks
        return replace(own, features=roles.features, blocks=blocks | {"table": blocks["table"][:, kept]})

    datasets = [of(*pair) for pair in zip(study.datasets, subsets, strict=True)]
    blocks = study.datasets[0].with_sensors(study.blocks, subsets[0].sensors)
    blocks |= {"table": blocks["table"][:, kept]}
    return replace(study, roles=roles, blocks=blocks, layouts=datasets[0].layouts, datasets=datasets)

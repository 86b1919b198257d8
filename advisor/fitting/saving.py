"""A fitted pipeline as named arrays. Nothing is pickled, so loading runs no code from the file."""

import json
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import count, takewhile
from typing import Any

import numpy as np
import safetensors.numpy

from advisor.errors import AdvisorError
from advisor.fitting.pipeline import Bag, Pipeline, components
from advisor.plugin import Array, Arrays, Context
from advisor.registry import Registry
from advisor.screening.candidates import Recipe

_SKOPS = "skops"


def to_bytes(arrays: Arrays) -> bytes:
    return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})


def from_bytes(content: bytes) -> Arrays:
    return safetensors.numpy.load(content)


def as_array(value: Any) -> Array:
    """JSON as an array, so that it can travel and be stored with a fit."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def from_array(array: Array) -> Any:
    return json.loads(array.tobytes())


def nested(prefix: object, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def part(prefix: object, arrays: Arrays) -> Arrays:
    start = f"{prefix}/"
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}


def dump_pipeline(pipeline: Pipeline) -> Arrays:
    arrays: Arrays = {}
    for number, other in enumerate(pipeline.other_causes):
        arrays |= nested(f"cause {number}", dump_pipeline(other))
    for number, bag in enumerate(bag for bags in pipeline.parts for bag in bags):
        arrays |= nested(f"{number}/link", bag.link)
        for position, step in enumerate([*bag.transformers, bag.estimator]):
            arrays |= nested(f"{number}/{position}", _dump(step))
    return arrays


def load_pipeline(recipe: Recipe, context: Context, registry: Registry, arrays: Arrays) -> Pipeline:
    family, steps = components(recipe, registry)
    builders = [*(partial(step.build, context) for step in steps), partial(family.build, recipe.params, context)]
    bags = []
    for number in range(context.parts * recipe.bags):
        loaded = [
            _load(build, part(f"{number}/{position}", arrays), registry) for position, build in enumerate(builders)
        ]
        bags.append(Bag(loaded[:-1], loaded[-1], part(f"{number}/link", arrays)))
    causes = takewhile(bool, (part(f"cause {number}", arrays) for number in count()))
    parts = [bags[at : at + recipe.bags] for at in range(0, len(bags), recipe.bags)]
    return Pipeline(
        family, steps, parts, [load_pipeline(recipe, context, registry, own) for own in causes], recipe.imputed
    )


def holds_objects(arrays: Arrays) -> bool:
    """Whether it was saved as a library's objects, which another version of that library may read differently."""
    return any(name.endswith(f"/{_SKOPS}") for name in arrays)


def _dump(step: Any) -> Arrays:
    if hasattr(step, "get_state"):
        return dict(step.get_state())
    import skops.io

    return {_SKOPS: np.frombuffer(skops.io.dumps(step), np.uint8)}


def _load(build: Callable[[], Any], arrays: Arrays, registry: Registry) -> Any:
    step = build()
    if hasattr(step, "set_state"):
        step.set_state(arrays)
        return step
    if not arrays:  # it was never fitted, as in a measurement with nothing to validate on
        return step
    import skops.io

    content = arrays[_SKOPS].tobytes()
    named = skops.io.get_untrusted_types(data=content)
    modules = ["sklearn", "sksurv", "scipy", "collections", type(step).__module__]
    modules += [entry.module for entry in registry.entries]
    packages = {module.partition(".")[0] for module in modules}
    if refused := [name for name in named if not _is_class_of(name, packages)]:
        raise AdvisorError(
            f"The saved model holds {refused[0]}, which is not a class of its estimator's library or of an installed "
            "plugin. The estimator needs `get_state` and `set_state` to be saved."
        )
    return skops.io.loads(content, trusted=named)


def _is_class_of(name: str, packages: set[str]) -> bool:
    module, _, attribute = name.rpartition(".")
    if module.partition(".")[0] not in packages or "__main__" in module:
        return False
    try:
        found = getattr(import_module(module), attribute)
    except (ImportError, AttributeError):
        return False
    return isinstance(found, type) and found.__module__.partition(".")[0] in packages

"""The screen of a study that has no data yet, from the sizes under `expected:`."""

from dataclasses import replace

from advisor.data.dataset import design_effect
from advisor.data.study import task_for
from advisor.errors import SpecError
from advisor.plugin import Json, Profile
from advisor.registry import Registry
from advisor.screening.forecast import MOST_ROWS, rows_needed, with_extracted
from advisor.screening.screen import Screen, screen_sizes
from advisor.spec.model import Spec

_TRIAL_ROWS, _SAMPLES, _PASSES = 400, 1000, 4
_OF_FILES = ("image", "slices", "sensors", "movements")


def screen_plan(spec: Spec, registry: Registry) -> Screen:
    """The screen at the expected rows or, if there are none, at the fewest that meet the spec's requirements."""
    expected = spec.expected.model_dump(exclude_none=True)
    if not expected.keys() & {"features", "image", "sensors"}:
        raise SpecError("expected", "without `data:`, give `features:` under `expected:`, or `image:` or `sensors:`")
    if "rows" in expected:
        return _screen(spec, registry, expected)
    if not (spec.epsilon or spec.shortfall):
        raise SpecError("expected", "without `data:`, give `rows:` under `expected:`, or `epsilon:` or `shortfall:`")
    if "patients" in expected:
        raise SpecError("expected.patients", "give `rows` too, so that the rows of each patient are known")
    task, keys = task_for(spec, registry)
    task.Sampler.planned(expected, keys)
    # A network's first guess depends on the rows, so the answer may take a few passes to settle.
    rows, tried = _TRIAL_ROWS, dict[int, Screen]()
    if not (spec.models or expected.keys() & _OF_FILES):  # the default blend's forecast needs no family
        bare = replace(registry, entries=[each for each in registry.entries if each.kind == "task"])
        rows = _needed(
            spec, _screen(spec.model_copy(update={"settings": {}, "reducers": None}), bare, expected | {"rows": rows})
        )
    while rows not in tried and len(tried) < _PASSES:
        tried[rows] = _screen(spec, registry, expected | {"rows": rows})
        rows = _needed(spec, tried[rows])
    return tried.get(rows) or _screen(spec, registry, expected | {"rows": rows})


def _needed(spec: Spec, screen: Screen) -> int:
    situation = with_extracted(screen.families, screen.rules)
    if (needed := rows_needed(screen.forecaster, situation, screen.counts["rows"], screen.rules)) is None:
        key = "epsilon" if spec.epsilon else "shortfall"
        raise SpecError(key, f"even {MOST_ROWS:,} rows are not forecast to meet this; ask for less")
    return needed


def _screen(spec: Spec, registry: Registry, expected: Json) -> Screen:
    """The features are taken to be uncorrelated."""
    task, keys = task_for(spec, registry)
    counts = task.Sampler.planned({key: each for key, each in expected.items() if key not in _OF_FILES}, keys)
    rows, features, parts = counts["rows"], counts.get("features", 0), expected.get("movements", 1)
    if counts.setdefault("patients", rows) > rows:
        raise SpecError("expected.patients", "there cannot be more patients than rows")
    if rows < 2 * parts:
        raise SpecError("expected.movements", "each needs at least two rows")
    if "slices" in expected and "image" not in expected:
        raise SpecError("expected.slices", "give the size of one slice as `image`")
    m = task.Sampler.effective_size(counts) / parts / design_effect(counts, spec.group_correlation, parts)
    spectrum = Profile.flat_spectrum(rows // parts, features)[:features]
    profile = Profile(task.kind, rows // parts, counts["patients"], m, features, spectrum, task.Sampler.outputs(counts))
    shapes = {"image": (1, *expected["image"])} if "image" in expected else {}
    shapes |= {"signal": (_SAMPLES, expected["sensors"])} if "sensors" in expected else {}
    profile = replace(profile, shapes=shapes, ordered=expected.get("slices", 1) > 1)
    return screen_sizes(spec, registry.for_task(task.name), profile, counts, features, parts, features, planned=True)

"""Real data sets that scikit-learn and scikit-survival ship."""

from typing import Any

from advisor.plugin import Example, hookimpl


def _breast_cancer() -> Any:
    from sklearn.datasets import load_breast_cancer

    loaded = load_breast_cancer(as_frame=True)
    return loaded.data.assign(diagnosis=loaded.target_names[loaded.target])


def _diabetes() -> Any:
    from sklearn.datasets import load_diabetes

    loaded = load_diabetes(as_frame=True, scaled=False)
    return loaded.data.assign(progression=loaded.target)


def _gbsg2() -> Any:
    from sksurv.datasets import load_gbsg2

    features, outcome = load_gbsg2()
    return features.assign(days=outcome["time"], recurrence=outcome["cens"].astype(int))


@hookimpl
def advisor_examples() -> list[Example]:
    return [
        Example(name="breast_cancer", load=_breast_cancer, description="569 breast aspirates, Wisconsin: diagnosis"),
        Example(name="diabetes", load=_diabetes, description="442 patients with diabetes: progression after a year"),
        Example(name="gbsg2", load=_gbsg2, description="686 women, German Breast Cancer Study Group: days, recurrence"),
    ]

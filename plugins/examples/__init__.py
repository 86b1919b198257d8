"""Real data sets that scikit-learn and scikit-survival ship."""

from functools import partial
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


def _olmsted(first: int, last: int) -> Any:
    from sksurv.datasets import load_flchain

    features, outcome = load_flchain()
    table = features.assign(years=(outcome["futime"] / 365.25).round(3), died=outcome["death"].astype(int))
    sampled = table["sample.yr"].astype(int).between(first, last)
    return table.loc[sampled, ["age", "sex", "kappa", "lambda", "creatinine", "years", "died"]].reset_index(drop=True)


@hookimpl
def advisor_examples() -> list[Example]:
    return [
        Example(name="breast_cancer", load=_breast_cancer, description="569 breast aspirates, Wisconsin: diagnosis"),
        Example(name="diabetes", load=_diabetes, description="442 patients with diabetes: progression after a year"),
        Example(name="gbsg2", load=_gbsg2, description="686 women, German Breast Cancer Study Group: days, recurrence"),
        *(
            Example(name=f"flchain_{name}", load=partial(_olmsted, *years), description=f"{whom}: years, died")
            for name, years, whom in (
                ("1995", (1995, 1995), "1,275 residents of Olmsted County whose serum was sampled in 1995"),
                ("later", (1998, 2003), "1,727 more, sampled from 1998 on"),
            )
        ),
    ]

"""Third-party plugins: found by entry point, isolated when broken, and given the same API as the built-ins."""

import importlib.metadata
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from doubles import Centroids, family
from samples import cohort, noise, quick, with_status

import advisor
from advisor.fitting import saving
from advisor.plugin import Explainer, Family, Formula, Profile, Reader, Reducer
from advisor.registry import installed

DOCUMENTED = re.search(r"```python\n(.*?)```", (Path(__file__).parent.parent / "docs/plugins.md").read_text(), re.S)[1]


def install(folder, package, source):
    info = folder / f"{package}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[advisor]\nplugin = {package}\n")
    (folder / f"{package}.py").write_text(source)


def test_broken_and_clashing_plugins_stop_nothing_else(cli, tmp_path):
    site = tmp_path / "site"
    install(site, "good", DOCUMENTED + "\nprint('noise on standard output')")
    install(site, "broken", "import no_such_library")
    install(site, "clashing", DOCUMENTED.replace('name="lda"', 'name="forest"'))
    install(site, "misspelt", DOCUMENTED.replace("advisor_families", "advisor_familys"))
    install(site, "future", "ADVISOR_API = 99")
    env = {"PYTHONPATH": str(site)}
    listed = cli("plugins", "list", "--json", env=env).json
    packages = {each["name"]: each["package"] for each in listed["plugins"]}
    assert (packages["lda"], packages["forest"]) == ("good", "pac-advisor")
    for cause in ("no_such_library", "both pac-advisor and clashing", "advisor_familys", "plugin API 99"):
        assert sum(cause in warning for warning in listed["warnings"]) == 1

    cohort("classification", 60).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "spec.yaml").write_text("task: classification\ndata: data.csv\ntarget: y\nmodels: [lda]\neffort: quick")
    assert cli("run", "spec.yaml", "--out", "run", "--json", env=env).json["better_than_chance"]
    assert cli("predict", "run", "data.csv", "--json", env=env).json["rows"] == 60
    assert "'lda' from good 1.0" in cli("predict", "run", "data.csv", status=2).stderr


def test_a_family_with_a_broken_formula_is_left_out(register):
    register(families=[family(formula="no_such_name + 1")])
    run = advisor.run(quick(models=["double", "logistic"]), noise(40, 2, 0))
    assert any(
        "Family 'double' was left out" in warning and "no_such_name" in warning for warning in run.result["warnings"]
    )


@pytest.mark.parametrize("name", ["RandomSurvivalForest", "CoxPHSurvivalAnalysis", "FastSurvivalSVM"])
def test_scikit_survival_estimators_can_be_wrapped(register, tmp_path, name):
    from sksurv import ensemble, linear_model, svm

    def build(params, context):
        if name == "RandomSurvivalForest":
            return ensemble.RandomSurvivalForest(10, random_state=context.seed)
        return linear_model.CoxPHSurvivalAnalysis(alpha=1) if name.startswith("Cox") else svm.FastSurvivalSVM()

    register(families=[Family(name="wrapped", tasks=["survival"], build=build, capacity=Formula("d"))])
    advisor.run(quick("survival", models=["wrapped"]), cohort("survival", 80), out=tmp_path / "run")
    assert advisor.load(tmp_path / "run").score(cohort("survival", 200, seed=1)) > 0.7


def test_a_saved_model_cannot_smuggle_in_a_function():
    from sklearn.preprocessing import FunctionTransformer

    with pytest.raises(advisor.AdvisorError, match="not a class"):
        saving._load(FunctionTransformer, saving._dump(FunctionTransformer(print)), installed())


class Means:
    def fit(self, X, y):
        return self

    def transform(self, X):
        return np.array([signal.mean(axis=0) for signal in X])


def test_files_reach_a_family_through_a_reader_and_a_reducer(register, tmp_path):
    class Doubtful(Centroids):
        def fit(self, X, y):
            return super().fit(Means().transform(X), y)

        def predict_proba(self, X):
            return super().predict_proba(Means().transform(X))

        def predict_extra(self, X):
            return {"length": np.array([len(signal) for signal in X])}

    def effect(params, profile):
        channels = profile.shapes["trace"][1]
        return replace(profile, d=channels, spectrum=Profile.flat_spectrum(profile.n, channels))

    tasks = ["classification"]
    means = Reducer(
        name="means", tasks=tasks, takes="trace", build=lambda *_: Means(), effect=effect, adaptation="simplify"
    )
    direct = replace(
        family("direct", formula="3"), inputs=["trace"], build=lambda p, c: Doubtful(p, c, lambda *_: None)
    )
    register(
        readers=[Reader(name="npy", block="trace", suffixes=[".npy"], read=np.load)],
        reducers=[means],
        families=[direct],
        explainers=[Explainer(name="why", tasks=tasks, explain=lambda run, data, row: {})],
    )
    table = noise(40, 0, 0).assign(path=[f"{row}.npy" for row in range(40)])
    for row, label in enumerate(table["y"]):
        np.save(tmp_path / f"{row}.npy", np.random.default_rng(row).normal(label - 0.5, 1, (20 + row, 2)))
    table.to_csv(tmp_path / "manifest.csv", index=False)
    spec = quick(data=tmp_path / "manifest.csv", inputs={"path": "trace"})

    run = advisor.run(spec)
    assert run.estimate["value"] > 0.95
    assert with_status(run, "validated")[0]["reducers"] == [{"name": "means", "params": {}}]
    assert advisor.run(spec | {"models": ["direct"]}).predict(spec["data"])["length"].tolist() == list(range(20, 60))
    assert "why" in [each["name"] for each in advisor.plugins()["plugins"]]
    (tmp_path / "6.npy").unlink()
    with pytest.raises(advisor.DataError, match=r"Column 'path', row 7: cannot read '6\.npy'"):
        advisor.check(spec)


def test_a_library_that_a_plugin_requires_is_recorded_or_named(register):
    """Known fault 55."""
    register(families=[family("present", requires=["openpyxl"]), family("absent", requires=["no_such_booster"])])
    run = advisor.run(quick(models=["present"]), noise(40, 2, 0))
    assert run.result["versions"]["openpyxl"] == importlib.metadata.version("openpyxl")
    with pytest.raises(advisor.InputError, match="no_such_booster") as refused:
        advisor.run(quick(models=["absent"]), noise(40, 2, 0))
    assert "networks" not in str(refused.value)

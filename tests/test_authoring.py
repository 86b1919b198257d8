"""From `plugins new` to a run; plugin files; and the conformance suite on good and broken plugins."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from samples import cohort, quick

import advisor
from advisor.plugin import Formula
from advisor.registry import installed
from advisor_plugins.families.linear import Ridge

TUTORIAL = (Path(__file__).parent.parent / "docs/plugins.md").read_text()
SLOW_TO_CHECK = (
    "midline",
    "midline_3d",
    "spots_3d",
    "sensors",
    "occlusion",
    "score-cam",
    "evidence",
    "hybrid_cnn",
    "siamese",
    "texture",
)


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    """pip installs into a folder of the test's own, from what is already here."""
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "PIP_TARGET": str(tmp_path / "site"), "PIP_NO_DEPS": "1"}
    env |= {
        "PIP_NO_BUILD_ISOLATION": "0",
        "PIP_NO_INDEX": "1",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    for language, name, text in re.findall(r"```(sh|python|yaml)\n(?:# (\S+)\n)?(.*?)```", TUTORIAL, re.S):
        if language == "sh":
            done = subprocess.run(["sh", "-ec", text], cwd=tmp_path, env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
        else:
            (tmp_path / name).write_text(text)
    for run, name in (("first", "waves"), ("second", "lda")):
        candidates = json.loads((tmp_path / f"runs/{run}/result.json").read_text())["candidates"]
        assert any((each["family"], each["status"]) == (name, "validated") for each in candidates)


@pytest.mark.parametrize(
    ("name", "message"), [("forest", "already"), ("../up", "cannot name"), ('a"b', "cannot name"), ("taken", "exists")]
)
def test_a_bad_name_is_refused(tmp_path, name, message):
    (tmp_path / "taken").mkdir()
    with pytest.raises(advisor.InputError, match=message):
        advisor.new_plugin(name, tmp_path)


def test_a_run_folder_never_brings_its_own_code(cli, tmp_path):
    source = Path(advisor.new_plugin("own", tmp_path)["folder"], "advisor_family_own.py")
    source.write_text(source.read_text() + f"open({str(tmp_path / 'ran')!r}, 'w').close()\n")
    cohort("classification", 50).to_csv(tmp_path / "data.csv", index=False)
    advisor.run(quick(models=["own"], plugins=str(source), trials=1), tmp_path / "data.csv", out=tmp_path / "run")
    assert "own" not in {each["name"] for each in advisor.plugins()["plugins"]}
    (tmp_path / "ran").unlink()

    colleague = {"XDG_DATA_HOME": str(tmp_path / "colleague")}
    assert "plugins trust advisor_family_own.py" in cli("predict", "run", "data.csv", env=colleague, status=2).stderr
    assert not (tmp_path / "ran").exists()
    cli("plugins", "trust", source, env=colleague)
    source.unlink()
    assert cli("predict", "run", "data.csv", "--json", env=colleague).json["rows"] == 50


@pytest.mark.parametrize(
    ("text", "message"),
    [("import nothing_such", "No module named"), ("x = 1", "declares nothing"), ("def (", "SyntaxError")],
)
def test_a_plugin_file_that_does_not_load_is_an_error(tmp_path, text, message):
    (tmp_path / "own.py").write_text(text)
    with pytest.raises(advisor.SpecError, match=message):
        advisor.check(quick(plugins=str(tmp_path / "own.py")), cohort("classification", 30))


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW_TO_CHECK))
        for name in dict.fromkeys(each.component.name for each in installed().entries if each.package == "pac-advisor")
    ],
)
def test_every_built_in_conforms(name, torch_loaded):
    if name in ("backbone", "resnet50"):
        pytest.skip("it downloads a model")
    assert advisor.check_plugin(name, strict=True)["passed"]


class Unseeded(Ridge):
    def scores(self, X):
        return super().scores(X) + 0.01 * np.random.default_rng().normal()


class Unnormalised(Ridge):
    def predict_proba(self, X):
        return 2 * super().predict_proba(X)


class Rising(Ridge):
    def predict_survival(self, X, times):
        return 1 - super().predict_survival(X, times)


class Backwards:
    def __init__(self, params, context):
        self.inner = Ridge(params, context)
        self.get_state, self.set_state = self.inner.get_state, self.inner.set_state

    def fit(self, X, y):
        self.inner.fit(X, y)

    def predict(self, X):
        return -self.inner.scores(X)[:, 0]


class Blind(Ridge):
    def states(self, X, y, values):
        return super().states(X, y[np.random.default_rng(0).permutation(len(y))], values)


class Forgetful(Ridge):
    def get_state(self):
        return self.state | {"coef": 0 * self.state["coef"]}


class Crashing(Ridge):
    def states(self, X, y, values):
        os._exit(3)


BROKEN = {
    "infinite": ("logistic", {"capacity": Formula("1 / (d - 1)")}, "Capacity is finite", "finite number above 0"),
    "shrinking": (
        "logistic",
        {"capacity": Formula("100 / d + df")},
        "Capacity moves the right way",
        "d must not lower V",
    ),
    "outgrowing": ("logistic", {"capacity": Formula("n**2 / 5000")}, "Capacity moves the right way", "not much faster"),
    "inverted": ("forest", {"capacity": Formula("node_size + 10")}, "Capacity matches the gap", "moves the wrong way"),
    "modest": ("forest", {"constant": 500}, "Capacity matches the gap", "Set constant="),
    "unseeded": ("logistic", {"build": Unseeded}, "Same seed, same result", "context.seed"),
    "unnormalised": ("logistic", {"build": Unnormalised}, "Predictions are valid", "summing to 1"),
    "rising": ("cox", {"build": Rising}, "Predictions are valid", "must fall from 1"),
    "backwards": ("cox", {"build": Backwards, "linear": False}, "Output points the right way", 'output="time"'),
    "blind": ("logistic", {"build": Blind}, "Learns an easy signal", "`fit` uses y"),
    "forgetful": ("logistic", {"build": Forgetful}, "Saves and loads", "`get_state` must return"),
    "crashing": ("logistic", {"build": Crashing}, "Predictions are valid", "crashed"),
    "misspelt": ("logistic", {"tasks": ["clasification"]}, "Names real tasks", "choose from classification"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_plugin_is_told_what_to_change(register, name):
    original, changes, check, remedy = BROKEN[name]
    good = installed().find("family", original).component
    register(families=[replace(good, **{"name": name, "tasks": good.tasks[:1], **changes})])
    (component,) = advisor.check_plugin(name)["components"]
    failed = {each["check"]: each["message"] for each in component["checks"] if not each["passed"]}
    assert remedy in failed[check]
    with pytest.raises(AssertionError, match=check):
        advisor.check_plugin(name, strict=True)


def test_the_fitted_constant_makes_a_miscalibrated_plugin_pass(register):
    forest = replace(installed().find("family", "forest").component, tasks=["regression"])
    register(families=[replace(forest, name="before", constant=500)])
    register(
        families=[replace(forest, name="after", constant=advisor.check_plugin("before")["components"][0]["constant"])]
    )
    assert advisor.check_plugin("after")["passed"]


@pytest.mark.parametrize("kind", ["image", "signal", "reader"])
def test_each_scaffold_conforms(kind, tmp_path):
    made = advisor.new_plugin("own", tmp_path, kind)
    assert advisor.check_plugin(Path(made["folder"], made["files"][0]), strict=True)["passed"]

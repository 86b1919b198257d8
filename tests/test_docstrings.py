"""Every public name has a docstring, and the examples in docstrings run."""

import doctest
import importlib
import inspect
import re
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
import yaml

import advisor
from advisor import plugin
from advisor.registry import installed

ROOT = Path(__file__).parent.parent
MODULES = [
    re.sub("^plugins", "advisor_plugins", ".".join(path.relative_to(ROOT).with_suffix("").parts))
    for folder in ("advisor", "plugins")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if ">>> " in path.read_text()
]


@pytest.fixture(scope="module")
def setting(tmp_path_factory):
    """What the examples take for granted: a `spec`, a `run`, `new` patients, a run folder and a triage."""
    folder, frame = tmp_path_factory.mktemp("examples"), installed().find("example", "diabetes").component.load()
    spec = {
        "task": "regression",
        "data": "example:diabetes",
        "target": "progression",
        "models": "linear",
        "effort": "quick",
    }
    with chdir(folder):
        Path("specs").mkdir()
        for seed in (0, 1):
            Path("specs/diabetes.yaml").write_text(yaml.safe_dump(spec | {"seed": seed}))
            advisor.triage("specs", "triage")
        frame[:300].to_csv("first.csv", index=False)
        run = advisor.run(spec, "first.csv", out="runs/diabetes")
    return folder, {"advisor": advisor, "spec": spec, "run": run, "new": frame[300:]}


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_run(name, setting, tmp_path):
    module, (folder, names) = importlib.import_module(name), setting
    for number, example in enumerate(
        each for each in doctest.DocTestFinder().find(module, extraglobs=names) if each.examples
    ):
        with chdir(shutil.copytree(folder, tmp_path / str(number), symlinks=True)):
            assert not doctest.DocTestRunner().run(example).failed, example.name


def test_every_public_function_and_class_is_described():
    public = [getattr(module, name) for module in (advisor, plugin) for name in module.__all__]
    described = [each for each in public if inspect.isfunction(each) or type(each).__name__.endswith(("type", "Meta"))]
    assert [each for each in described if not each.__doc__ or each.__doc__.startswith(f"{each.__name__}(")] == []
    functions = [getattr(advisor, name) for name in advisor.__all__ if name.islower()]
    assert [each for each in functions if ">>> " not in each.__doc__] == []

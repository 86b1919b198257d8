import os
import tempfile

os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["XDG_DATA_HOME"] = tempfile.mkdtemp()  # trusted plugin files stay out of the real store

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from forking import forked_command
from hypothesis import settings
from samples import cohort, spec_for

import advisor
from advisor.plugin import hookimpl
from advisor.registry import installed

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """Compile once, and in this process, so that forked workers start warm and budgets measure only fits."""
    from advisor.plugin import Context
    from advisor_plugins.common.curves import outcome
    from advisor_plugins.families.boosting import Boosting
    from advisor_plugins.families.linear import Ridge
    from advisor_plugins.tasks.censored import concordance

    data = cohort("regression", 30)
    X, y = data[["age", "marker"]].to_numpy(), data["y"].to_numpy()
    Ridge({"df": 1}, Context("regression", 0)).fit(X, y)
    params = {"rounds": 2, "depth": 1, "l2": 1, "cuts": "best", "feature_share": 1, "rate": 0.1}
    Boosting(params, Context("regression", 0)).fit(X, y).predict(X)
    concordance(outcome(y > 0, y), y)


@pytest.fixture(scope="session")
def torch_loaded():
    """torch's optimisers import this on first use, which would take each forked worker seconds."""
    import torch._dynamo  # noqa: F401


@pytest.fixture
def register(monkeypatch):
    """Add components, by hook name, for one test."""
    registry = installed()
    monkeypatch.setattr(registry, "entries", list(registry.entries))
    monkeypatch.setattr(registry, "problems", [])

    def add(**components):
        def hook(found):
            return hookimpl(lambda: found)

        plugin = SimpleNamespace(__name__="doubles", **{f"advisor_{k}": hook(v) for k, v in components.items()})
        registry.add(lambda: plugin, "doubles", "test-doubles", "1.0")
        assert not registry.problems

    return add


@pytest.fixture(scope="session")
def trained():
    """One default run for each task, shared by the tests that only read it."""
    runs = {}

    def run(task):
        if task not in runs:
            runs[task] = advisor.run(spec_for(task, id="record"), cohort(task, 120), jobs=1)
        return runs[task]

    return run


@pytest.fixture
def cli(tmp_path):
    def call(*arguments, status=0, env=None):
        command = [sys.executable, "-m", "advisor", *map(str, arguments)]
        if env is None and "/dev/stdout" not in command:
            done = forked_command(command[3:], tmp_path)
        else:
            done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=os.environ | (env or {}))
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        done.json = json.loads(done.stdout) if "--json" in arguments else None
        return done

    return call


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def browser_page(browser):
    """A page that fails the test if a script raises, or if anything but the page's own origin is asked for."""
    context, faults = browser.new_context(), []
    page = context.new_page()
    page.on("pageerror", faults.append)
    page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
    own = ("data:", "file:", "blob:", "http://127.0.0.1:")
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    context.close()
    assert faults == []

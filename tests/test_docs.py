"""The manual stays true."""

import re
from pathlib import Path

import advisor
from advisor.spec.model import Spec

DOCS = Path(__file__).parent.parent / "docs"


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (DOCS / "commands.md").read_text(), re.S)[1], {})
    assert advisor.load("runs/diabetes").result["better_than_chance"]


def test_every_spec_key_and_family_is_documented():
    assert [key for key in Spec.model_fields if f"`{key}`" not in (DOCS / "spec.md").read_text()] == []
    manual = (DOCS / "method.md").read_text() + (DOCS / "files.md").read_text()
    families = [each["name"] for each in advisor.plugins()["plugins"] if each["kind"] == "family"]
    assert [name for name in families if f"`{name}`" not in manual] == []

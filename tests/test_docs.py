"""The manual stays true."""

import re
from pathlib import Path

import advisor

DOCS = Path(__file__).parent.parent / "docs"


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (DOCS / "commands.md").read_text(), re.S)[1], {})
    assert advisor.load("runs/diabetes").result["better_than_chance"]


def test_the_explanation_example_runs(capsys):
    exec(re.search(r"```python\n(.*?)```", (DOCS / "explain.md").read_text(), re.S)[1], {})
    assert "'sysbp'" in capsys.readouterr().out


def test_every_link_leads_somewhere():
    for page in (DOCS.parent / "README.md", *DOCS.glob("*.md")):
        for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ], (page.name, anchor)


def test_every_spec_key_and_family_is_documented():
    assert [
        key for key in advisor.schema("spec")["properties"] if f"`{key}`" not in (DOCS / "spec.md").read_text()
    ] == []
    manual = (DOCS / "method.md").read_text() + (DOCS / "files.md").read_text() + (DOCS / "explain.md").read_text()
    families = [each["name"] for each in advisor.plugins()["plugins"] if each["kind"] in ("family", "explainer")]
    assert [name for name in families if f"`{name}`" not in manual] == []

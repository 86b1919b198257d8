"""Plugin authoring from Python. The command line only displays what these functions return."""

import os
import re
from importlib.resources import files
from pathlib import Path
from string import Template

from threadpoolctl import threadpool_limits

from advisor.authoring.suite import check_entry
from advisor.errors import InputError, suggestion
from advisor.plugin import API_VERSION, Json
from advisor.plugin_choice import LocalPlugin, PluginChoice
from advisor.registry import installed
from advisor.runs.writing import new_folder, write_files

_KINDS = ("table", "image", "signal", "reader")


def new_plugin(name: str, folder: str | os.PathLike[str] = ".", kind: str = "table") -> Json:
    """Write an installable package, `folder/name`, with a working plugin of this name; return its folder and files.

    The `kind` is a family for a "table", an "image" or a "signal", or a "reader".

    >>> advisor.new_plugin("waves")["files"][0]
    'advisor_family_waves.py'
    """
    if not re.fullmatch(r"[A-Za-z]([\w-]{0,60}[A-Za-z0-9])?", name, re.ASCII):
        raise InputError(
            f"'{name}' cannot name a plugin. Use letters, digits, _ and -, from a letter to a letter or digit."
        )
    if kind not in _KINDS:
        raise InputError(f"There is no kind '{kind}'. {suggestion(kind, _KINDS)}")
    if name.casefold() in (own.casefold() for each in ("family", "reducer", "reader") for own in installed().all(each)):
        raise InputError(f"There is a family, reducer or reader '{name}' already. Choose another name.")
    if (place := Path(folder, name)).exists():
        raise InputError(f"{place} already exists.")
    # The prefix keeps a name such as `json` or `lightgbm` from hiding the library of that name.
    module = f"advisor_{'reader' if kind == 'reader' else 'family'}_{name.lower().replace('-', '_')}"
    values = {
        "name": name.lower(),
        "module": module,
        "package": f"advisor-{name.lower().replace('_', '-')}",
        "api": API_VERSION,
    }
    written = {
        path: Template((files(__package__) / "templates" / f"{template}.txt").read_text()).substitute(values).encode()
        for path, template in (
            (f"{module}.py", kind),
            (f"tests/test_{module}.py", "test"),
            ("pyproject.toml", "pyproject"),
        )
    }
    with new_folder(place) as draft:
        write_files(draft, written)
    return {"name": name, "folder": str(place), "files": sorted(written)}


def check_plugin(name: str | os.PathLike[str], strict: bool = False) -> Json:
    """Run the conformance suite on `name`, a component, a package or a `.py` file, and return each check's outcome.

    If `strict`, a failure raises AssertionError with what to change, which suits a test.

    >>> advisor.check_plugin("linear")["passed"]
    True
    """
    name = str(name)
    plugins = PluginChoice.of([str(Path(name).absolute())] * name.endswith(".py"), None)
    registry = plugins.registry() if plugins.files else installed()
    entries = [each for each in registry.entries if each.local] if plugins.files else []
    entries = entries or [each for each in registry.entries if each.component.name.casefold() == name.casefold()]
    entries = entries or [each for each in registry.entries if each.package == name]
    if not entries:
        known = [each.component.name for each in registry.entries]
        raise InputError(" ".join([f"No plugin '{name}' is installed. {suggestion(name, known)}", *registry.problems]))
    with threadpool_limits(1):
        components = [record for entry in entries for record in check_entry(entry, plugins, registry)]
    failures = [
        f"{each['name']} ({each['task']}), {own['check']}: {own['message']}"
        for each in components
        for own in each["checks"]
        if not own["passed"]
    ]
    if strict and failures:
        raise AssertionError("\n".join(failures))
    return {"name": name, "api": API_VERSION, "passed": not failures, "components": components}


def trust_plugin(path: str | os.PathLike[str]) -> Json:
    """Let runs that were made with the very file at `path` load it, which runs its code. Return its name and digest.

    >>> advisor.trust_plugin(advisor.new_plugin("own")["folder"] + "/advisor_family_own.py")["name"]
    'advisor_family_own.py'
    """
    file = LocalPlugin.read(str(path))
    file.trust()
    return file.record()

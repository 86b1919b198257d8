"""The built package works away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_a_wheel_holds_every_file_and_runs_the_main_job(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in ("advisor", "plugins"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    files = {re_rooted(path.relative_to(source)) for path in source.glob("*/**/*") if path.is_file()}
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == files
        wheel.extractall(site)

    (tmp_path / "spec.yaml").write_text(
        "task: regression\ndata: example:diabetes\ntarget: progression\nmodels: [linear]"
    )
    # Without `site`, the editable install's hooks are not loaded, so only the wheel can supply the package.
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")])}
    command = [sys.executable, "-S", "-m", "advisor", "run", "spec.yaml", "--json"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["estimate"]["low"] > 0.3


def re_rooted(path):
    return path.as_posix().replace("plugins/", "advisor_plugins/", 1)

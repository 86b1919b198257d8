"""The first release, unpacked beside today's code so that one run can time both."""

import compileall
import io
import subprocess
import tarfile
from functools import cache
from pathlib import Path

from benchmarks.harness import CORES, ROOT, advisor_on

COMMIT = "2ac9dd0"


@cache
def both_versions(work: Path) -> dict[str, Path]:
    """The folder to run each version in. Both have their bytecode, as after pip, and numba's cache."""
    folder = work / COMMIT
    if not folder.exists():
        packed = subprocess.run(
            ["git", "archive", COMMIT, "advisor", "plugins"], cwd=ROOT, capture_output=True, check=True
        )
        with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as archive:
            archive.extractall(folder, filter="data")
        (folder / "plugins").rename(folder / "advisor_plugins")
    versions = {"advisor": ROOT, COMMIT: folder}
    for each in versions.values():
        for package in (*each.glob("advisor*"), *each.glob("plugins")):
            compileall.compile_dir(package, quiet=1)
        warm = "run", ROOT / "specs/survival.yaml", "--out", work / "warm", "--overwrite"
        advisor_on(CORES[:1], *warm, cwd=each)
    return versions

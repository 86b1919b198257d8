"""A full disk, a read-only folder, Ctrl-C and a kill."""

import json
import os
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest
import yaml
from samples import cohort, quick

import advisor

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and process groups")

SLOW = """
import time
from dataclasses import replace
from advisor.plugin import hookimpl
from advisor_plugins.families.catalogue_linear import FAMILIES

def build(params, context):
    with open(LOG, "a") as log:
        print(context.seed, file=log)
    time.sleep(0.02)
    return FAMILIES[0].build(params, context)

@hookimpl
def advisor_families():
    return [replace(FAMILIES[0], name="slow", build=build, baseline=False)]
"""


@pytest.fixture
def study(tmp_path):
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs/slow.py").write_text(f"LOG = {str(tmp_path / 'log')!r}\n{SLOW}")
    for name in "ab":
        cohort("classification", 80, ord(name)).to_csv(tmp_path / f"specs/{name}.csv", index=False)
        keys = quick(data=f"{name}.csv", plugins="slow.py", models=["slow"], folds=20, id="record")
        (tmp_path / f"specs/{name}.yaml").write_text(yaml.safe_dump(keys))
    return tmp_path


def start(folder, *arguments, **options):
    command = [sys.executable, "-m", "advisor", *arguments, "--jobs", "2", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=folder, start_new_session=True, **pipes, **options)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def stored_fits(path):
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as store:
        return store.execute("SELECT count(*) FROM fits").fetchone()[0]
    return 0


def living_in_group(group):
    states = subprocess.run(["ps", "-o", "stat=", "-g", str(group)], capture_output=True, text=True).stdout.split()
    return [each for each in states if not each.startswith("Z")]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_worker_and_no_half_result_and_resumes(study, sent):
    process = start(study, "run", "specs/a.yaml", "--out", "run")
    wait_for(lambda: stored_fits(study / ".run.fits") >= 6)
    os.killpg(process.pid, sent) if sent == signal.SIGINT else process.kill()
    errors = process.communicate()[1]
    wait_for(lambda: not living_in_group(process.pid))
    assert errors == ("error: Interrupted. The same command carries on from here.\n" if sent == signal.SIGINT else "")
    assert not (study / "run").exists()

    kept = stored_fits(study / ".run.fits")
    (study / "log").write_text("")
    resumed, repeated = (
        json.loads(start(study, "run", "specs/a.yaml", "--out", "run").communicate()[0]),
        (study / "log").read_text(),
    )
    (study / "log").write_text("")
    assert resumed == json.loads(json.dumps(advisor.run(study / "specs/a.yaml").result))
    assert len(set((study / "log").read_text().split())) - len(set(repeated.split())) == kept >= 6
    assert not list(study.glob(".*"))


def test_a_killed_triage_keeps_its_verdicts_and_its_fits(study):
    process = start(study, "triage", "specs", "--out", "out")
    wait_for(lambda: stored_fits(study / "out/fits/b.sqlite") >= 6)
    process.kill()
    process.communicate()
    first, second = advisor.triage(study / "specs", study / "out")["specs"]
    assert (first["status"], second["status"], first["run"], second["run"]) == ("new", "new", 1, 1)
    assert second["fits_reused"] >= 6
    assert second["estimate"] == advisor.run(study / "specs/b.yaml").estimate


def test_two_triages_at_once_take_turns(study):
    both = [start(study, "triage", "specs", "--out", "out") for _ in range(2)]
    statuses = [[each["status"] for each in json.loads(process.communicate()[0])["specs"]] for process in both]
    assert sorted(statuses) == [["new", "new"], ["unchanged", "unchanged"]]


@pytest.mark.parametrize("arguments", [("run", "specs/a.yaml"), ("triage", "specs")])
@pytest.mark.parametrize("room", [3000, 60_000])
def test_a_full_disk_gives_a_message_and_no_half_result(study, arguments, room):
    process = start(
        study, *arguments, "--out", "out", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    output, errors = process.communicate()
    assert process.returncode == 1
    assert "Is the disk full" in json.loads(output)["error"]
    assert "Traceback" not in errors
    assert not list(study.rglob("result.json"))
    assert start(study, *arguments, "--out", "out").wait() == 0


@pytest.mark.parametrize("arguments", [("run", "specs/a.yaml"), ("triage", "specs")])
def test_an_unwritable_place_is_named_before_any_fit(study, arguments):
    process = start(study, *arguments, "--out", "/proc/no-such-place/out")  # closed even to root
    assert "Cannot use /proc/no-such-place" in process.communicate()[1]
    assert process.returncode == 1
    assert not (study / "log").exists()

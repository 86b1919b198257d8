"""A real Dask scheduler and workers, on loopback."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from distributed import Client, LocalCluster
from samples import cohort, quick, spec_for, with_status

import advisor

SPEC, DATA = spec_for("survival", effort="quick", models=["cox", "kernel", "boosting"]), cohort("survival", 90)


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs={"dashboard": False}
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def workers(scheduler):
    started = []

    def start(*names, **env):
        for name in names:
            options = ["--name", name, "--nthreads", "2", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
            command = [sys.executable, "-m", "dask", "worker", scheduler, *options]
            started.append(subprocess.Popen(command, env=os.environ | env, stderr=subprocess.DEVNULL))
        with Client(scheduler, set_as_default=False) as client:
            client.wait_for_workers(len(started), timeout=60)
        return started

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_the_result_is_the_local_one_even_if_the_worker_with_the_data_is_killed(scheduler, workers, tmp_path):
    processes, local, killed = workers("one", "two"), advisor.run(SPEC, DATA), []
    assert advisor.run(SPEC, DATA, scheduler=scheduler).result == local.result

    def kill_midway(finished, planned):
        if finished == 2 and not killed:
            with Client(scheduler, set_as_default=False) as client:
                holders = [
                    address for key, own in client.who_has().items() if key.startswith("bytes") for address in own
                ]
                killed.append(client.run(os.getpid, workers=holders[:1])[holders[0]])
            next(each for each in processes if each.pid == killed[0]).kill()

    remote = advisor.run(SPEC, DATA, scheduler=scheduler, progress=kill_midway)
    assert killed
    assert remote.result == local.result
    assert remote.predict(DATA).equals(local.predict(DATA))

    DATA.to_csv(tmp_path / "data.csv", index=False)
    advisor.new_plugin("own", tmp_path)
    keys = {"data": "data.csv", "models": ["own"], "plugins": "own/advisor_family_own.py", "trials": 1}
    (tmp_path / "a.yaml").write_text(yaml.safe_dump(SPEC | keys))
    (verdict,) = advisor.triage(tmp_path, tmp_path / "out", scheduler=scheduler)["specs"]
    assert verdict["estimate"] == advisor.run(tmp_path / "a.yaml").estimate


def test_a_worker_with_other_software_is_named_before_work_starts(scheduler, workers, register, tmp_path):
    from doubles import family

    (tmp_path / "optuna-0.1.dist-info").mkdir()
    (tmp_path / "optuna-0.1.dist-info/METADATA").write_text("Name: optuna\nVersion: 0.1\n")
    workers("stale", PYTHONPATH=str(tmp_path))
    register(families=[family()])
    with pytest.raises(
        advisor.AdvisorError, match=r"worker stale at tcp.* has optuna 0.1, not .*lacks the plugin test-doubles"
    ):
        advisor.run(SPEC, DATA, scheduler=scheduler, progress=pytest.fail)


def test_waiting_in_the_queue_is_not_hanging(scheduler, workers, tmp_path):
    """Known fault 56."""
    workers("busy")
    spec, data = quick("regression", fit_timeout=2), cohort("regression", 40)
    expected = advisor.run(spec | {"fit_timeout": 100}, data, scheduler=scheduler).estimate
    with Client(scheduler, set_as_default=False) as client:
        others = client.map(time.sleep, [4, 4], pure=False, priority=9)
        assert advisor.run(spec, data, scheduler=scheduler).estimate == expected
        client.gather(others)


def test_a_fit_that_hangs_on_a_worker_is_given_up(scheduler, workers, tmp_path):
    workers("one")
    source = Path(advisor.new_plugin("own", tmp_path)["folder"], "advisor_family_own.py")
    source.write_text(re.sub(r"(def fit\(.*\n)", r"\1        __import__('time').sleep(3)\n", source.read_text()))
    spec = quick("regression", models=["linear", "own"], plugins=str(source), fit_timeout=1)
    run = advisor.run(spec, cohort("regression", 40), scheduler=scheduler)
    assert {each["family"] for each in with_status(run, "unfinished")} == {"own"}

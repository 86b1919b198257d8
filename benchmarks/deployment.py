"""Exports on the suite's tables; the server under kills, and its speed beside MLflow's."""

import json
import os
import random
import shutil
import socket
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import peers
from benchmarks.harness import ROOT, advisor_on, compute_all, run_on
from benchmarks.summaries import markdown
from benchmarks.tables import Draw

sys.path.append(str(ROOT / "tests"))  # its server and its cohorts
_ONLY_ONNXRUNTIME = """
import json, sys, time, numpy as np, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session, given = onnxruntime.InferenceSession(sys.argv[1], options), json.load(open(sys.argv[2]))
kinds = {e.name: object if "string" in e.type else float for e in session.get_inputs()}
feed = {name: np.array(given["inputs"][name], kind)[:, None] for name, kind in kinds.items()}
found, seconds = session.run(list(given["expected"]), feed), []
for row in range(100):
    one, started = {name: own[row % len(own), None] for name, own in feed.items()}, time.perf_counter()
    session.run(None, one)
    seconds.append(time.perf_counter() - started)
error = np.max([np.abs(own[:, 0] - wanted).max() for own, wanted in zip(found, given["expected"].values())])
print(json.dumps({"error": float(error), "ms a row": 1000 * np.median(seconds), "inputs": len(feed)}))
"""


def _exported(python: Path, work: Path, draw: Draw) -> dict:
    import advisor
    from advisor.exporting.inputs import inputs_of

    warnings.simplefilter("ignore")
    run, file, started = advisor.run(draw.spec, jobs=1), work / f"{draw.name}.onnx", time.perf_counter()
    told = advisor.export(run, "onnx", file, overwrite=True)
    seconds, columns = time.perf_counter() - started, inputs_of(run.model)
    new = pd.read_csv(draw.folder / "test.csv", dtype={each.name: str for each in columns if each.is_text})[:500]
    draws, inputs = np.random.default_rng(0), {}
    for each in columns:
        cells, chance = new[each.name], draws.random(len(new))
        inputs[each.name] = (
            cells.mask(chance > 0.95, "unseen").mask(chance < 0.1).fillna("")
            if each.is_text
            else pd.to_numeric(cells, errors="coerce").mask(chance < 0.1)
        )
    expected = run.predict(frame := pd.DataFrame(inputs), told["model"], allow_shift=True).select_dtypes("number")
    (given := file.with_suffix(".json")).write_text(
        json.dumps({"inputs": frame.to_dict("list"), "expected": expected.to_dict("list")})
    )
    found = json.loads(run_on(os.sched_getaffinity(0), python, "-c", _ONLY_ONNXRUNTIME, file, given).output)
    lost = run.estimate["value"] - told["estimate"]["value"]
    return {
        "table": draw.table,
        "model": told["model"],
        **found,
        "estimate lost": lost,
        "seconds": seconds,
        "MB": file.stat().st_size / 1e6,
    }


def exports(setting) -> str:
    """Each table's unseen rows, with a tenth of the cells blanked and a twentieth of the levels new."""
    python, draws = peers.environment(setting.work, "onnxruntime", ("onnxruntime",)), setting.draws(1)
    (files := setting.work / "onnx").mkdir(exist_ok=True)
    found = compute_all(
        setting.work / "exports", {each.name: partial(_exported, python, files, each) for each in draws}
    )
    return markdown(pd.DataFrame(found).set_index("table").assign(error=lambda f: f.error.map("{:.0e}".format)))


@contextmanager
def _serving(home: Path, *options):
    from serving import Served

    shutil.rmtree(home, ignore_errors=True)
    server = Served(home, *options)
    try:
        yield server
    finally:
        server.kill()


def server_kills(setting) -> str:
    """Fifty submissions by three users, of five specs on synthetic data, while the server is killed twenty times."""
    import httpx
    from samples import TASKS, cohort, spec_for
    from serving import ended, send

    studies, accepted, chance = [], [], random.Random(0)
    for seed in range(5):
        spec, data = spec_for(TASKS[seed % 3], id="record", effort="quick"), cohort(TASKS[seed % 3], 150, seed)
        data.to_csv(setting.work / "kills.csv", index=False)
        (setting.work / "kills.yaml").write_text(json.dumps(spec | {"data": "kills.csv"}))
        done = advisor_on(
            os.sched_getaffinity(0), "run", "kills.yaml", "--out", "kills", "--overwrite", "--json", cwd=setting.work
        )
        studies.append((spec, data, json.loads(done.output)))
    with _serving(setting.work / "server", "--runs", 2, "--jobs", 1) as server, ThreadPoolExecutor(1) as pool:
        clients = [server.client(name) for name in ("a", "b", "c")]

        def submit_all():
            while len(accepted) < 50:
                client, (spec, data, expected) = clients[len(accepted) % 3], studies[len(accepted) % 5]
                with suppress(httpx.TransportError):
                    accepted.append((client, send(client, spec, data).json()["id"], expected))
                time.sleep(1)

        submitting, during = pool.submit(submit_all), 0
        for _ in range(20):
            time.sleep(chance.uniform(1.5, 5))
            during += len(accepted) < 50
            server.kill()
            server.start()
        submitting.result()
        same = sum(ended(client, f"runs/{id}").get("result") == expected for client, id, expected in accepted)
        listed = sum(len(client.get("runs").json()["runs"]) for client in clients)
        folders = len(list((server.home / "runs").iterdir()))
    kills = f"{during} kills came during the submissions"
    return f"{same} of 50 have the command's result; {listed} runs in {folders} folders; {kills}."


def _milliseconds(call, count: int = 500) -> list[float]:
    times = []
    for _ in range(count + 20):
        started = time.perf_counter()
        call().raise_for_status()
        times.append(1000 * (time.perf_counter() - started))
    return np.percentile(times[20:], [50, 95]).tolist()


def server_speed(setting) -> str:
    """One row of a default run on the packaged survival study, over HTTP. MLflow serves the same run's export."""
    import httpx
    from serving import ended, send, until

    import advisor
    from advisor.exporting.inputs import imagined
    from advisor.spec.loading import load_spec

    spec, rows = load_spec(ROOT / "specs/survival.yaml").model_dump(mode="json", exclude_unset=True), {}
    with _serving(setting.work / "server") as server, server.client("a") as client:
        ended(client, path := f"runs/{send(client, spec, None).json()['id']}")
        run = advisor.load(server.home / path / "run")
        row = json.loads(imagined(run.model, 1, 0).to_json(orient="records"))
        predict = partial(client.post, f"{path}/champion/predict", json={"rows": row})
        rows["a prediction, idle"] = _milliseconds(predict)
        advisor.export(run, "mlflow", folder := server.home / "mlflow")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [
            sys.executable,
            "-m",
            "mlflow",
            "models",
            "serve",
            "-m",
            folder,
            "--env-manager",
            "local",
            "-p",
            str(port),
        ]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
        peer = subprocess.Popen(
            command,
            env=os.environ
            | {"MLFLOW_DISABLE_TELEMETRY": "true", "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
            **quiet,
        )
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", transport=httpx.HTTPTransport(retries=8)) as other:
                until(lambda: other.get("ping").is_success, bool)
                rows["`mlflow models serve`, idle"] = _milliseconds(
                    partial(other.post, "invocations", json={"dataframe_records": row})
                )
        finally:
            os.killpg(peer.pid, 9)
        send(client, spec | {"effort": "thorough", "trials": 5000}, None)
        time.sleep(3)
        rows["a prediction, while a run uses every core"] = _milliseconds(predict)
        rows["the list of runs, the same"] = _milliseconds(partial(client.get, "runs"))
        rows["the report, the same"] = _milliseconds(partial(client.get, f"{path}/report"))
    return markdown(pd.DataFrame(rows, ["median ms", "95th percentile"]).T, 1)

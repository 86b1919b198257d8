"""The server, as its users and its operator meet it."""

import io
import json
import re
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from samples import cohort, quick, spec_for
from serving import Served, Webhook, ended, send, until

import advisor
from advisor.server import model_routes, run_routes, triage_routes, user_routes, work
from advisor.server.sandbox import RefusalError, Sandboxed
from advisor.server.settings import Settings
from advisor.server.store import Store
from advisor.server.uploads import Place

SPEC, DATA = quick(id="record"), cohort("classification", 120)
SLOW = spec_for("classification", effort="thorough", trials=5000, models="network", screen=False)
ROWS = {"rows": [{"record": "new", "age": 71, "marker": 1.2, "albumin": None, "stage": "III"}]}


@pytest.fixture(scope="module")
def webhook():
    with Webhook() as hook:
        yield hook


@pytest.fixture(scope="module")
def server(tmp_path_factory, webhook):
    options = ["--jobs", 1, "--max-upload", 1, "--manual-promotion", "--notify", webhook.url]
    yield (served := Served(tmp_path_factory.mktemp("server") / "home", *options))
    served.kill()


@pytest.fixture(scope="module")
def ana(server):
    return server.client("ana")


@pytest.fixture(scope="module")
def done(ana):
    response = send(ana, SPEC | {"data": "/etc/hostname"}, DATA)
    assert response.status_code == 202
    path = f"runs/{response.json()['id']}"
    assert ended(ana, path)["status"] == "done"
    return path


def test_a_submission_gives_what_python_gives(server, ana, done):
    own, found = advisor.run(SPEC, DATA, jobs=1), ana.get(done)
    assert found.json()["result"]["estimate"] == own.estimate
    (row,), report = ana.post(f"{done}/predict", json=ROWS).json()["rows"], ana.get(f"{done}/report")
    assert row == approx(own.predict(pd.DataFrame(ROWS["rows"])).iloc[0].to_dict())
    assert "sandbox" in report.headers["content-security-policy"]
    assert str(server.home) not in found.text + report.text
    assert "MLmodel" in zipfile.ZipFile(io.BytesIO(ana.get(f"{done}/export?format=mlflow").content)).namelist()
    for wrong, words in (
        ({"rows": [{"age": 3}]}, "lack the column"),
        ({"rows": []}, "rows"),
        (ROWS | {"model": "x"}, "x"),
    ):
        refused = ana.post(f"{done}/predict", json=wrong)
        assert (refused.status_code, words in refused.json()["error"]) == (422, True)


def test_every_route_needs_a_token_and_the_runs_owner(server, done):
    models = [
        (prefix, each)
        for prefix in ("/api/runs/{id}", "/api/runs/{id}/champion")
        for each in model_routes.router.routes
    ]
    others = [("", each) for module in (run_routes, triage_routes, user_routes) for each in module.router.routes]
    routes, ben, operator = (
        [(*each.methods, prefix + each.path) for prefix, each in models + others],
        server.client("ben"),
        server.client("operator"),
    )
    assert len(routes) > 20
    for method, path in routes:
        url = server.url + path.format(id=done.removeprefix("runs/"), action="promote")
        for headers in ({}, {"authorization": "Bearer wrong"}):
            assert httpx.request(method, url, headers=headers).status_code == 401
        for stranger in (ben, operator) if "{id}" in path else ():
            assert stranger.request(method, url).status_code == 404, url
    assert ben.get("runs").json() == {"runs": []}
    assert ben.post("users", json={"name": "eve"}).status_code == 403
    stored = b"".join(each.read_bytes() for each in server.home.glob("server.sqlite*"))
    assert not [name for name, token in server.tokens.items() if token.encode() in stored]


def test_sharing_lets_others_read_and_change_nothing(server, ana, done):
    carl = server.client("carl")
    assert ana.put(f"{done}/shares", json={"users": ["Carl"]}).json() == {"shared_with": ["carl"]}
    assert carl.post(f"{done}/predict", json=ROWS).status_code == carl.get(f"{done}/report").status_code == 200
    assert carl.delete(done).status_code == carl.put(f"{done}/shares", json={"users": []}).status_code == 403
    ana.put(f"{done}/shares", json={"users": []})
    assert carl.get(done).status_code == 404


def test_a_session_serves_only_our_own_page_and_ends(server, cli):
    token = cli("users", "add", "dora", "--home", server.home, "--json").json["token"]
    with httpx.Client(base_url=f"{server.url}/api/") as browser:
        cookie = browser.post("session", headers={"authorization": f"Bearer {token}"}).headers["set-cookie"]
        assert re.search("HttpOnly.*SameSite=strict", cookie)
        assert browser.get("runs").status_code == 200
        assert browser.get("runs", headers={"sec-fetch-site": "same-site"}).status_code == 403
        assert send(browser, SPEC, DATA).status_code == 403
        cli("users", "remove", "dora", "--home", server.home)
        assert browser.get("runs").status_code == 401


def archive(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as made:
        for name, content in members.items():
            made.writestr(name, content)
    return packed.getvalue()


def test_a_refused_submission_says_why_runs_nothing_and_leaves_nothing(server, ana, tmp_path):
    (code := tmp_path / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (link := zipfile.ZipInfo("table.csv")).external_attr = 0o120777 << 16
    DATA.to_csv(outside := tmp_path / "outside.csv")
    before = set((server.home / "runs").iterdir())
    for spec, data, name, field, words in [
        (SPEC | {"target": "why"}, DATA, "t.csv", "target", "the spec, line 3: target: the data have no column 'why'"),
        (SPEC | {"plugins": [str(code)]}, DATA, "t.csv", "plugins", "runs no code"),
        (SPEC | {"data": str(outside)}, None, "", "data", "outside"),
        (SPEC | {"inputs": {"file": "signal"}}, DATA.assign(file=str(outside)), "t.csv", "data", "outside"),
        (SPEC, archive({"../t.csv": "a"}), "t.zip", "data", "lies outside"),
        (SPEC, archive({link: str(outside)}), "t.zip", "data", "is a link"),
        (SPEC, archive({"t.csv": "0" * 2_000_000}), "t.zip", "data", "1 MB at most"),
        (SPEC, b"no table", "../../t.xlsx", "data", "t.xlsx"),
        (SPEC, b"0" * 1_100_000, "t.csv", "data", "up to 1 MB"),
    ]:
        response = send(ana, spec, data, name)
        assert response.status_code == (413 if "up to" in words else 422)
        assert (response.json()["field"], words in response.json()["error"]) == (field, True), response.text
        assert str(server.home) not in response.text
    assert not (tmp_path / "ran").exists()
    assert set((server.home / "runs").iterdir()) == before


@pytest.mark.parametrize(
    ("limit", "words"), [({"most_seconds": 0.01}, "limit of 0.01 s"), ({"most_gigabytes": 0.01}, "memory")]
)
def test_the_operators_limits_stop_a_job(limit, words, tmp_path):
    (place := Place(tmp_path)).save(
        io.BytesIO(json.dumps(SPEC).encode()), io.BytesIO(b"a,y\n" + b"1,0\n" * 3_000_000), "t.csv"
    )
    with pytest.raises(RefusalError, match=words):
        Sandboxed(work.train, place, settings := Settings(home=tmp_path, **limit)).result(settings.most_seconds)


def test_the_queue_is_fair_survives_a_kill_and_forgets_what_is_deleted(server, ana, done):
    ben = server.client("ben")
    sent = [
        (who, f"runs/{send(who, spec, DATA).json()['id']}")
        for who, spec in ((ana, SLOW), (ana, SPEC), (ana, SPEC), (ben, SPEC))
    ]
    assert [who.get(path).json()["status"] for who, path in sent] == ["running", *["queued"] * 3]
    assert ana.get(f"{sent[1][1]}/report").status_code == 409
    assert ana.post(f"{sent[0][1]}/cancel").json()["status"] == "cancelled"
    until(lambda: ben.get(sent[3][1]).json()["status"], "queued".__ne__)
    assert ana.get(sent[1][1]).json()["status"] == "queued"
    server.kill()
    server.start()
    expected = ana.get(done).json()["result"]["estimate"]
    assert [ended(who, path)["result"]["estimate"] for who, path in sent[1:]] == [expected] * 3
    assert ana.get(sent[0][1]).json()["status"] == "cancelled"
    for who, path in sent:
        assert who.delete(path).is_success
        assert not (server.home / path).exists()
        assert who.get(path).status_code == 404


def test_a_champion_keeps_its_address_and_each_decision_is_logged(server, ana, webhook):
    ended(ana, path := f"runs/{send(ana, SPEC, DATA).json()['id']}")
    assert ana.post(f"{path}/triage").status_code == 202
    assert ended(ana, f"{path}/triage", "job")["champion"] == 1
    newer = pd.concat([DATA, cohort("classification", 150, 1).eval("age = age + 25")])
    assert ana.post(f"{path}/data", files={"data": ("t.csv", b"a,b\n1,2")}).status_code == 422
    assert ana.post(f"{path}/data", files={"data": ("t.csv", newer.to_csv(index=False))}).json()["rows"] == 270
    with closing(Store(server.home)) as store:  # the night comes
        store.change("UPDATE runs SET due = 0")
    send(ana, SPEC, DATA)
    until(lambda: ana.get(f"{path}/triage").json(), lambda state: len(state["runs"]) == 2 and state["job"] == "done")
    (state,) = (operator := server.client("operator")).get("triage").json()["specs"]
    assert ("drifted", "age") in [(each["kind"], each["subject"]) for each in state["alerts"]]
    assert (state["champion"], len(webhook.taken)) == (1, len(state["alerts"]))
    assert operator.post(f"{path}/triage/promote", json={"why": " "}).status_code == 422

    with ThreadPoolExecutor(2) as pool:
        answers = []
        for action, champion in (("promote", 2), ("rollback", 1), ("promote", 2)):
            answers += [pool.submit(ana.post, f"{path}/champion/predict", json=ROWS) for _ in range(20)]
            assert (
                operator.post(f"{path}/triage/{action}", json={"why": "Older intake."}).json()["champion"] == champion
            )
            assert ana.post(f"{path}/champion/predict", json=ROWS).json()["run"] == champion
    assert {each.result().status_code for each in answers} == {200}
    log = [(each["by"], each["action"], each["why"]) for each in ana.get(f"{path}/triage").json()["actions"]]
    assert (log[0][0], log[2]) == ("triage", ("operator", "rollback", "Older intake."))


def test_submit_sends_a_manifest_with_its_files(server, ana, cli, tmp_path):
    (tmp_path / "signals").mkdir()
    for row in range(40):
        cohort("regression", 30, row)[["age", "marker"]].to_csv(tmp_path / f"signals/{row}.csv", index=False)
    DATA[:40].assign(file=[f"signals/{row}.csv" for row in range(40)]).to_csv(tmp_path / "list.csv", index=False)
    (tmp_path / "s.yaml").write_text(json.dumps(SPEC | {"data": "list.csv", "inputs": {"file": "signal"}, "trials": 1}))
    command = ["submit", "s.yaml", "--to", server.url, "--wait"]
    assert "does not know" in cli(*command, status=2, env={"ADVISOR_TOKEN": "wrong"}).stderr
    found = cli(*command, "--json", env={"ADVISOR_TOKEN": server.tokens["ana"]}).json
    assert found["result"]["estimate"] == advisor.run(tmp_path / "s.yaml", jobs=1).estimate
    assert "reads files" in ana.post(f"runs/{found['id']}/predict", json=ROWS).json()["error"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_a_researcher_needs_no_terminal(server, browser_page, tmp_path):
    page, client, hostile = browser_page, server.client("fay"), "<img src=x onerror=alert(1)>"
    DATA.rename(columns={"albumin": hostile}).assign(same="a").to_csv(tmp_path / "ward.csv", index=False)
    page.set_default_timeout(90_000)
    page.goto(server.url)
    page.get_by_label("Your token").fill(server.tokens["fay"])
    page.keyboard.press("Enter")
    page.get_by_role("link", name="New study").first.click()
    page.get_by_label("Table", exact=True).set_input_files(tmp_path / "ward.csv")
    (outcome := page.get_by_label("Outcome", exact=True)).select_option("same")
    page.locator(f"#{outcome.get_attribute('aria-describedby')}", has_text="same").wait_for()
    outcome.select_option("y")
    page.get_by_label("The value to predict").select_option("ill")
    page.get_by_label("Patient number").select_option("record")
    page.get_by_text("More", exact=True).click()
    page.get_by_label("Further keys").fill("models: logistic")
    page.get_by_label("Further keys").blur()
    page.locator("dt", has_text="Riley").wait_for()
    page.get_by_role("button", name="Start the run").click()
    page.get_by_text("Try a patient").wait_for()
    patient = {"age": 71, "marker": 1.2, hostile: 4}
    for name, value in patient.items():
        page.get_by_label(name, exact=True).fill(str(value))
    page.get_by_label("stage").select_option("III")
    page.get_by_role("button", name="Predict").click()
    path = page.url.partition("#/")[2]
    (expected,) = client.post(f"{path}/predict", json={"rows": [patient | {"stage": "III"}]}).json()["rows"]
    assert float(page.locator(".figure").get_attribute("data-value")) == expected["p_ill"]
    assert "120" in page.frame_locator("iframe").locator("body").inner_text()
    with page.expect_download() as download:
        page.get_by_role("button", name="Bedside calculator").click()
    assert "Calculator: y" in download.value.path().read_text()
    assert page.locator("img").count() == 0
    page.get_by_role("link", name="Set it up").click()
    page.get_by_role("button", name="Enrol this run").click()
    page.get_by_text("triage promoted run 1").wait_for()
    page.goto(f"{server.url}/#/{path}")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    page.get_by_text("Nothing yet.").wait_for()
    assert not (server.home / path).exists()

// Nightly triage: the standing alerts of all enrolled runs, and one run's trend and champion.
async function alertsView() {
  const { specs } = await api("GET", "triage");
  const rows = specs.map((each) => [element("a", { href: `#/triage/${each.id}` }, each.name), each.owner, tag(each.status ?? each.job),
    each.runs.find((run) => run.champion)?.score ?? "", warnings([each.error, ...each.alerts.map((alert) => alert.reason)].filter(Boolean))]);
  return [title("Triage"), card(null, rows.length ? table(["Run", "Owner", "Last night", "Champion", "Standing alerts"], rows) : note("No run is enrolled. Open a finished run to set it up."))];
}

async function triageView(id) {
  const path = `runs/${id}`, ask = () => api("GET", `${path}/triage`), state = await ask(), isOwn = state.owner === me.name, decides = isOwn || me.admin;
  const wrong = problem(), isBusy = ["queued", "running"].includes(state.job), night = () => api("POST", `${path}/triage`).then(show);
  const head = title(`${state.name}: triage`, tag(isBusy ? state.job : state.status), isOwn && element("a", { href: `#/${path}` }, "The run"));
  if (isBusy) follow(head, ask, state, show);
  if (!state.enrolled) {
    return [head, card(null, element("p", {}, "Each night that its table has changed, the run is trained again and judged against its champion on the new patients. Drift and a fall in performance raise an alert."),
      isOwn && button("Enrol this run", night, saying(wrong), "main"), wrong)];
  }
  const why = field("Reason, for the log", element("input", { maxlength: 2000 })), told = element("div", { role: "status" });
  const decision = (label, action, run) => button(label, async () => {
    if (!why.control.value.trim()) throw new Refusal("Say why first.");
    await api("POST", `${path}/triage/${action}`, { why: why.control.value, run });
    show();
  }, why.say);
  const count = (action) => state.actions.filter((each) => each.action === action).length;
  const data = field("Newer table", element("input", { type: "file" }), "The whole table, old rows and new. It replaces the last one.");
  data.control.onchange = () => data.control.files.length && attempt(async () => {
    fill(told, note("Checking…"));
    const found = await api("POST", `${path}/data`, formOf({ data: data.control.files[0] })).finally(() => fill(told));
    fill(told, note(`${found.rows.toLocaleString("en")} rows are in, for tonight.`), warnings(found.warnings));
  }, data.say);
  const runs = state.runs.toReversed().map((each) => [`${each.number}`, when(each.date), `${each.rows}`, each.score,
    each.champion ? "champion" : decides && !each.pruned && decision(`Promote run ${each.number}`, "promote", each.number)]);
  return [head,
    card("The last night", element("p", {}, prose(state.reason || "The first night is under way.")), warnings([state.error, ...state.alerts.map((each) => each.reason)].filter(Boolean)),
      decides && state.status && [why.markup, row(state.alerts.length > 0 && decision("Acknowledge", "acknowledge"), count("promote") - count("rollback") > 1 && decision("Roll back", "rollback"))]),
    state.trend && card("Trend", element("img", { src: state.trend, alt: "Each run's score with its interval, as in the table below" }), table(["Run", "Date", "Rows", "Score", ""], runs)),
    element("div", { class: "two" },
      isOwn && card("New data", data.markup, told, row(button("Triage now", night, saying(wrong), "main"),
        button("Stop triage", () => api("DELETE", `${path}/triage`).then(show), saying(wrong))), wrong),
      card("Champion and log", note("Programs get the champion's predictions from ", element("code", {}, `POST /api/${path}/champion/predict`), "."),
        element("ul", {}, state.actions.toReversed().map((each) => element("li", {}, each.text)))))];
}

// Signing in, the list of runs, the people, and which view the address asks for.
let me = null, showing = 0;

function signInView() {
  const token = field("Your token", element("input", { type: "password", autocomplete: "current-password" }), "The operator gives you one.");
  const form = element("form", { class: "card narrow" }, element("h1", {}, "Sign in"), token.markup, element("button", { class: "main" }, "Sign in"));
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(() => api("POST", "session", null, { Authorization: `Bearer ${encodeURIComponent(token.control.value.trim())}` }).then(show),
      (text, error) => token.say(error?.status === 401 ? "This token is not known here." : text));
  };
  return form;
}

async function runsView() {
  const ask = () => api("GET", "runs"), found = await ask(), head = title("Runs", element("a", { class: "button main", href: "#/new" }, "New study"));
  if (found.runs.some((each) => ["queued", "running"].includes(each.status))) follow(head, ask, found, show);
  const rows = found.runs.map((each) => [element("a", { href: `#/runs/${each.id}` }, each.name), tag(each.status), each.score ?? "", each.owner, when(each.submitted)]);
  return [head, card(null, rows.length ? table(["Run", "Status", "Score", "Owner", "Submitted"], rows)
    : element("p", {}, "Nothing yet. A new study takes a table and an outcome, and tells you what the sample can support before anything is trained."))];
}

async function peopleView() {
  const name = field("Name", element("input")), told = element("div", { role: "status" }), list = element("div");
  const refresh = async () => fill(list, table(["Name", "Role"], (await api("GET", "users")).users.map((each) => [each.name, !each.active ? "removed" : each.admin ? "operator" : "user"])));
  const add = button("Add", async () => {
    const user = await api("POST", "users", { name: name.control.value.trim() });
    fill(told, element("p", {}, `The token of ${user.name}, which is shown only now: `, element("code", {}, user.token)));
    await refresh();
  }, name.say, "main");
  await refresh();
  return [title("People"), element("div", { class: "two" }, card(null, list), card("Add a person", name.markup, add, told))];
}

async function show() {
  const turn = ++showing, [, place = "", id] = location.hash.split("/"), wrong = problem();
  const views = id ? { runs: runView, triage: triageView } : { new: studyView, triage: alertsView, people: peopleView };
  me = await api("GET", "session").catch(() => null);
  const view = !me ? signInView() : await attempt(() => (Object.hasOwn(views, place) ? views[place] : runsView)(encodeURIComponent(id)), saying(wrong));
  if (turn !== showing) return;
  const links = { "": "Runs", new: "New study", triage: "Triage", ...(me?.admin && { people: "People" }) };
  fill(document.querySelector("nav"), me && [
    Object.entries(links).map(([to, text]) => element("a", { href: `#/${to}`, "aria-current": to === place && "page" }, text)),
    element("span", { class: "note" }, me.name), button("Sign out", () => api("DELETE", "session").then(show), () => {})]);
  fill(document.querySelector("main"), view ?? element("div", { class: "card narrow" }, wrong));
  document.title = `${document.querySelector("h1")?.textContent ?? "Not found"} · advisor`;
}

onhashchange = () => show().then(() => document.querySelector("main").focus({ preventScroll: true }));
show();

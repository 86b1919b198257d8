// What the views share: requests, and small pieces of markup.
class Refusal extends Error {}

async function request(method, path, body, headers = {}) {
  const isJson = body && !(body instanceof FormData);
  headers = { "X-Advisor": "1", ...(isJson && { "Content-Type": "application/json" }), ...headers };
  const response = await fetch(`api/${path}`, { method, headers, body: isJson ? JSON.stringify(body) : body }).catch(() => {
    throw new Refusal(body && !isJson ? "The server did not take it. It may be away, or the file too large or changed since you chose it." : "The server does not answer.");
  });
  if (response.ok) return response;
  const said = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw Object.assign(new Refusal(said.error), { field: said.field, status: response.status });
}
const api = async (...given) => (await request(...given)).json();

function formOf(parts) {
  const form = new FormData();
  for (const [name, value] of Object.entries(parts)) form.append(name, value);
  return form;
}

// Text in which `this` is code.
const prose = (text) => text.split("`").map((part, at) => (at % 2 ? element("code", {}, part) : part));
const note = (...text) => element("p", { class: "note" }, text);
const warnings = (texts) => texts.map((each) => element("p", { class: "warning" }, prose(each)));
const tag = (status) => status && element("span", { class: `tag ${status}` }, status);
const card = (title, ...children) => element("section", { class: "card" }, title && element("h2", {}, title), children);
const title = (text, ...others) => element("div", { class: "title" }, element("h1", {}, text), others);
const row = (...children) => element("div", { class: "row" }, children);
const problem = () => element("p", { class: "problem", role: "alert" });
const when = (date) => new Date(date).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const fill = (parent, ...children) => parent.replaceChildren(...element("div", {}, children).childNodes);

function table(heads, rows) {
  return element("div", { class: "scroll" }, element("table", {},
    element("thead", {}, element("tr", {}, heads.map((each) => element("th", { scope: "col" }, each)))),
    element("tbody", {}, rows.map((cells) => element("tr", {}, cells.map((each) => element("td", {}, each)))))));
}

const adviceOf = (sections) => sections.map(({ heading, lines }) => [
  element("h3", {}, heading),
  element("dl", {}, lines.map(([head, text]) => [element("dt", {}, head), element("dd", {}, prose(text))]))]);

let fieldCount = 0;
// A labelled control. `say(text)` shows a refusal beside it, or clears it.
function field(label, control, hint) {
  const wrong = problem();
  control.id = `control-${++fieldCount}`;
  control.setAttribute("aria-describedby", (wrong.id = `${control.id}-problem`));
  const markup = element("div", { class: "field" }, element("label", { for: control.id }, label), control, wrong, hint && note(prose(hint)));
  function say(text = "") {
    fill(wrong, prose(text));
    control.setAttribute("aria-invalid", !!text);
    if (text) markup.closest("details")?.setAttribute("open", "");
  }
  return { control, markup, say };
}

// Does `work`, and gives any refusal to `say`.
async function attempt(work, say) {
  say("");
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    say(error.message, error);
  }
}

function button(label, work, say, kind) {
  const made = element("button", { type: "button", class: kind }, label);
  made.onclick = async () => {
    made.disabled = true;
    await attempt(work, say);
    made.disabled = false;
  };
  return made;
}
const saying = (place) => (text) => fill(place, prose(text));

// Asks every second until the answer changes, or until `anchor` has left the page.
function follow(anchor, ask, before, changed) {
  setTimeout(async () => {
    if (!anchor.isConnected) return;
    const now = await ask().catch((error) => (error.status < 500 ? null : before));
    if (!anchor.isConnected) return;
    if (JSON.stringify(now) === JSON.stringify(before)) follow(anchor, ask, before, changed);
    else changed(now);
  }, 1000);
}

// The bedside page: reads the form, and shows the prediction and each item's share.
const model = JSON.parse(document.getElementById("model").textContent);
const form = document.querySelector("form"), answer = document.getElementById("answer");
const asked = model.fields.filter((each) => each.asked).map(patientField);
const usual = (field) => field.typical ?? (field.levels ? "" : NaN);

function pointsOf(item, value) {
  if (item.levels) return Object.hasOwn(item.levels, value) ? item.levels[value] : item.if_missing;
  return Number.isNaN(value) ? item.if_missing : item.points[item.cuts.filter((cut) => value >= cut).length];
}

// An item's share is its points, or else how far the prediction would move if it alone were typical.
function shares(outcome, column, patient, values) {
  const items = new Map(outcome.items.map((each) => [each.feature, each]));
  const byPoints = items.size > 0 && [...items.keys()].every((name) => patient.has(name));
  const rows = asked.map(({ field }, at) => {
    const item = byPoints && items.get(field.name), change = values[0] - values[at + 1];
    const size = byPoints ? (item ? pointsOf(item, patient.get(field.name)) : 0) : change * (outcome.is_risk ? 100 : 1);
    return { field, size, text: byPoints ? `${size}` : `${size < 0 ? "−" : "+"}${outcome.is_risk ? Math.abs(size).toFixed(1) : Math.abs(size).toPrecision(2)}` };
  });
  const largest = Math.max(...rows.map(({ size }) => Math.abs(size)), 1e-12);
  const caption = byPoints ? "Points" : `${outcome.shown[column]}: change${outcome.is_risk ? " in percentage points" : ""} due to each item, against a typical value`;
  return element("table", {}, element("caption", {}, caption), rows.map(({ field, size, text }) => {
    const bar = element("span", { class: size < 0 ? "bar lower" : "bar" });
    bar.style.width = `${(100 * Math.abs(size)) / largest}%`;
    return element("tr", {}, element("th", { scope: "row" }, field.label), element("td", {}, text), element("td", { "aria-hidden": "true" }, bar));
  }));
}

function show() {
  const read = asked.map((each) => each.read()), lacking = asked.filter((_, at) => read[at].lacking);
  if (read.some((each) => each.wrong)) return answer.replaceChildren(element("p", { class: "problem" }, "No prediction: a value cannot be right."));
  if (lacking.length) return answer.replaceChildren(element("p", { class: "note" }, `Still to enter: ${lacking.map((each) => each.field.label).join(", ")}.`));
  const patient = new Map(model.fields.map((each) => [each.name, usual(each)]));
  asked.forEach(({ field }, at) => patient.set(field.name, read[at].value));
  const columns = evaluate(model.graph, [patient, ...asked.map(({ field }) => new Map(patient).set(field.name, usual(field)))]);
  answer.replaceChildren(...model.outcomes.map((outcome) => {
    const get = (column) => columns.get(outcome.prefix + column)?.[0];
    return element("section", {}, model.outcomes.length > 1 && element("h2", {}, outcome.name),
      get("points") != null && element("div", { class: "figure", "data-column": "points", "data-value": get("points") }, element("span", {}, "Total points"), element("output", {}, `${get("points")}`)),
      outcome.columns.map((column) => figureOf(outcome.shown[column], column, get, outcome.is_risk)),
      shares(outcome, outcome.headline, patient, columns.get(outcome.prefix + outcome.headline)));
  }));
}

document.getElementById("fields").append(...asked.map((each) => each.markup));
form.oninput = show;
form.onsubmit = (event) => { event.preventDefault(); show(); answer.focus(); };
form.onreset = () => setTimeout(show);
show();

// One run: its progress, and then its advice, a patient to try, its exports and its report.
function patientCard(path, model) {
  const fields = model.fields.map(patientField), answer = element("div", { role: "status", id: "answer" }), wrong = problem();
  const form = element("form", { novalidate: true }, element("div", { class: "fields" }, fields.map((each) => each.markup)), element("button", { class: "main" }, "Predict"), wrong);
  form.oninput = () => fill(answer);
  form.onsubmit = (event) => {
    event.preventDefault();
    const read = fields.map((each) => each.read()), lacking = fields.filter((_, at) => read[at].lacking);
    if (read.some((each) => each.wrong)) return fill(wrong, "No prediction: a value cannot be right.");
    if (lacking.length) return fill(wrong, `Still to enter: ${lacking.map((each) => each.field.label).join(", ")}.`);
    const patient = Object.fromEntries(fields.map((each, at) => [each.field.name, read[at].value]));
    attempt(async () => {
      const [found] = (await api("POST", `${path}/predict`, { rows: [patient] })).rows;
      fill(answer, element("p"), model.shown.map((each) => figureOf(each.label, each.column, (name) => found[name], each.is_risk)),
        warnings([found.warning, found.flags].filter(Boolean)));
    }, saying(wrong));
  };
  return card("Try a patient", form, answer);
}

function exportCard(path) {
  const wrong = problem(), told = element("div", { role: "status" });
  const formats = { calculator: "Bedside calculator", onnx: "ONNX", mlflow: "MLflow" };
  async function download(format) {
    const response = await request("GET", `${path}/export?format=${format}`), model = response.headers.get("x-advisor-model");
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: response.headers.get("content-disposition").split('"')[1] }).click();
    fill(told, note(model === "recommended" ? "This is the recommended model." : `This is the ${model} model, since this format cannot hold the recommended one. The report gives its score.`));
  }
  return card("Take it with you", row(Object.entries(formats).map(([format, label]) => button(label, () => download(format), saying(wrong)))), wrong, told);
}

async function sharingCard(run) {
  const wrong = problem(), others = (await api("GET", "users")).users.filter((each) => each.name !== run.owner && (each.active || run.shared_with.includes(each.name)));
  const boxes = others.map(({ name }) => element("input", { type: "checkbox", value: name, checked: run.shared_with.includes(name) }));
  const ticks = element("div", { class: "ticks" }, boxes.map((box) => element("label", {}, box, ` ${box.value}`)));
  ticks.onchange = () => attempt(() => api("PUT", `runs/${run.id}/shares`, { users: boxes.filter((each) => each.checked).map((each) => each.value) }), saying(wrong));
  return card("Share", note(others.length ? "They get the report, predictions and exports, and never your table." : "Nobody else has an account yet."), ticks, wrong);
}

function progressCard(run, path) {
  const bar = element("progress", { "aria-label": "Progress" }), text = element("p", { role: "status" }), made = card(null, text, bar, note("You can close this page; the run goes on."));
  function update(now) {
    if (!now || !["queued", "running"].includes(now.status)) return show();
    if (now.progress) Object.assign(bar, { max: now.progress.planned, value: now.progress.finished });
    fill(text, now.status === "queued" ? "Waiting for its turn." : now.progress ? `Validated ${now.progress.finished} of ${now.progress.planned} models.` : "Screening the models.");
    document.querySelector(".title .tag")?.replaceWith(tag(now.status));
    follow(made, () => api("GET", path), now, update);
  }
  update(run);
  return made;
}

async function runView(id) {
  const path = `runs/${id}`, run = await api("GET", path), isOwn = run.owner === me.name, isActive = ["queued", "running"].includes(run.status), wrong = problem();
  const cancel = button("Cancel", () => api("POST", `${path}/cancel`).then(show), saying(wrong));
  const remove = button("Delete", async () => {
    if (!confirm("Delete this run with its data, its models and its triage history?")) return;
    await api("DELETE", path);
    location.hash = "#/";
  }, saying(wrong), "danger");
  const head = [title(run.name, tag(run.status), isOwn && isActive && cancel, isOwn && remove), wrong];
  if (isActive) return [head, progressCard(run, path)];
  if (run.status !== "done") return [head, card(null, element("p", {}, prose(run.error ?? "This run was cancelled.")))];
  const model = await api("GET", `${path}/model`);
  return [head, card(null, adviceOf(model.advice), warnings(model.warnings)),
    element("div", { class: "two" }, model.fields && patientCard(path, model),
      element("div", {}, model.fields && exportCard(path), isOwn && await sharingCard(run),
        (isOwn || run.enrolled) && card("Nightly triage", note("As new patients arrive, retrain each night and watch for drift."),
          element("a", { class: "button", href: `#/triage/${id}` }, run.enrolled ? "See its triage" : "Set it up")))),
    card("The report", element("p", {}, element("a", { href: `api/${path}/report`, target: "_blank" }, "Open it in a tab of its own")),
      element("iframe", { src: `api/${path}/report`, title: "The report", sandbox: "allow-downloads" }))];
}

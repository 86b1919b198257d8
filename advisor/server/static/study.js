// A new study: the table, the question, and what the check and the forecast say before anything is trained.
const TASKS = { classification: "A class, such as yes or no", regression: "A number", survival: "The time until an event" };

function studyView() {
  const select = (options = {}) => element("select", {}, Object.entries(options).map(([value, text]) => element("option", { value }, text)));
  const offer = (control, values, none) => fill(control, element("option", { value: "" }, none), values.map((each) => element("option", { value: each }, each)));
  const tick = (name, checked) => element("input", { type: "checkbox", value: name, checked });
  const fields = {
    data: field("Table", element("input", { type: "file" }), "CSV, Excel, SPSS, Stata, SAS or Parquet, with a row for each patient or visit."),
    sheet: field("Sheet", element("input")),
    decimal: field("Decimal mark", select({ "": "Find it out", ".": "Point", ",": "Comma" })),
    encoding: field("Encoding", element("input")),
    task: field("What do you want to predict?", select(TASKS)),
    target: field("Outcome", select()),
    time: field("Follow-up time", select()),
    event: field("Event", select()),
    positive: field("The value to predict", select()),
    id: field("Patient number", select(), "Never a predictor. Triage needs it to know who is new."),
    effort: field("Effort", select({ normal: "Normal", quick: "Quick", thorough: "Thorough" })),
    spec: field("Further keys of the spec", element("textarea", { rows: 4, spellcheck: "false" }), "YAML, such as `horizons: [365]`. A key here replaces the form's."),
    name: field("Name of the run", element("input", { maxlength: 200 })),
  };
  const value = (key) => fields[key].control.value, markup = (...keys) => keys.map((key) => fields[key].markup);
  const predictors = element("div", { class: "ticks" }), leftOut = problem(), extras = { intervals: tick(), points: tick() };
  const size = note(), verdict = element("div", { role: "status" }, note("Choose a table and an outcome. Nothing is trained or kept until you start the run."));
  const start = button("Start the run", async () => {
    location.hash = `#/runs/${(await api("POST", "runs", formOf({ ...upload(), name: value("name") }))).id}`;
  }, refuse, "main");
  const question = element("div", { hidden: true },
    card("2. The question", markup("task"), element("div", { class: "fields" }, markup("target", "time", "event", "positive", "id")),
      element("fieldset", {}, element("legend", {}, "Predictors"), note("Untick whatever is not known when the prediction is made."), predictors, leftOut),
      element("fieldset", {}, element("legend", {}, "Also"), element("div", { class: "ticks" },
        element("label", {}, extras.intervals, " An interval for each patient"), element("label", {}, extras.points, " A points score"))),
      element("details", {}, element("summary", {}, "More"), markup("effort", "spec"))));
  let columns = [], latest = 0;

  const roles = () => (value("task") === "survival" ? ["time", "event"] : ["target"]);
  const chosen = () => [...roles(), "id"].map(value);

  function upload() {
    const keys = Object.fromEntries(["task", ...roles(), "positive", "id", "effort", "sheet", "decimal", "encoding"].map((key) => [key, value(key)]));
    const ignore = [...predictors.querySelectorAll("input:not(:checked)")].map((each) => each.value).filter((each) => !chosen().includes(each));
    // A number that repeats is a patient with several rows, who must stay on one side of every split.
    if (columns.find((each) => each.name === keys.id)?.repeats) [keys.group, keys.id] = [keys.id, ""];
    Object.assign(keys, { ignore: ignore.length && ignore, intervals: extras.intervals.checked, points: extras.points.checked });
    const lines = Object.entries(keys).filter(([key, own]) => own && !new RegExp(`^${key}\\s*:`, "m").test(value("spec")));
    const text = [value("spec"), ...lines.map(([key, own]) => `${key}: ${JSON.stringify(own)}`)].join("\n");
    return { spec: new File([text], "spec.yaml"), data: fields.data.control.files[0] };
  }

  // A refusal goes beside its key's field, or else beside the field of a column that it names.
  function refuse(text, error = {}) {
    Object.values(fields).forEach((each) => each.say());
    fill(leftOut);
    if (!text) return;
    const typed = new RegExp(`^${(error.field ?? "").replace(/\W/g, ".")}\\s*:`, "m").test(value("spec"));
    const names = (name) => name && text.includes(`'${name}'`), plain = typed || error.field === "spec" ? text : text.replace(/^the spec(, line \d+)?: (\S+: )?/, "");
    const key = typed ? "spec" : error.field === "group" ? "id" : error.field;
    if (key in extras || key === "ignore" || (key === "data" && columns.some(({ name }) => names(name) && !chosen().includes(name)))) fill(leftOut, prose(plain));
    else if (key && key !== "data") (fields[key]?.markup.hidden === false ? fields[key] : fields.spec).say(plain);
    else fields[[...roles(), "id"].find((role) => names(value(role))) ?? "data"].say(plain);
    fill(verdict, note("Something needs a change first. The message is beside it."));
  }

  async function check() {
    const turn = ++latest, isReady = roles().every(value);
    for (const key of ["target", "time", "event"]) fields[key].markup.hidden = !roles().includes(key);
    for (const box of predictors.querySelectorAll("input")) box.parentNode.hidden = chosen().includes(box.value);
    start.disabled = true;
    verdict.setAttribute("aria-busy", isReady);
    if (!isReady) return refuse(""), fill(verdict, note("Now choose the outcome."));
    await new Promise((resume) => setTimeout(resume, 250));
    if (turn !== latest) return;
    const found = await attempt(() => api("POST", "check", formOf(upload())), (...said) => turn === latest && refuse(...said));
    if (turn !== latest) return;
    verdict.setAttribute("aria-busy", false);
    if (!found) return;
    start.disabled = false;
    fill(verdict, adviceOf(found.advice), warnings(found.check.warnings), element("details", {}, element("summary", {}, "How each column was read"),
      table(["Column", "Role", "Type", "Missing"], found.check.columns.map((each) => [each.name, each.role, each.type, `${each.missing}`]))));
  }

  function offerPositive() {
    const levels = columns.find((each) => each.name === value(roles().at(-1)))?.levels;
    offer(fields.positive.control, levels ?? [], "Find it out");
    fields.positive.markup.hidden = value("task") === "regression" || !levels || (value("task") === "classification" && levels.length > 2);
  }

  async function read() {
    const [data] = fields.data.control.files, turn = ++latest;
    [columns, question.hidden, start.disabled] = [[], true, true];
    if (!data) return;
    fill(size, "Reading…");
    const reading = formOf({ data, sheet: value("sheet"), decimal: value("decimal"), encoding: value("encoding") });
    const found = await attempt(() => api("POST", "columns", reading), refuse);
    if (turn !== latest) return;
    fill(size, found && `${found.rows.toLocaleString("en")} rows and ${found.columns.length} columns.`);
    if (!found) return fields.sheet.markup.closest("details").setAttribute("open", "");
    const names = (columns = found.columns).map((each) => each.name);
    for (const key of ["target", "time", "event", "id"]) offer(fields[key].control, names, key === "id" ? "None" : "Choose a column");
    fill(predictors, names.map((name) => element("label", {}, tick(name, true), ` ${name}`)));
    fields.name.control.value = data.name.replace(/\.\w+$/, "");
    question.hidden = false;
    offerPositive();
    check();
  }

  question.onchange = ({ target }) => {
    const outcome = target === fields.target.control && columns.find((each) => each.name === target.value);
    if (outcome) fields.task.control.value = outcome.numeric && !outcome.levels ? "regression" : "classification";
    if (["task", "target", "event"].some((key) => fields[key].control === target)) offerPositive();
    check();
  };
  const source = card("1. The data", markup("data"), size,
    element("details", {}, element("summary", {}, "How to read the file"), element("div", { class: "fields" }, markup("sheet", "decimal", "encoding"))));
  source.onchange = read;
  start.disabled = true;
  return [title("New study"), element("div", { class: "two" }, element("div", {}, source, question),
    card("3. What the sample can support", verdict, markup("name"), row(start)))];
}

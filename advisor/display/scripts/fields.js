// A form for one patient, shared by the calculator and the server's page. Users' text is only ever set as text.
function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("on")) made[key] = value;
    else if (value !== false && value != null) made.setAttribute(key, value === true ? "" : value);
  }
  made.append(...children.flat(Infinity).filter((each) => each !== false && each != null));
  return made;
}

// The field's markup, and `read()`, which gives its value or shows what is wrong with it.
function patientField(field, number) {
  const id = `field-${number}`, choices = field.levels ?? field.choices, problem = element("p", { id: `${id}-problem`, class: "problem" });
  const shared = { id, name: field.name, "aria-describedby": problem.id, required: !field.optional };
  const control = choices
    ? element("select", shared, element("option", { value: "" }, field.optional ? "unknown" : "choose"),
      choices.map((each) => element("option", { value: each }, each === field.other ? "other" : `${each}`)))
    : element("input", { ...shared, inputmode: field.low < 0 ? "text" : "decimal", autocomplete: "off", placeholder: field.optional ? "unknown" : "" });
  const unit = field.unit ? ` ${field.unit}` : "";

  function read() {
    const text = control.value.trim(), value = field.levels ? control.value : text ? Number(text.replace(",", ".").replace("−", "-")) : NaN;
    let wrong = "";
    if (text && !choices) {
      if (!/^[-−+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(text)) wrong = "Write a plain number.";
      else if (/^[1-9]\d{0,2},\d{3}$/.test(text)) wrong = "Write it with no comma, or with a decimal point.";
      else if (value < field.low || value > field.high) wrong = `This cannot be right for this model, which takes ${field.low} to ${field.high}${unit}. Check the value and its unit.`;
    }
    problem.textContent = wrong;
    control.setAttribute("aria-invalid", !!wrong);
    return { value, wrong: !!wrong, lacking: !text && !field.optional };
  }

  const label = element("label", { for: id }, field.label, field.unit && element("span", { class: "unit" }, ` (${field.unit})`));
  return { field, read, markup: element("div", { class: "field" }, label, control, problem) };
}

function percent(risk) {
  return risk < 0.0005 ? "under 0.1%" : risk > 0.9995 ? "over 99.9%" : `${(100 * risk).toFixed(1)}%`;
}

// One prediction with its interval. `get` gives a column's value by name.
function figureOf(label, column, get, isRisk) {
  const shown = (value) => (isRisk ? percent(value) : Number(value.toPrecision(4)).toLocaleString("en", { maximumSignificantDigits: 4 }));
  const [value, low, high] = ["", "_low", "_high"].map((end) => get(column + end));
  return element("div", { class: "figure", "data-column": column, "data-value": value, "data-low": low, "data-high": high },
    element("span", {}, label), element("output", {}, shown(value)),
    low != null && element("span", { class: "note" }, `95% interval ${shown(low)} to ${shown(high)}`));
}

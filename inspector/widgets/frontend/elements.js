// Small builders. Python decides what is shown, and every string from a model is set as text.

const SIGNS = { same: "✓", rounding: "≈", changed: "✕", broken: "✕", "not-run": "?" };

function present(children) {
  return children.flat().filter((child) => child || child === 0);
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...present(children));
  return made;
}

function fill(parent, ...children) {
  parent.replaceChildren(...present(children));
}

function button(label, name, action, className = "") {
  const made = element("button", className, label);
  made.title = name;
  made.setAttribute("aria-label", name);
  made.addEventListener("click", action);
  return made;
}

// A row of buttons of which one is pressed. An option is its value, or its value and its label.
function segments(options, current, choose) {
  return element("span", "oi-segments", present(options).length > 0 && options.filter(Boolean).map((option) => {
    const [value, label = value] = [option].flat();
    const made = button(label, value, () => choose(value));
    made.setAttribute("aria-pressed", value === current);
    return made;
  }));
}

function menu(name, options, current, choose) {
  const made = element("select", "", options.map((option) => new Option(option, option, false, option === current)));
  made.setAttribute("aria-label", name);
  made.addEventListener("change", () => choose(made.value));
  return made;
}

// Python writes names between backticks.
function sentence(text, tag = "span", className = "") {
  return element(tag, className, text.split("`").map((part, i) => (i % 2 ? element("code", "", part) : part)));
}

function swatch({ label, style }) {
  const chip = element("i");
  Object.assign(chip.style, style);
  return element("span", "oi-key", chip, label);
}

function table(className, headings, rows) {
  const cells = (tag, row) => element("tr", "", row.map((content) => element(tag, "", content)));
  return element("table", `oi-table ${className}`, headings && cells("th", headings), rows.map((row) => cells("td", row)));
}

function times(count) {
  return count > 1 ? ` × ${count.toLocaleString("en")}` : "";
}

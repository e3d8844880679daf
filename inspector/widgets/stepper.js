// The widget's face. Python decides what is shown; every string from a model is set as text.

const SMALLEST_OPENING_SCALE = 0.8;
const BADGES = { same: "✓", rounding: "≈", changed: "✕", broken: "✕", "not-run": "?" };

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

function button(label, name, action, className = "") {
  const made = element("button", className, label);
  made.title = name;
  made.setAttribute("aria-label", name);
  made.addEventListener("click", action);
  return made;
}

// Python writes names between backticks.
function sentence(text, tag = "span", className = "") {
  return element(tag, className, ...text.split("`").map((part, i) => (i % 2 ? element("code", "", part) : part)));
}

function pannable(panel, onSelect, onOpen) {
  const sheet = element("div", "oi-sheet");
  sheet.innerHTML = panel.svg; // Graphviz has escaped the labels
  const svg = sheet.querySelector("svg");
  const { width, height } = svg.viewBox.baseVal;
  const size = { width: width * 1.25, height: height * 1.25 };
  svg.setAttribute("width", size.width);
  svg.setAttribute("height", size.height);
  svg.querySelectorAll("title").forEach((title) => title.remove());
  const nodeAt = (i) => svg.querySelector(`[id="v0n${i}"]`);
  const frame = element("div", "oi-frame", sheet);
  frame.tabIndex = 0;

  let [x, y, scale] = [0, 0, 1];
  const place = () => (sheet.style.transform = `translate(${x}px, ${y}px) scale(${scale})`);
  function zoom(factor, cx = frame.clientWidth / 2, cy = frame.clientHeight / 2) {
    const next = Math.min(6, Math.max(0.05, scale * factor));
    [x, y, scale] = [cx - ((cx - x) * next) / scale, cy - ((cy - y) * next) / scale, next];
    place();
  }
  function fit(smallest) {
    const [w, h] = [frame.clientWidth, frame.clientHeight];
    scale = Math.max(smallest, Math.min(1, w / size.width, h / size.height));
    [x, y] = [(w - size.width * scale) / 2, Math.max(0, (h - size.height * scale) / 2)];
    place();
    // What does not fit is shifted so that the change is in sight.
    const box = panel.marked.length && nodeAt(panel.marked[0]).getBoundingClientRect();
    const outer = frame.getBoundingClientRect();
    const shifted = (at, offset, room, extent) => (extent > room ? Math.min(0, Math.max(room - extent, at + room / 2 - offset)) : at);
    if (box) x = shifted(x, box.x + box.width / 2 - outer.x, w, size.width * scale);
    if (box) y = shifted(y, box.y + box.height / 2 - outer.y, h, size.height * scale);
    place();
  }

  // A bare wheel scrolls the notebook until the picture has been clicked.
  frame.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey && document.activeElement !== frame) return;
    event.preventDefault();
    const outer = frame.getBoundingClientRect();
    zoom(Math.exp(-event.deltaY / 500), event.clientX - outer.x, event.clientY - outer.y);
  }, { passive: false });
  let grip = null;
  frame.addEventListener("pointerdown", (event) => (grip = { x: event.clientX - x, y: event.clientY - y }));
  frame.addEventListener("pointermove", (event) => {
    if (!grip || !event.buttons) return;
    const next = [event.clientX - grip.x, event.clientY - grip.y];
    // Capturing before a drag has begun would swallow clicks on nodes.
    if (!frame.hasPointerCapture(event.pointerId) && Math.hypot(next[0] - x, next[1] - y) < 4) return;
    frame.setPointerCapture(event.pointerId);
    [x, y] = next;
    place();
  });
  frame.addEventListener("lostpointercapture", () => (grip = null));
  panel.nodes.forEach((node, i) => {
    nodeAt(i).classList.add("oi-node");
    nodeAt(i).addEventListener("click", () => onSelect(node));
    nodeAt(i).addEventListener("dblclick", () => onOpen(node));
  });

  const tools = element("div", "oi-zoom",
    button("+", "zoom in", () => zoom(1.3)), button("−", "zoom out", () => zoom(1 / 1.3)), button("fit", "fit", () => fit(0)));
  const figure = element("figure", "oi-panel", element("figcaption", "", panel.title, tools), frame);
  // A notebook may attach the widget long after it is rendered.
  const sized = new ResizeObserver(() => frame.clientWidth && fit(SMALLEST_OPENING_SCALE));
  sized.observe(frame);
  return { figure, release: () => sized.disconnect() };
}

function valueTable(table, result) {
  const strip = (items) => element("div", "oi-values", ...items);
  const plain = (texts) => strip(texts.map((text) => element("span", "", text)));
  function cell(row, column) {
    const found = table.cells[`${row} ${column}`];
    const made = element("td", "", found ? strip(found.values.map(value)) : element("em", "", "not run"));
    if (found?.type) made.append(element("div", "oi-changed", found.type));
    made.dataset.cell = `${row} ${column}`;
    return made;
  }
  function value({ text, step, kernel }) {
    const signs = (step ? ` ${BADGES[step]}` : "") + (kernel === "changed" ? " ≠" : "");
    const made = element("span", `${step && `oi-${step}`} ${kernel && `oi-kernel-${kernel}`}`, text + signs);
    made.title = [text, step && "differs from before", kernel && "differs from numpy"].filter(Boolean).join(", ");
    return made;
  }
  function context(label, texts) {
    const heading = element("th", "", label.length > 18 ? `…${label.slice(-17)}` : label);
    heading.title = label;
    return element("tr", "oi-context", heading, element("td", "", plain(texts)), element("td", "", plain(texts)));
  }
  return element("table", "oi-table",
    element("caption", "", element("code", "", table.name), ` ${table.type}`),
    element("tr", "", element("th"), element("th", "", result.columns.cpu), element("th", "", result.columns.webgpu)),
    table.indices[0] !== "[]" && context("index", table.indices),
    ...table.inputs.map((input) => context(input.name, input.values)),
    ...["before", "after"].map((row) => element("tr", "", element("th", "", row), cell(row, "cpu"), cell(row, "webgpu"))));
}

function inputEditor(verdict, send) {
  const fields = verdict.inputs.map((input) => {
    const field = element("input");
    field.value = verdict.edited?.texts[input.name] ?? input.text;
    field.setAttribute("aria-label", `values of ${input.label}`);
    field.addEventListener("keydown", (event) => event.key === "Enter" && run());
    return [input, field];
  });
  const run = () => send({ do: "edit", position: verdict.position, inputs: Object.fromEntries(fields.map(([i, f]) => [i.name, f.value])) });
  const editor = element("details", "oi-editor", element("summary", "", "edit inputs"),
    ...fields.map(([input, field]) => element("label", "", element("code", "", input.label), ` ${input.type}`, field)),
    button("run", "run on these values", run), verdict.edited && button("reset", "back to the real values", () => send({ do: "show step" })));
  editor.open = Boolean(verdict.edited);
  return editor;
}

function banner(status, text, finding) {
  return element("div", `oi-banner oi-${finding ? "changed" : status}`,
    element("strong", "", `${finding ? "✕" : BADGES[status]} ${status}`), " ", sentence(text));
}

function render({ model, el }) {
  const header = model.get("_header");
  const send = (message) => model.send(message);
  function go(position) {
    const wanted = Math.max(0, Math.min(header.steps, position));
    if (wanted === model.get("position")) return send({ do: "show step" });
    model.set("position", wanted);
    model.save_changes();
  }
  const by = (steps) => () => go(model.get("position") + steps);

  const swatch = (label, style) => {
    const chip = element("i");
    Object.assign(chip.style, style);
    return element("span", "oi-key", chip, label);
  };
  const slider = Object.assign(element("input"), { type: "range", min: 0, max: header.steps });
  slider.setAttribute("aria-label", "step");
  slider.addEventListener("input", () => go(Number(slider.value)));
  const [adapter, counter, progress] = ["oi-adapter", "oi-counter", "oi-progress"].map((name) => element("span", name));
  const [error, headline, caption, panels, selected, values, findings] =
    ["oi-error", "oi-headline", "oi-caption", "oi-panels", "oi-selected", "oi-results", "oi-findings"].map((name) => element("div", name));
  error.setAttribute("role", "alert");
  const refusals = element("details", "oi-refusals", element("summary", "", `refusals (${header.refused})`),
    ...header.refusals.map((refusal) => element("div", "",
      button(`${refusal.gate}${refusal.count > 1 ? ` × ${refusal.count}` : ""}`, `show the ${refusal.gate} refusal`, () => send({ do: "show refusal", index: refusal.index }), "oi-chip"),
      " ", sentence(refusal.text))));
  refusals.open = header.refusals.length <= 4;

  const root = element("div", "onnx-inspector",
    element("div", "oi-row", element("strong", "", header.title), element("span", "oi-faint", header.facts.join(" · ")), adapter),
    element("div", "oi-row",
      button("|◀", "first", () => go(0)), button("◀", "back", by(-1)), counter, button("▶", "next", by(1)), button("▶|", "last", () => go(header.steps)),
      slider, button("next finding", "next finding", () => send({ do: "next finding" }), "oi-primary"), progress),
    element("div", "oi-row", ...header.runs.map((run) => button(run.label, `go to ${run.label}`, () => go(run.position), "oi-chip")),
      element("span", "oi-legend",
        ...header.providers.map(({ label, fill }) => swatch(label, { background: fill })),
        ...header.marks.map(({ label, colour, line }) => swatch(label, { border: `2px ${line} ${colour}` })))),
    ...header.notes.map((note) => element("div", "oi-faint", note)),
    error, headline, caption, panels, selected, values, findings, header.refused > 0 && refusals);
  root.dataset.lmSuppressShortcuts = "true"; // or typing `b` in a field inserts a cell
  el.append(root);

  let shown = [];
  function drawPicture() {
    const picture = model.get("_picture");
    shown.forEach(({ release }) => release());
    const open = (node) => send({ do: "show node", name: node.name });
    shown = (picture.panels ?? []).map((panel) => pannable(panel, (node) => selected.replaceChildren(node.text), open));
    panels.replaceChildren(...shown.map(({ figure }) => figure));
    caption.replaceChildren(sentence(picture.caption ?? ""), picture.aside ? button("return", "return to the step", () => send({ do: "show step" })) : "");
    selected.replaceChildren();
    drawVerdict();
    requestAnimationFrame(() => (root.dataset.step = picture.position));
  }

  function drawVerdict() {
    const [picture, verdict, sweep] = ["_picture", "_verdict", "_sweep"].map((name) => model.get(name));
    const onStep = picture.position > 0 && !picture.aside;
    const current = onStep && verdict.position === picture.position;
    root.dataset.verdict = current ? verdict.status : "";
    values.replaceChildren();
    if (!current) {
      const state = sweep.findings?.length ? "changed" : "plain";
      const overall = picture.position === 0 && !picture.aside && sweep.done;
      headline.replaceChildren(overall ? element("div", `oi-banner oi-${state}`, element("strong", "", sweep.conclusion))
        : picture.aside ? "" : element("div", "oi-banner oi-plain", sweep.failed ? "Not checked." : "Checking…"));
      if (overall) values.append(...sweep.notes.map((note) => sentence(note, "div", "oi-faint")));
      return;
    }
    const result = verdict.edited ?? verdict;
    headline.replaceChildren(banner(verdict.status, verdict.headline, verdict.finding));
    values.append(...[
      verdict.edited && banner(result.status, `On the edited values: ${result.why} ${result.webgpu_why}`, false),
      element("div", "oi-rows", result.rows),
      ...result.tables.map((table) => valueTable(table, result)),
      sentence(verdict.details.filter((line) => line !== verdict.headline).join(" "), "div", "oi-details"),
      verdict.inputs.length > 0 && inputEditor(verdict, send),
    ].filter(Boolean));
  }

  function drawSweep() {
    const sweep = model.get("_sweep");
    root.dataset.checked = Boolean(sweep.done);
    const working = `${sweep.seeking ? "seeking" : "checking"} ${sweep.checked ?? 0} of ${header.steps}…`;
    progress.textContent = sweep.done ? sweep.conclusion : sweep.failed ? "The check failed." : working;
    findings.replaceChildren(...(sweep.findings ?? []).map((finding) => element("div", "",
      button(`✕ step ${finding.position}${finding.count > 1 ? ` × ${finding.count}` : ""}`, `go to step ${finding.position}`, () => go(finding.position), "oi-chip oi-changed"),
      " ", sentence(finding.text))));
    if (model.get("_picture").position === 0) drawVerdict();
  }

  const painters = {
    position() {
      slider.value = model.get("position");
      counter.textContent = `step ${model.get("position")} of ${header.steps}`;
    },
    _picture: drawPicture,
    _verdict: drawVerdict,
    _sweep: drawSweep,
    _adapter: () => (adapter.textContent = `adapter: ${model.get("_adapter")}`),
    _error: () => error.replaceChildren(model.get("_error") && sentence(model.get("_error"))),
  };
  for (const [name, paint] of Object.entries(painters)) {
    model.on(`change:${name}`, paint);
    paint();
  }
  return () => shown.forEach(({ release }) => release());
}

export default { render };

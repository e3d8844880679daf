// Values: the two-by-two, its editor, and the explorer of one tensor. `digits` is "text", "exact" or "bits".

function digitsSwitch(digits, choose) {
  return segments([["text", "short"], ["exact", "exact digits"], "bits"], digits, choose);
}

function twoByTwo(tensor, columns, digits) {
  const strip = (items) => element("div", `oi-values oi-${digits}`, items);
  function value({ step, kernel, ...spelt }) {
    const signs = (step ? ` ${SIGNS[step]}` : "") + (kernel === "changed" ? " ≠" : "");
    const made = element("span", `${step ? `oi-${step}` : ""} ${kernel ? `oi-kernel-${kernel}` : ""}`, spelt[digits] + signs);
    made.title = [spelt.exact, step && "differs from before", kernel && "differs from numpy"].filter(Boolean).join(", ");
    return made;
  }
  function cell(row, column) {
    const found = tensor.cells[`${row} ${column}`];
    const made = element("td", "", found ? strip(found.values.map(value)) : element("em", "", "not run"));
    if (found?.type) made.append(element("div", "oi-changed", found.type));
    made.dataset.cell = `${row} ${column}`;
    return made;
  }
  function context(label, items) {
    const heading = Object.assign(element("th", "", label.length > 16 ? `…${label.slice(-15)}` : label), { title: label });
    const ran = (column) => tensor.cells[`before ${column}`] || tensor.cells[`after ${column}`];
    const cells = columns.map(([column]) => element("td", "", ran(column) && strip(items.map((text) => element("span", "", text)))));
    return element("tr", "oi-context", heading, cells);
  }
  return element("table", "oi-table oi-two-by-two",
    element("caption", "", element("code", "", tensor.name), ` ${tensor.type}`),
    element("tr", "", element("th"), columns.map(([, label]) => element("th", "", label))),
    tensor.indices[0] !== "[]" && context("index", tensor.indices),
    tensor.inputs.map((input) => context(input.name, input.values.map((each) => each[digits]))),
    ["before", "after"].map((row) => element("tr", "", element("th", "", row), columns.map(([column]) => cell(row, column)))));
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
    fields.map(([input, field]) => element("label", "", element("code", "", input.label), ` ${input.type}`, field)),
    button("run", "run on these values", run), verdict.edited && button("reset", "back to the real values", () => send({ do: "reset" })));
  editor.open = Boolean(verdict.edited);
  return editor;
}

function histogram({ low, high, counts }, labels) {
  const tallest = Math.log1p(Math.max(...counts.flat()));
  const bars = counts[0].map((_, bin) => element("span", "", counts.map((series, i) => {
    const bar = Object.assign(element("i", `oi-series-${i}`), { title: `${labels[i]}: ${series[bin]}` });
    bar.style.height = `${(100 * Math.log1p(series[bin])) / tallest}%`;
    return bar;
  })));
  return element("figure", "oi-histogram",
    element("figcaption", "", "histogram, log counts ", labels.map((label, i) => element("span", "oi-key", element("i", `oi-series-${i}`), label))),
    element("div", "oi-bars", bars), element("div", "oi-axis", element("span", "", low), element("span", "", high)));
}

function heatMap(heat, slice) {
  const [rows, columns] = [heat.shades.length, heat.shades[0].length];
  const canvas = Object.assign(element("canvas"), { width: columns, height: rows });
  const pen = canvas.getContext("2d");
  heat.shades.forEach((row, y) => row.forEach((shade, x) => {
    pen.fillStyle = shade < 0 ? "#7a3fb0" : `rgb(214 70 20 / ${shade && 0.12 + (0.88 * shade) / 99})`;
    pen.fillRect(x, y, 1, 1);
  }));
  canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    const [y, x] = [(offsetY * rows) / canvas.clientHeight, (offsetX * columns) / canvas.clientWidth].map(Math.floor);
    canvas.title = `from [${[...heat.slice, y * heat.steps[0], x * heat.steps[1]]}], ${heat.steps.join("×")} elements`;
  });
  const fields = heat.outer.map((size, axis) => {
    const field = Object.assign(element("input"), { type: "number", min: 0, max: size - 1, value: heat.slice[axis], disabled: size === 1 });
    field.setAttribute("aria-label", `index on axis ${axis}`);
    field.addEventListener("change", () => slice(heat.slice.with(axis, Math.round(Number(field.value)))));
    return field;
  });
  const hasHoles = heat.shades.some((row) => row.includes(-1));
  return element("figure", "oi-heat",
    element("figcaption", "", `${heat.of}, up to ${heat.largest}${hasHoles ? "; purple is NaN or infinite" : ""}`), canvas,
    element("div", "oi-axis", element("span", "", "slice [", fields.flatMap((field) => [field, ", "]), ":, :]"), heat.shape.join(" × ")));
}

function explorer(values, digits, explore) {
  const { summary: shown, pair } = values;
  if (!shown) return null;
  const small = (tensor, i) => table("oi-small", [shown.labels[i]], tensor.rows.map(({ index, cells }) =>
    [index, ...cells.map((cell) => element("span", cell.differs ? "oi-differs" : "", cell[digits]))]));
  const differing = shown.differing === null || shown.differing === undefined ? "" : ` · ${shown.differing.toLocaleString("en")} of ${shown.size.toLocaleString("en")} differ in their bits`;
  const made = element("div", "oi-explorer",
    element("div", "oi-row", menu("tensor", values.pairs, pair, (chosen) => explore({ pair: chosen })), element("span", "oi-faint", shown.types.join(" · ") + differing)),
    element("div", "oi-tiles",
      (shown.tables ?? []).map(small),
      shown.histogram && histogram(shown.histogram, shown.labels),
      shown.heat && heatMap(shown.heat, (slice) => explore({ pair, slice })),
      shown.worst?.length > 0 && table("oi-worst", ["worst", ...shown.labels, "apart"], shown.worst.map(({ index, values: both, by }) => [index, ...both.map((each) => each[digits]), by])),
      shown.statistics && table("oi-statistics", ["", ...Object.keys(shown.statistics[0])], shown.statistics.map((row, i) => [shown.labels[i], ...Object.values(row)]))));
  made.dataset.slice = shown.heat?.slice ?? "";
  return made;
}

// What the tabs under the picture hold, values aside.

function nodeLink(name, label, select) {
  return button(label, `select ${label}`, () => select(name), "oi-link");
}

function nodePanel(node, actions) {
  const tensors = node.tensors.map(({ role, name, type, remark, node: other }) =>
    [role, other ? nodeLink(other, name, actions.select) : name, type, remark]);
  return element("div", "oi-node-panel",
    element("div", "oi-row", element("strong", "", node.op), element("code", "", node.label),
      node.absent && element("em", "", "not in the graph at this step"),
      button("neighbourhood", "show its neighbourhood", () => actions.around(node.name)),
      node.bodies.map(({ label, place }) => button(`enter ${label}`, `enter ${label}`, () => actions.visit(place)))),
    sentence(node.place, "div"),
    node.errors.map((line) => sentence(line, "div")),
    element("div", "oi-row", node.touched ? `Touched by ${node.touched} step${node.touched > 1 ? "s" : ""}:` : "No step touches it.",
      node.steps.map((position) => button(position, `go to step ${position}`, () => actions.go(position), "oi-chip")),
      node.touched > node.steps.length && "…",
      node.next_touch && button("run to the next", "run to the next step that touches it", () => actions.go(node.next_touch))),
    element("div", "oi-tiles",
      table("oi-tensors", null, tensors),
      node.attributes.length > 0 && table("oi-attributes", null, node.attributes.map(([name, value, isDefault]) => [name, value + (isDefault ? " (default)" : "")]))),
    (node.remarks ?? ["Running it…"]).map((line) => sentence(line, "div", "oi-faint")));
}

function kernelSources(node) {
  return (node.sources ?? []).map(([label, text]) => element("details", "oi-source", element("summary", "", label), element("pre", "", text)));
}

function textPanel({ lines, source, provenance }) {
  const classes = { "-": "oi-changed", "+": "oi-same" };
  return [
    element("pre", "oi-diff", lines.map((line) => element("div", classes[line[0]], line))),
    element("div", "oi-faint", `This step was ${provenance}${source ? `, at line ${source.line} of ${source.file}` : ""}.`),
    source && element("pre", "oi-diff oi-rule", source.lines.map(([number, text]) =>
      element("div", number === source.line ? "oi-rounding" : "", `${String(number).padStart(4)}  ${text}`))),
  ];
}

function causesPanel({ note, rows }, select) {
  const examples = (row) => element("div", "", row.nodes.map((name) => element("div", "", nodeLink(name, name.slice(-60), select))), row.count > row.nodes.length && "…");
  return [
    element("div", "oi-faint", note),
    rows.length
      ? table("oi-causes", ["copies", "bytes", "nodes", "cause", "such as"],
        rows.map((row) => [row.copies, row.bytes, row.count, sentence(`${row.cause}: ${row.why}`), examples(row)]))
      : "Every node is on WebGPU, and nothing is copied between nodes.",
  ];
}

function hitList({ total, hits }, pick) {
  return [
    hits.map(({ node, label, remark }) => {
      const made = button([element("code", "", label), sentence(` ${remark}`, "span", "oi-faint")], `go to ${label}`, () => pick(node));
      made.addEventListener("pointerdown", (event) => event.preventDefault()); // or the field's blur would hide the list
      return made;
    }),
    element("div", "oi-faint", total > hits.length ? `${hits.length} of ${total.toLocaleString("en")} hits` : `${total} hit${total === 1 ? "" : "s"}`),
  ].flat();
}

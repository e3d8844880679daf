// Thirteen grids, one for each source type. A row is the middle type, and a column the target.

function render({ model, el }) {
  const { types, chains, releases } = model.get("_matrix");
  const root = element("div", "onnx-inspector oi-matrix");
  const at = (source, middle, target) => (source * types.length + middle) * types.length + target;
  const state = { release: releases.at(-1), source: types.indexOf("float"), chosen: null };
  const KINDS = {
    unsafe: ["✕", "fused, but has a witness"], fused: ["✓", "fused, and proved"],
    missed: ["○", "kept, although proved"], kept: ["", "kept, and has a witness"],
  };
  const kindOf = (i) => (state.release.fused[i] ? (chains[i][0] ? "fused" : "unsafe") : chains[i][0] ? "missed" : "kept");
  const change = (changes) => (Object.assign(state, changes), paint());

  function thumbnail(name, source) {
    const cells = types.flatMap((_, middle) => types.map((_, target) => element("i", `oi-${kindOf(at(source, middle, target))}`)));
    const made = button([element("span", "oi-thumbnail", cells), name], `from ${name}`, () => change({ source }));
    made.setAttribute("aria-pressed", source === state.source);
    return made;
  }
  function cell(middle, target) {
    const i = at(state.source, middle, target);
    const made = button(KINDS[kindOf(i)][0], [state.source, middle, target].map((t) => types[t]).join("→"), () => change({ chosen: i }), `oi-${kindOf(i)}`);
    made.setAttribute("aria-pressed", i === state.chosen);
    return made;
  }
  function paint() {
    const { release, chosen } = state;
    const fusing = () => releases.map(({ label, fused }) => `${label}: ${fused[chosen] ? "fused" : "kept"}`).join(" · ");
    fill(root,
      element("div", "oi-row", element("strong", "", "ONNX Runtime"),
        segments(releases.map(({ label }) => label), release.label, (label) => change({ release: releases.find((each) => each.label === label) })),
        element("span", "oi-counts", `fuses ${release.unsafe} of the ${chains.length.toLocaleString("en")} chains unsafely, and misses ${release.missed} safe ones.`)),
      element("div", "oi-row oi-sources", types.map(thumbnail)),
      element("div", `oi-banner oi-${chosen === null ? "plain" : chains[chosen][0] ? "same" : "changed"}`,
        chosen === null ? "Choose a source type, then a chain." : [element("strong", "", chains[chosen][1]), element("div", "", fusing())]),
      table("oi-grid", [`${types[state.source]} → row → column`, ...types], types.map((name, middle) => [name, ...types.map((_, target) => cell(middle, target))])),
      element("div", "oi-legend", Object.entries(KINDS).map(([kind, [sign, label]]) => element("span", "oi-key", element("i", `oi-${kind}`), `${sign} ${label}`))));
  }
  paint();
  el.append(root);
}

export default { render };

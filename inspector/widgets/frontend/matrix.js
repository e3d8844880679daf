// The matrix of Cast chains: a grid for each source type. A row is the middle type, and a column the target.

import { button, element, fill, pressedIf, row, segments, sentence, table } from "./elements.js";
import { keepingFocus } from "./focus.js";
import { stillKeeper, takeKeys } from "./notebook.js";

/** @import { Matrix, MatrixChoice, MatrixTraits, Model } from "./protocol.js" */

/** @typedef {Matrix & MatrixChoice & { choose: (changes: Partial<MatrixChoice>) => void }} View */

/** @param {{ model: Model<MatrixTraits>, el: HTMLElement }} context */
export function render({ model, el }) {
  const root = element("div", "onnx-inspector oi-matrix");
  const style = stillKeeper(model);
  /** @param {Partial<MatrixChoice>} changes */
  function choose(changes) {
    model.set("_choice", { ...model.get("_choice"), ...changes });
    model.save_changes();
  }
  const paint = () => fill(root, style, contents({ ...model.get("_matrix"), ...model.get("_choice"), choose }));
  model.on("change:_choice", () => keepingFocus(root, paint));
  paint();
  takeKeys(root, () => false);
  el.append(root);
}

/** @param {View} view */
function contents(view) {
  const thumbnails = view.types.map((_, source) => thumbnail(view, source));
  const sources = element("div", "oi-row oi-sources", thumbnails);
  return [releaseRow(view), sources, explanation(view), grid(view), legend(view)];
}

/**
 * @param {View} view
 * @param {[source: number, middle: number, target: number]} chain
 */
function indexOf({ types }, [source, middle, target]) {
  return (source * types.length + middle) * types.length + target;
}

/**
 * @template {HTMLElement} Made
 * @param {View} view
 * @param {string} kind
 * @param {Made} made
 */
function coloured({ kinds }, kind, made) {
  made.className = `oi-${kind}`;
  made.style.setProperty("--cell", kinds[kind].fill);
  return made;
}

/** @param {View} view */
function releaseRow({ releases, release, choose }) {
  const labels = releases.map(({ label }) => label);
  return row(
    element("strong", "", "ONNX Runtime"),
    segments(labels, labels[release], (label) => choose({ release: labels.indexOf(label) })),
    element("span", "", releases[release].tally),
  );
}

/**
 * @param {View} view
 * @param {number} source
 */
function thumbnail(view, source) {
  const name = view.types[source];
  const kinds = view.releases[view.release].kinds.slice(
    indexOf(view, [source, 0, 0]),
    indexOf(view, [source + 1, 0, 0]),
  );
  const dots = kinds.map((kind) => coloured(view, kind, element("i")));
  const choose = () => view.choose({ source, chain: source === view.source ? view.chain : null });
  return pressedIf(
    source === view.source,
    button([element("span", "oi-thumbnail", dots), name], `from ${name}`, choose),
  );
}

/** @param {View} view */
function explanation({ chains, releases, release, types, source, chain, kinds }) {
  if (chain === null) {
    return element("div", "oi-banner oi-plain", `Click a chain from ${types[source]}, or choose another source type.`);
  }
  const kind = releases[release].kinds[chain];
  const fates = releases.map((each) => `${each.label}: ${kinds[each.kinds[chain]].meaning.split(",")[0]}`);
  return element(
    "div",
    `oi-banner oi-${{ unsafe: "changed", fused: "same" }[kind] ?? "plain"}`,
    element("strong", "", `ONNX Runtime ${releases[release].label}: ${kinds[kind].meaning}. `),
    sentence(chains[chain]),
    element("div", "", fates.join(" · ")),
  );
}

/** @param {View} view */
function grid(view) {
  const { types, source } = view;
  const rows = types.map((name, middle) => [name, ...types.map((_, target) => cell(view, [source, middle, target]))]);
  return table("oi-grid", [`${types[source]} → row → column`, ...types], rows);
}

/**
 * @param {View} view
 * @param {[source: number, middle: number, target: number]} chain
 */
function cell(view, chain) {
  const index = indexOf(view, chain);
  const kind = view.releases[view.release].kinds[index];
  const name = chain.map((type) => view.types[type]).join("→");
  const made = button(view.kinds[kind].sign, name, () => view.choose({ chain: index }));
  return pressedIf(index === view.chain, coloured(view, kind, made));
}

/** @param {View} view */
function legend(view) {
  const keys = Object.entries(view.kinds).map(([kind, { sign, meaning }]) =>
    element("span", "oi-key", coloured(view, kind, element("i")), `${sign} ${meaning}`),
  );
  return element("div", "oi-legend", keys);
}

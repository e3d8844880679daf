// The matrix of Cast chains: a grid for each source type. A row is the middle type, and a column the target.

import { button, element, fill, pressedIf, row, segments, table } from "./elements.js";
import { withCommas } from "./wording.js";

/** @import { Matrix, Model, Release } from "./protocol.js" */

/**
 * @typedef {object} Choices
 * @property {Release} release
 * @property {number} source An index into `types`.
 * @property {number | null} chosen An index into `chains`.
 */

/** @typedef {Matrix & Choices & { choose: (changes: Partial<Choices>) => void }} View */

const KINDS = {
  unsafe: { sign: "✕", meaning: "fused, but has a witness" },
  fused: { sign: "✓", meaning: "fused, and proved" },
  missed: { sign: "○", meaning: "kept, although proved" },
  kept: { sign: "", meaning: "kept, and has a witness" },
};

/** @param {{ model: Model<{ _matrix: Matrix }>, el: HTMLElement }} context */
export function render({ model, el }) {
  const matrix = model.get("_matrix");
  const root = element("div", "onnx-inspector oi-matrix");
  /** @type {View} */
  const view = {
    ...matrix,
    release: matrix.releases[matrix.releases.length - 1],
    source: matrix.types.indexOf("float"),
    chosen: null,
    choose(changes) {
      Object.assign(view, changes);
      fill(root, contents(view));
    },
  };
  fill(root, contents(view));
  el.append(root);
}

/** @param {View} view */
function contents(view) {
  const thumbnails = view.types.map((_, source) => thumbnail(view, source));
  return [releaseRow(view), element("div", "oi-row oi-sources", thumbnails), explanation(view), grid(view), legend()];
}

/**
 * @param {View} view
 * @param {[source: number, middle: number, target: number]} chain
 */
function indexOf({ types }, [source, middle, target]) {
  return (source * types.length + middle) * types.length + target;
}

/**
 * @param {View} view
 * @param {number} index
 */
function kindOf({ chains, release }, index) {
  const [proved] = chains[index];
  if (release.fused[index]) {
    return proved ? "fused" : "unsafe";
  }
  return proved ? "missed" : "kept";
}

/** @param {View} view */
function releaseRow({ chains, releases, release, choose }) {
  const labels = releases.map(({ label }) => label);
  const unsafe = `fuses ${release.unsafe} of the ${withCommas(chains.length)} chains unsafely`;
  return row(
    element("strong", "", "ONNX Runtime"),
    segments(labels, release.label, (label) => choose({ release: releases[labels.indexOf(label)] })),
    element("span", "oi-counts", `${unsafe}, and misses ${release.missed} safe ones.`),
  );
}

/**
 * @param {View} view
 * @param {number} source
 */
function thumbnail(view, source) {
  const name = view.types[source];
  const dots = view.types.map((_, middle) =>
    view.types.map((__, target) => element("i", `oi-${kindOf(view, indexOf(view, [source, middle, target]))}`)),
  );
  const made = button([element("span", "oi-thumbnail", dots), name], `from ${name}`, () => view.choose({ source }));
  return pressedIf(source === view.source, made);
}

/** @param {View} view */
function explanation({ chains, releases, chosen }) {
  if (chosen === null) {
    return element("div", "oi-banner oi-plain", "Choose a source type, then a chain.");
  }
  const [proved, why] = chains[chosen];
  const fusing = releases.map(({ label, fused }) => `${label}: ${fused[chosen] ? "fused" : "kept"}`);
  const tone = proved ? "same" : "changed";
  return element("div", `oi-banner oi-${tone}`, element("strong", "", why), element("div", "", fusing.join(" · ")));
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
  const kind = kindOf(view, index);
  const name = chain.map((type) => view.types[type]).join("→");
  const made = button(KINDS[kind].sign, name, () => view.choose({ chosen: index }), `oi-${kind}`);
  return pressedIf(index === view.chosen, made);
}

function legend() {
  const keys = Object.entries(KINDS).map(([kind, { sign, meaning }]) =>
    element("span", "oi-key", element("i", `oi-${kind}`), `${sign} ${meaning}`),
  );
  return element("div", "oi-legend", keys);
}

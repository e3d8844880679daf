// The tab of the selected node: its facts, its values, and the kernels that ran.

import { banner, button, element, row, sentence, table } from "../../elements.js";
import { item, longList } from "../../lists.js";
import { counted } from "../../wording.js";
import { goToNode, goToStep, showNeighbourhood, visit } from "../navigation.js";
import { explorer, replaceExplorer } from "./explorer.js";

/** @import { NodeFacts } from "../../protocol.js" */
/** @import { Widget } from "../widget.js" */
/** @import { Tab } from "./tabs.js" */

const FIRST_SHOWN = 24;

/** @type {Tab} */
export const nodeTab = {
  label: (widget) => (widget.get("selection") === null ? null : "node"),
  content(widget) {
    const node = widget.current("_node");
    if (node?.name !== widget.get("selection")) {
      return widget.awaiting("node", "Looking it up…");
    }
    return [nodePanel(widget, node), nodeExplorer(widget), kernelSources(node)];
  },
  showsDigits: () => true,
  updates: {
    _node: ({ repaint }) => repaint(),
    _node_values({ widget, results, repaint }) {
      const made = nodeExplorer(widget);
      if (made && !replaceExplorer(results, made)) {
        repaint();
      }
    },
  },
};

/**
 * @param {Widget} widget
 * @param {string} node
 * @param {string} label
 */
export function nodeLink(widget, node, label) {
  return button(label, `select ${label}`, () => goToNode(widget, node), "oi-link");
}

/** @param {Widget} widget */
function nodeExplorer(widget) {
  return widget.get("_node_values").name === widget.get("selection") ? explorer(widget, "_node_values") : null;
}

/**
 * @param {Widget} widget
 * @param {NodeFacts} node
 */
function nodePanel(widget, node) {
  return element(
    "div",
    "oi-node-panel",
    heading(widget, node),
    node.origin && banner("plain", "", node.origin),
    node.findings.map((text) => banner("changed", "✕ finding", text)),
    sentence(node.place, "div"),
    node.errors.map((line) => sentence(line, "div")),
    touches(widget, node),
    element("div", "oi-tiles", tensorTable(widget, node), attributeTable(node)),
    (node.remarks ?? [widget.awaiting("node", "Running it…")]).map((line) => sentence(line, "div", "oi-faint")),
  );
}

/**
 * @param {Widget} widget
 * @param {NodeFacts} node
 */
function heading(widget, node) {
  return row(
    element("strong", "", node.op),
    element("code", "", node.label),
    node.in_file && element("span", "oi-faint", element("code", "", node.in_file), " in the file"),
    button("neighbourhood", "show its neighbourhood", () => showNeighbourhood(widget, node.name)),
    node.bodies.map(({ label, place }) => button(`enter ${label}`, `enter ${label}`, () => visit(widget, place))),
  );
}

/**
 * @param {Widget} widget
 * @param {NodeFacts} node
 */
function touches(widget, { steps, next_touch: next }) {
  if (widget.get("_header").steps === 0) {
    return null;
  }
  /** @param {number} step */
  const chip = (step) => item(button(step, `go to step ${step}`, () => goToStep(widget, step), "oi-chip"));
  return row(
    steps.length > 0 ? `Touched by ${counted(steps.length, "step")}:` : "No step touches it.",
    longList({ name: "steps", first: FIRST_SHOWN, className: "oi-row" }, steps, (shown) => shown.map(chip)),
    next && button("run to the next", "run to the next step that touches it", () => goToStep(widget, next)),
  );
}

/**
 * @param {Widget} widget
 * @param {NodeFacts} facts
 */
function tensorTable(widget, { tensors }) {
  const rows = tensors.map(({ role, name, type, remark, node }) => {
    const label = node ? item(nodeLink(widget, node, name)) : name;
    return [role, label, type, remark];
  });
  return longList({ name: "tensors", first: FIRST_SHOWN }, rows, (shown) => table("oi-tensors", null, shown));
}

/** @param {NodeFacts} node */
function attributeTable({ attributes }) {
  const rows = attributes.map(([name, value, isDefault]) => [name, isDefault ? `${value} (default)` : value]);
  return rows.length > 0 && table("oi-attributes", null, rows);
}

/** @param {NodeFacts} node */
function kernelSources({ sources = [] }) {
  return sources.map(([label, text]) =>
    element("details", "oi-source", element("summary", "", label), element("pre", "", text)),
  );
}

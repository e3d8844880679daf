// The tab that says why nodes are on the CPU.

import { element, sentence, table } from "../../elements.js";
import { nodeLink } from "./node.js";

/** @import { Cause } from "../../protocol.js" */
/** @import { Widget } from "../widget.js" */
/** @import { Tab } from "./tabs.js" */

const LONGEST_NAME = 60;

/** @type {Tab} */
export const causesTab = {
  label: () => "why on the CPU?",
  content(widget) {
    const causes = widget.current("_causes");
    if (!causes) {
      widget.send({ do: "causes" }); // it runs the model, so Python waits to be asked
      return "Measuring the copies…";
    }
    return [element("div", "oi-faint", causes.note), causeTable(widget, causes.rows)];
  },
  updates: { _causes: ({ repaint }) => repaint() },
};

/**
 * @param {Widget} widget
 * @param {Cause[]} causes
 */
function causeTable(widget, causes) {
  if (causes.length === 0) {
    return "Every node is on WebGPU, and nothing is copied between nodes.";
  }
  const rows = causes.map(({ copies, bytes, count, nodes, cause, why }) => {
    const links = nodes.map((node) => element("div", "", nodeLink(widget, node, node.slice(-LONGEST_NAME))));
    const examples = element("div", "", links, count > nodes.length && "…");
    return [copies, bytes, count, sentence(`${cause}: ${why}`), examples];
  });
  return table("oi-causes", ["copies", "bytes", "nodes", "cause", "such as"], rows);
}

// The tab that says why nodes are on the CPU.

import { element, sentence, table } from "../../elements.js";
import { item, longList } from "../../lists.js";
import { withCommas } from "../../wording.js";
import { nodeLink } from "./node.js";

/** @import { Cause } from "../../protocol.js" */
/** @import { Widget } from "../widget.js" */
/** @import { Tab } from "./tabs.js" */

const LONGEST_NAME = 60;
const FIRST_NODES = 3;

/** @type {Tab} */
export const causesTab = {
  label: () => "why on the CPU?",
  content(widget) {
    const causes = widget.current("_causes");
    if (!causes) {
      if (!widget.get("_failures").causes) {
        widget.send({ do: "causes" }); // it runs the model, so Python waits to be asked
      }
      return widget.awaiting("causes", "Measuring the copies…");
    }
    return [sentence(causes.note, "div", "oi-faint"), causeTable(widget, causes.rows)];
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
  /** @param {string} node */
  const link = (node) => element("div", "", item(nodeLink(widget, node, node.slice(-LONGEST_NAME))));
  const rows = causes.map(({ copies, bytes, nodes, cause, why }, i) => {
    const links = longList({ name: `nodes of cause ${i + 1}`, first: FIRST_NODES }, nodes, (shown) => shown.map(link));
    return [withCommas(copies), bytes, withCommas(nodes.length), sentence(`${cause}: ${why}`), links];
  });
  return table("oi-causes", ["copies", "bytes", "nodes", "cause", "such as"], rows);
}
